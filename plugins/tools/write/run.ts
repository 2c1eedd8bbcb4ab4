import { isUtf8 } from "node:buffer";
import { existsSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { findToolPath, fingerprintOf, queueOnFile, resolveToolPath, writeFileSafely } from "pi-lib/files";
import type { ToolResult } from "pi-microkernel/kernel";
import type { WriteToolInput, WriteToolOptions } from "./tool.ts";

/** Why the path of a new file is most likely not what the model meant, if it is not. */
function slipIn(cwd: string, written: string, path: string): string | undefined {
  // `read` and `edit` take this spelling for that file, so a second file would pass for a change to the first.
  const meant = findToolPath(cwd, written);
  if (meant !== path) return `${path} does not exist, but ${meant} does. To replace that file, give its exact path`;
  if (/\p{Cc}|^\s|\s$|^(["'`]).*\1$/u.test(written)) return `${JSON.stringify(written)} holds more than a path`;
  if (/^\$\{?[A-Z_]+\}?\//.test(written)) return "variables in a path are not expanded. Write the folder out";
  if (process.platform !== "win32" && written.includes("\\")) return "folders are separated by / here, not by \\";
  return undefined;
}

/** `read` shows U+FFFD for the bytes of another encoding. Written back, it would take their place for good. */
async function wouldGarble(path: string, content: string): Promise<boolean> {
  return content.includes("\ufffd") && existsSync(path) && statSync(path).isFile() && !isUtf8(await readFile(path));
}

export function write(
  cwd: string,
  { operations, seenFiles }: WriteToolOptions,
  args: WriteToolInput,
  signal: AbortSignal | undefined,
): Promise<ToolResult<undefined>> {
  if (/(^|[\\/])$/.test(args.path)) throw new Error(`"${args.path}" names no file. End the path with a file's name.`);
  const path = resolveToolPath(cwd, args.path);
  const slip = operations || existsSync(path) ? undefined : slipIn(cwd, args.path, path);
  if (slip) throw new Error(`Nothing was written: ${slip}. If the name is meant as it stands, use a command.`);
  return queueOnFile(path, async (key) => {
    const bytes = Buffer.from(args.content);
    if (await seenFiles?.isStale(key, path)) {
      throw new Error(
        `${args.path} has changed since you last saw it, so it was not overwritten. Read it again, then write.`,
      );
    }
    if (!operations && (await wouldGarble(path, args.content))) {
      throw new Error(
        `${args.path} is not UTF-8, and writing \ufffd would destroy the characters that it stands for. Use edit, or convert the file with iconv first.`,
      );
    }
    signal?.throwIfAborted();
    if (operations) {
      await operations.mkdir(dirname(path));
      await operations.writeFile(path, args.content);
    } else await writeFileSafely(path, bytes);
    seenFiles?.note(key, fingerprintOf(bytes));
    return { content: [{ type: "text", text: `Wrote ${bytes.length} bytes to ${args.path}.` }] };
  });
}
