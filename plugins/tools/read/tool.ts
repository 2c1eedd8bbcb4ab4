import * as Type from "@sinclair/typebox";
import type { ImageResizeOptions } from "pi-lib/images";
import { adopting } from "pi-lib/tool-arguments";
import type { TruncationResult } from "pi-lib/truncate";
import type { Services } from "pi-microkernel/plugin";
import type { ToolDefinition } from "../../core/tools/types.ts";

/** Where files are read from, if not from this machine. */
export interface ReadOperations {
  readFile(path: string): Promise<Buffer>;
  /** Rejects if the file cannot be read. */
  access(path: string): Promise<void>;
  /** Not needed: images are told by their content. */
  detectImageMimeType?(path: string): Promise<string | null | undefined>;
  /** Used instead of `readFile` if given, so that a large file is never held whole. */
  createReadStream?(path: string, options: { signal?: AbortSignal }): AsyncIterable<Uint8Array>;
}

export interface ReadToolOptions {
  operations?: ReadOperations;
  autoResizeImages?: boolean;
  resizeOptions?: ImageResizeOptions;
  /** Takes the place of the two options above. */
  prepareImage?: Services["images"]["prepare"];
  seenFiles?: Services["seen-files"];
}

export interface ReadToolDetails {
  truncation?: TruncationResult;
  /** The id of the model, if it cannot see the image that was read. */
  imageUnsupportedByModel?: string;
}

const parameters = Type.Object({
  path: Type.String({ description: "The file, absolute or from the working directory" }),
  offset: Type.Optional(Type.Number({ description: "The first line to show, counting from 1" })),
  limit: Type.Optional(Type.Number({ description: "The most lines to show" })),
});

export type ReadToolInput = Type.Static<typeof parameters>;

export function createReadToolDefinition(
  cwd: string,
  options: ReadToolOptions = {},
): ToolDefinition<typeof parameters, ReadToolDetails> {
  return {
    name: "read",
    label: "read",
    description:
      "Shows a text file, or an image (PNG, JPEG, GIF, WebP, BMP). Text stops at 2000 lines or 50KB, and the result then gives the offset to go on from.",
    promptSnippet: "Show a text file or an image",
    promptGuidelines: ["Look at files with read, not with cat or sed."],
    annotations: { readOnlyHint: true, openWorldHint: false },
    parameters,
    prepareArguments: adopting("read"),
    // `require`, because an await here would let a later call take this one's place in the file's queue.
    execute: async (_, args, signal, __, ctx) =>
      (require("./run.ts") as typeof import("./run.ts")).read(cwd, options, args, signal, ctx),
  };
}

declare module "../../contracts/tool-factories.ts" {
  interface ToolFactories {
    read: typeof createReadToolDefinition;
  }
}
