import * as Type from "@sinclair/typebox";
import { adopting } from "pi-lib/tool-arguments";
import type { TruncationResult } from "pi-lib/truncate";
import type { ToolDefinition } from "../../core/tools/types.ts";

/** Where files are looked for, if not on this machine. */
export interface FindOperations {
  exists(path: string): Promise<boolean> | boolean;
  /** The paths may be absolute, or from `cwd`. */
  glob(pattern: string, cwd: string, options: { ignore: string[]; limit: number }): Promise<string[]> | string[];
}

export interface FindToolOptions {
  operations?: FindOperations;
}

export interface FindToolDetails {
  truncation?: TruncationResult;
  resultLimitReached?: number;
}

const parameters = Type.Object({
  pattern: Type.String({ description: "A glob, such as *.json or src/**/*.test.ts" }),
  path: Type.Optional(Type.String({ description: "The folder to look in; the working directory by default" })),
  limit: Type.Optional(Type.Number({ description: "The most paths to show; 1000 by default" })),
});

export type FindToolInput = Type.Static<typeof parameters>;

export function createFindToolDefinition(
  cwd: string,
  options: FindToolOptions = {},
): ToolDefinition<typeof parameters, FindToolDetails> {
  return {
    name: "find",
    label: "find",
    description:
      "Lists the files and folders, at any depth, whose paths match a glob. Skips what .gitignore names. Stops at 50KB.",
    promptSnippet: "Find files by name",
    annotations: { readOnlyHint: true, openWorldHint: false },
    parameters,
    prepareArguments: adopting("search"),
    execute: async (_, args, signal) => (await import("./run.ts")).find(cwd, options, args, signal),
  };
}

declare module "../../contracts/tool-factories.ts" {
  interface ToolFactories {
    find: typeof createFindToolDefinition;
  }
}
