import * as Type from "@sinclair/typebox";
import { adopting } from "pi-lib/tool-arguments";
import type { Services } from "pi-microkernel/plugin";
import type { ToolDefinition } from "../../core/tools/types.ts";

/** Where files are written, if not on this machine. */
export interface WriteOperations {
  writeFile(path: string, content: string): Promise<void>;
  /** Makes the folder and those above it. */
  mkdir(dir: string): Promise<void>;
}

export interface WriteToolOptions {
  operations?: WriteOperations;
  seenFiles?: Services["seen-files"];
}

const parameters = Type.Object({
  path: Type.String({ description: "The file, absolute or from the working directory" }),
  content: Type.String({ description: "All that the file is to hold" }),
});

export type WriteToolInput = Type.Static<typeof parameters>;

export function createWriteToolDefinition(
  cwd: string,
  options: WriteToolOptions = {},
): ToolDefinition<typeof parameters, undefined> {
  return {
    name: "write",
    label: "write",
    description: "Creates a file, with any folders that it needs, or replaces all of its content.",
    promptSnippet: "Create a file, or replace all of one",
    promptGuidelines: ["Keep write for new files and full rewrites."],
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
    parameters,
    prepareArguments: adopting("write"),
    // `require`, because an await here would let a later call take this one's place in the file's queue.
    execute: async (_, args, signal) =>
      (require("./run.ts") as typeof import("./run.ts")).write(cwd, options, args, signal),
  };
}

declare module "../../contracts/tool-factories.ts" {
  interface ToolFactories {
    write: typeof createWriteToolDefinition;
  }
}
