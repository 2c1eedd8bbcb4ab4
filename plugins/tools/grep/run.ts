import { basename, dirname } from "node:path";
import { findToolPath, queueOnFile, statExisting, statRegularFile } from "pi-lib/files";
import { globMatcher, ripgrep } from "pi-lib/search";
import { countLimit, DEFAULT_MAX_BYTES, GREP_MAX_LINE_LENGTH, listResult, truncateLine } from "pi-lib/truncate";
import type { ToolResult } from "pi-microkernel/kernel";
import type { GrepToolDetails, GrepToolInput, GrepToolOptions } from "./tool.ts";

type Result = ToolResult<GrepToolDetails>;

/** More rows than this do not fit in a result, however short they are. */
const MAX_ROWS = Math.ceil(DEFAULT_MAX_BYTES / "a:1: \n".length);
/** Each of ripgrep's threads holds back all that it finds in a file, unless it is the only one. */
const MAX_HELD_ROWS = 2 * MAX_ROWS;

export async function grep(
  cwd: string,
  { operations }: GrepToolOptions,
  args: GrepToolInput,
  signal?: AbortSignal,
): Promise<Result> {
  const path = findToolPath(cwd, args.path ?? ".");
  // A file is searched in its turn among the calls on it. A folder is not held, so searches of it run side by side.
  const inFile = await queueOnFile(path, async () => {
    if (await (operations?.isDirectory(path) ?? statExisting(path).isDirectory())) return undefined;
    statRegularFile(path);
    return search(dirname(path), `./${basename(path)}`, { ...args, glob: undefined }, signal);
  });
  return inFile ?? search(path, "./", args, signal);
}

function flagsFor(
  { pattern, glob = "", literal, ignoreCase }: GrepToolInput,
  limit: number,
  context: number,
): string[] {
  // One match past the limit shows that there are more.
  const matchesPerFile = Math.min(limit, MAX_ROWS) + 1;
  // A file type spares ripgrep the files that the glob would turn down, and leaves the ignore rules in force.
  const name = /^(?:[\w.*/-]*\/)?([\w.-]*\*?[\w.-]+)$/.exec(glob)?.[1];
  return [
    ...["--null", "--with-filename", "--line-number", "--no-heading", "--no-context-separator", "--crlf"],
    ...[`--max-columns=${GREP_MAX_LINE_LENGTH * 4}`, "--max-columns-preview", `--context=${context}`],
    `--max-count=${matchesPerFile}`,
    ...(matchesPerFile * (2 * context + 1) > MAX_HELD_ROWS ? ["--threads=1"] : []),
    ...(name ? [`--type-add=wanted:${name}`, "--type=wanted"] : []),
    ...(literal ? ["--fixed-strings"] : []),
    ...(ignoreCase ? ["--ignore-case"] : []),
    ...["--regexp", pattern],
  ];
}

async function search(cwd: string, target: string, args: GrepToolInput, signal?: AbortSignal): Promise<Result> {
  const limit = countLimit(args.limit, 100);
  const context = Math.min(countLimit(args.context, 0), MAX_ROWS);
  const isWanted = args.glob ? globMatcher(args.glob) : () => true;
  const rows: { file: string; line: number; text: string }[] = [];
  const details: GrepToolDetails = {};
  let [matches, size] = [0, 0];
  let last = { file: "", line: 0 };
  function onRecord(record: string): boolean {
    const [, file, number, mark, content = ""] = /^\.\/([^\0]*)\0(\d+)([:-])(.*?)\r?$/s.exec(record) ?? [];
    if (file === undefined) {
      // ripgrep's remark that a binary file matches.
      if (target !== "./") rows.push({ file: "", line: Infinity, text: record.slice(2).replace("\0", ":") });
      return true;
    }
    if (!isWanted(file)) return true;
    const line = Number(number);
    // Past the limit, only the lines after the last match are still wanted. Any other shows that more is coming.
    if (matches === limit && (mark === ":" || file !== last.file || line > last.line + context)) {
      details.matchLimitReached = limit;
      return false;
    }
    if (mark === ":") [matches, last] = [matches + 1, { file, line }];
    const { text, wasTruncated } = truncateLine(content);
    if (wasTruncated) details.linesTruncated = true;
    const row = `${file}${mark}${line}${mark} ${text}`;
    rows.push({ file, line, text: row });
    size += row.length + 1;
    return size <= DEFAULT_MAX_BYTES + 1;
  }
  const unread = await ripgrep([...flagsFor(args, limit, context), "--", target], {
    cwd,
    signal,
    separator: "\n",
    onRecord,
  });
  // ripgrep's threads finish in any order.
  rows.sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
  const notes = [
    "matchLimitReached" in details && `Stopped at ${limit} matches. Raise limit, or narrow the search.`,
    "linesTruncated" in details && `Lines were cut at ${GREP_MAX_LINE_LENGTH} characters. Use read to see them whole.`,
    unread,
  ];
  return listResult(rows.length > 0 ? rows.map(({ text }) => text) : ["No matches found"], notes, details);
}
