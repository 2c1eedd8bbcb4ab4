import * as Type from "@sinclair/typebox";
import type { EditDiff } from "pi-lib/edit";
import type { Services } from "pi-microkernel/plugin";
import type { ToolDefinition } from "../../core/tools/types.ts";

/** Where files are edited, if not on this machine. */
export interface EditOperations {
  readFile(path: string): Promise<Buffer>;
  writeFile(path: string, content: string): Promise<void>;
  /** Rejects if the file cannot be both read and written. */
  access(path: string): Promise<void>;
}

export interface EditToolOptions {
  operations?: EditOperations;
  seenFiles?: Services["seen-files"];
}

export type EditToolDetails = EditDiff;

const parameters = Type.Object({
  path: Type.String({ description: "The file, absolute or from the working directory" }),
  edits: Type.Array(
    Type.Object({
      oldText: Type.String({ description: "Text that occurs once in the file, copied exactly" }),
      newText: Type.String({ description: "What takes its place" }),
    }),
    { description: "The replacements. Each is matched against the file as it was before the call." },
  ),
});

export type EditToolInput = Type.Static<typeof parameters>;

export function createEditToolDefinition(
  cwd: string,
  options: EditToolOptions = {},
): ToolDefinition<typeof parameters, EditToolDetails> {
  // `require`, because an await would let a later call take this one's place in the file's queue.
  const load = () => require("./run.ts") as typeof import("./run.ts");
  return {
    name: "edit",
    label: "edit",
    description:
      "Replaces pieces of text in one file. Each oldText must occur exactly once, and no two may overlap. Either all of the edits are made, or none.",
    promptSnippet: "Replace pieces of text in a file",
    promptGuidelines: [
      "Change existing files with edit, and put all changes to one file in one call.",
      "Quote in oldText only as much as makes it unique.",
    ],
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false },
    parameters,
    prepareArguments(args) {
      return load().repairArguments(this, args);
    },
    execute: async (_, args, signal) => load().edit(cwd, options, args, signal),
  };
}

declare module "../../contracts/tool-factories.ts" {
  interface ToolFactories {
    edit: typeof createEditToolDefinition;
  }
}
