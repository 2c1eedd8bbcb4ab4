import { truncateLine } from "pi-lib/truncate";
import { type Replacement, splice } from "./apply.ts";
import { LineIndex, sharedEnds, splitLines } from "./lines.ts";

export interface EditDiff {
  /** For people: each line starts with `+`, `-` or a space, and its number. */
  diff: string;
  /** A unified patch. */
  patch: string;
  /** In the new file, from 1. */
  firstChangedLine: number | undefined;
}

/** Whole lines that take the place of others, from the old file's line index `at`. */
interface Change {
  at: number;
  removed: string[];
  added: string[];
}

interface Hunk {
  oldStart: number;
  newStart: number;
  rows: { sign: " " | "-" | "+"; line: string }[];
}

/** Past this many differing lines, a block is shown as removed and added whole: aligning it takes quadratic time. */
const MAX_ALIGNED_LINES = 600;
/** A minified file is one line, which no screen can show. */
const MAX_SHOWN_CHARS = 10_000;

/** Compares only the lines around the replacements, which are in the order of the file. */
export function generateEditDiff(
  path: string,
  lines: LineIndex,
  replacements: Replacement[],
  contextLines = 4,
): EditDiff {
  const changes = findChanges(lines, replacements);
  const hunks = toHunks(lines, changes, contextLines);
  const growth = changes.reduce((sum, { added, removed }) => sum + added.length - removed.length, 0);
  return {
    diff: toDisplay(hunks, lines.count, String(lines.count + Math.max(0, growth) + 1).length),
    patch: `--- ${path}\n+++ ${path}\n${hunks.map(toPatch).join("")}`,
    firstChangedLine: changes[0] && changes[0].at + 1,
  };
}

export function generateUnifiedPatch(path: string, old: string, text: string, contextLines?: number): string {
  return generateEditDiff(path, new LineIndex(old), [{ start: 0, end: old.length, text }], contextLines).patch;
}

export function generateDiffString(old: string, text: string, contextLines?: number): Omit<EditDiff, "patch"> {
  const { diff, firstChangedLine } = generateEditDiff(
    "",
    new LineIndex(old),
    [{ start: 0, end: old.length, text }],
    contextLines,
  );
  return { diff, firstChangedLine };
}

function findChanges(lines: LineIndex, replacements: Replacement[]): Change[] {
  const windows: { from: number; to: number; inside: Replacement[] }[] = [];
  for (const replacement of replacements) {
    const [from, to] = [lines.lineAt(replacement.start), lines.lineAt(replacement.end) + 1];
    const last = windows.at(-1);
    if (last && from < last.to) Object.assign(last, { to }).inside.push(replacement);
    else windows.push({ from, to, inside: [replacement] });
  }
  return windows.flatMap(({ from, to, inside }) =>
    align(from, lines.slice(from, to), splitLines(splice(lines.text, inside, lines.startOf(from), lines.startOf(to)))),
  );
}

function align(from: number, before: string[], after: string[]): Change[] {
  const [head, tail] = sharedEnds(before, after);
  const [removed, added] = [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
  let at = from + head;
  if (removed.length + added.length === 0) return [];
  if (removed.length * added.length <= 1) return [{ at, removed, added }];
  const { diffArrays } = require("diff") as typeof import("diff");
  const parts = diffArrays(removed, added, { maxEditLength: MAX_ALIGNED_LINES });
  if (!parts) return [{ at, removed, added }];
  return parts.flatMap((part) => {
    const change = { at, removed: part.removed ? part.value : [], added: part.added ? part.value : [] };
    if (!part.added) at += part.value.length;
    return part.added || part.removed ? [change] : [];
  });
}

function toHunks(lines: LineIndex, changes: Change[], contextLines: number): Hunk[] {
  const hunks: Hunk[] = [];
  const add = (sign: Hunk["rows"][number]["sign"], some: string[]): void => {
    for (const line of some) hunks.at(-1)?.rows.push({ sign, line });
  };
  let [done, growth] = [0, 0];
  for (const { at, removed, added } of changes) {
    if (hunks.length === 0 || at - done > 2 * contextLines) {
      add(" ", lines.slice(done, done + contextLines));
      done = Math.max(0, at - contextLines);
      hunks.push({ oldStart: done + 1, newStart: done + growth + 1, rows: [] });
    }
    add(" ", lines.slice(done, at));
    add("-", removed);
    add("+", added);
    done = at + removed.length;
    growth += added.length - removed.length;
  }
  add(" ", lines.slice(done, done + contextLines));
  return hunks;
}

function toPatch({ oldStart, newStart, rows }: Hunk): string {
  const range = (start: number, without: string): string => {
    const count = rows.filter(({ sign }) => sign !== without).length;
    return `${count === 0 ? start - 1 : start},${count}`;
  };
  const body = rows.map(
    ({ sign, line }) => sign + line + (line.endsWith("\n") ? "" : "\n\\ No newline at end of file\n"),
  );
  return `@@ -${range(oldStart, "+")} +${range(newStart, "-")} @@\n${body.join("")}`;
}

function toDisplay(hunks: Hunk[], oldCount: number, width: number): string {
  const gap = ` ${" ".repeat(width)} ...`;
  const shown: string[] = [];
  let oldLine = 1;
  for (const { oldStart, newStart, rows } of hunks) {
    if (oldStart > oldLine) shown.push(gap);
    oldLine = oldStart;
    let newLine = newStart;
    for (const { sign, line } of rows) {
      const number = String(sign === "+" ? newLine : oldLine).padStart(width);
      shown.push(`${sign}${number} ${truncateLine(line.replace(/^\ufeff|\r?\n$/g, ""), MAX_SHOWN_CHARS).text}`);
      if (sign !== "+") oldLine++;
      if (sign !== "-") newLine++;
    }
  }
  if (hunks.length > 0 && oldLine <= oldCount) shown.push(gap);
  return shown.join("\n");
}
