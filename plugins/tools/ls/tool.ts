import * as Type from "@sinclair/typebox";
import { adopting } from "pi-lib/tool-arguments";
import type { TruncationResult } from "pi-lib/truncate";
import type { MaybePromise } from "pi-microkernel/kernel";
import type { ToolDefinition } from "../../core/tools/types.ts";

/** Where folders are listed, if not on this machine. */
export interface LsOperations {
  exists(path: string): MaybePromise<boolean>;
  stat(path: string): MaybePromise<{ isDirectory(): boolean }>;
  readdir(path: string): MaybePromise<string[]>;
}

export interface LsToolOptions {
  operations?: LsOperations;
}

export interface LsToolDetails {
  truncation?: TruncationResult;
  entryLimitReached?: number;
}

const parameters = Type.Object({
  path: Type.Optional(Type.String({ description: "The folder; the working directory by default" })),
  limit: Type.Optional(Type.Number({ description: "The most names to show; 500 by default" })),
});

export type LsToolInput = Type.Static<typeof parameters>;

export function createLsToolDefinition(
  cwd: string,
  options: LsToolOptions = {},
): ToolDefinition<typeof parameters, LsToolDetails> {
  return {
    name: "ls",
    label: "ls",
    description:
      "Lists the names in one folder, hidden ones included, in order. A folder's name ends in /. Stops at 50KB.",
    promptSnippet: "List a folder",
    annotations: { readOnlyHint: true, openWorldHint: false },
    parameters,
    prepareArguments: adopting("search"),
    execute: async (_, args, signal) => (await import("./run.ts")).ls(cwd, options, args, signal),
  };
}

declare module "../../contracts/tool-factories.ts" {
  interface ToolFactories {
    ls: typeof createLsToolDefinition;
  }
}
