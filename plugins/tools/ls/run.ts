import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { findToolPath, resolveToolPath } from "pi-lib/files";
import { countLimit, DEFAULT_MAX_BYTES, listResult } from "pi-lib/truncate";
import type { ToolResult } from "pi-microkernel/kernel";
import type { LsOperations, LsToolDetails, LsToolInput, LsToolOptions } from "./tool.ts";

const LOCAL: LsOperations = {
  exists: existsSync,
  stat: (path) => statSync(path),
  readdir: (path) => readdirSync(path),
};

export async function ls(
  cwd: string,
  { operations = LOCAL }: LsToolOptions,
  args: LsToolInput,
  signal?: AbortSignal,
): Promise<ToolResult<LsToolDetails>> {
  const dir = (operations === LOCAL ? findToolPath : resolveToolPath)(cwd, args.path ?? ".");
  if (!(await operations.exists(dir))) throw new Error(`${dir} does not exist. List the folder above it.`);
  if (!(await operations.stat(dir)).isDirectory()) throw new Error(`${dir} is not a directory. Use read for a file.`);
  const limit = countLimit(args.limit, 500);
  const entries = (await operations.readdir(dir)).map((name) => ({ name, key: `${name.toLowerCase()}\0${name}` }));
  const lines: string[] = [];
  let size = 0;
  for (const { name } of entries.sort((a, b) => (a.key < b.key ? -1 : 1)).slice(0, limit)) {
    signal?.throwIfAborted();
    if (size > DEFAULT_MAX_BYTES + 1) break;
    size += name.length + 1;
    try {
      lines.push((await operations.stat(join(dir, name))).isDirectory() ? `${name}/` : name);
    } catch {
      lines.push(name); // a link to nothing is still an entry
    }
  }
  const isCut = entries.length > limit;
  return listResult(
    lines.length > 0 ? lines : ["(empty directory)"],
    [isCut && `The first ${limit} of ${entries.length} names. Raise limit for more.`],
    isCut ? { entryLimitReached: limit } : {},
  );
}
