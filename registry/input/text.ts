import { stripVTControlCharacters } from "node:util";
import { distance } from "fastest-levenshtein";

/** Text that is safe to show in a terminal: no escape sequence, and no control character but tab and newline. */
export function printable(text: string): string {
  return /[^\P{Cc}\t\n]/u.test(text) ? stripVTControlCharacters(text).replace(/[^\P{Cc}\t\n]/gu, "") : text;
}

/** ` Did you mean "x"?` for the known name that `name` is most likely a slip for, or else an empty string. */
export function suggest(name: string, known: Iterable<string>): string {
  let best = "";
  let bestDistance = Math.min(3, Math.max(2, Math.floor(name.length / 4))) + 1;
  const typed = name.toLowerCase();
  for (const candidate of known) {
    if (Math.abs(candidate.length - name.length) >= bestDistance) continue;
    const apart = distance(typed, candidate.toLowerCase());
    if (apart < bestDistance && apart < name.length) [best, bestDistance] = [candidate, apart];
  }
  return best && ` Did you mean "${best}"?`;
}

/** Whether a name matches a pattern in which `*` stands for any characters. */
export function matchesWildcard(pattern: string, name: string): boolean {
  if (!pattern.includes("*")) return pattern === name;
  return pattern === "*" || new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}$`).test(name);
}

/** 1 file, 2 files. */
export function countOf(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
