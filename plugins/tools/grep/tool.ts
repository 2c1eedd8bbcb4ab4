import * as Type from "@sinclair/typebox";
import { adopting } from "pi-lib/tool-arguments";
import type { TruncationResult } from "pi-lib/truncate";
import type { ToolDefinition } from "../../core/tools/types.ts";

/** The search itself always runs on this machine. */
export interface GrepOperations {
  /** Throws if nothing is there. */
  isDirectory(path: string): Promise<boolean> | boolean;
}

export interface GrepToolOptions {
  operations?: GrepOperations;
}

export interface GrepToolDetails {
  truncation?: TruncationResult;
  matchLimitReached?: number;
  linesTruncated?: boolean;
}

const parameters = Type.Object({
  pattern: Type.String({ description: "A regular expression, in ripgrep's syntax" }),
  path: Type.Optional(Type.String({ description: "The folder or file to search; the working directory by default" })),
  glob: Type.Optional(Type.String({ description: "Only files that match this, such as *.ts or test/**" })),
  ignoreCase: Type.Optional(Type.Boolean({ description: "Match upper and lower case alike" })),
  literal: Type.Optional(Type.Boolean({ description: "Take the pattern as plain text" })),
  context: Type.Optional(Type.Number({ description: "Lines to show on each side of a match" })),
  limit: Type.Optional(Type.Number({ description: "The most matches to show; 100 by default" })),
});

export type GrepToolInput = Type.Static<typeof parameters>;

export function createGrepToolDefinition(
  cwd: string,
  options: GrepToolOptions = {},
): ToolDefinition<typeof parameters, GrepToolDetails> {
  return {
    name: "grep",
    label: "grep",
    description:
      "Finds the lines that match a pattern, as path:line: text. Skips what .gitignore names. Lines are cut at 500 characters, and the whole at 50KB.",
    promptSnippet: "Search inside files",
    annotations: { readOnlyHint: true, openWorldHint: false },
    parameters,
    prepareArguments: adopting("search"),
    // `require`, because an await here would let a later call take this one's place in the file's queue.
    execute: async (_, args, signal) =>
      (require("./run.ts") as typeof import("./run.ts")).grep(cwd, options, args, signal),
  };
}

declare module "../../contracts/tool-factories.ts" {
  interface ToolFactories {
    grep: typeof createGrepToolDefinition;
  }
}
