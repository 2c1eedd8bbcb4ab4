import { LineIndex } from "./lines.ts";

/** A place where the old text was found. It has as many line breaks as the old text. */
export interface Match {
  start: number;
  end: number;
  /** Set if the old text's indentation was off: corrects a line of the new text in the same way. */
  reindent?: (line: string) => string | undefined;
}

/** Enough to tell the model where its text is ambiguous. */
export const MAX_MATCHES = 6;

/** Each looser way of looking needs another copy of the file. */
const MAX_LOOSE_CHARS = 16 * 1024 * 1024;

export const toLf = (text: string): string => text.replaceAll("\r\n", "\n");

/** Drops the differences that a model cannot see or type. Every character that stays keeps its line and column. */
export const loosen = (text: string): string =>
  text
    .replace(/[\u2018-\u201b]/g, "'")
    .replace(/[\u201c-\u201f]/g, '"')
    .replace(/[\u2010-\u2015\u2212]/g, "-")
    .replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " ")
    .replace(/(?<![ \t\r])[ \t\r]+(?=\n|$)/g, "");

const indentOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? "";

/** Looks for text in one file: exactly, then loosely, then at another indentation. The first way that finds any decides. */
export class Matcher {
  readonly #exact: LineIndex;
  #loose?: LineIndex;
  #unindented?: LineIndex;

  constructor(readonly lines: LineIndex) {
    const { text } = lines;
    this.#exact = !this.isLarge && text.includes("\r\n") ? new LineIndex(toLf(text)) : this.lines;
  }

  /** A large file is searched only for the exact text, with LF or else with CRLF line ends. */
  get isLarge(): boolean {
    return this.lines.text.length > MAX_LOOSE_CHARS;
  }

  get loose(): LineIndex {
    this.#loose ??= new LineIndex(loosen(this.lines.text));
    return this.#loose;
  }

  /** @param wanted Text with LF line ends. */
  find(wanted: string): Match[] {
    const exact = this.#findIn(this.#exact, wanted);
    if (this.isLarge) {
      const withCr = wanted.includes("\n") ? this.#findIn(this.lines, wanted.replaceAll("\n", "\r\n")) : [];
      // Text that starts with a line end also matches the second half of a CRLF.
      return [...withCr, ...exact.filter(({ start }) => !this.lines.text.startsWith("\r\n", start - 1))];
    }
    if (exact.length > 0 || !wanted.trim()) return exact;
    // An accent may be one character with its letter, or two, and a model sees no difference.
    for (const form of new Set([wanted, wanted.normalize("NFC"), wanted.normalize("NFD")])) {
      const found = this.#findLoosely(form);
      if (found.length > 0) return found;
    }
    return [];
  }

  #findLoosely(wanted: string): Match[] {
    const needle = loosen(wanted);
    // Spaces that ended the text may be missing at the end of a line, but not in the middle of one.
    const mustEndLine = /[^\S\n]/.test(wanted.slice(-1));
    const loose = this.#findIn(this.loose, needle, (_, end) => !mustEndLine || isLineEdge(this.loose.text[end]));
    return loose.length > 0 ? loose : this.#findReindented(needle);
  }

  #findIn(view: LineIndex, needle: string, accept?: (start: number, end: number) => boolean): Match[] {
    const inFile = (offset: number): number => {
      const line = view.lineAt(offset);
      return this.lines.startOf(line) + offset - view.startOf(line);
    };
    return search(view.text, needle, accept).map((at) => ({ start: inFile(at), end: inFile(at + needle.length) }));
  }

  #findReindented(needle: string): Match[] {
    const unindent = (text: string): string => text.replace(/(^|\n)[ \t]+/g, "$1");
    this.#unindented ??= new LineIndex(unindent(this.loose.text));
    const view = this.#unindented;
    const bare = unindent(needle);
    const wanted = needle.split("\n");
    const isWholeLines = (start: number, end: number): boolean =>
      isLineEdge(view.text[start - 1]) && (bare.endsWith("\n") || isLineEdge(view.text[end]));
    const matches = search(view.text, bare, isWholeLines).map((at): Match => {
      const first = view.lineAt(at);
      const actual = this.loose.slice(first, first + wanted.length).map((line) => line.replace("\n", ""));
      const end =
        this.lines.startOf(first + wanted.length - 1) + (bare.endsWith("\n") ? 0 : (actual.at(-1)?.length ?? 0));
      return { start: this.lines.startOf(first), end, reindent: findReindent(wanted, actual) };
    });
    return matches.length > 1 || matches[0]?.reindent ? matches : [];
  }
}

const isLineEdge = (neighbour: string | undefined): boolean => neighbour === undefined || neighbour === "\n";

function search(text: string, needle: string, accept?: (start: number, end: number) => boolean): number[] {
  const found: number[] = [];
  for (let at = text.indexOf(needle); at >= 0 && found.length < MAX_MATCHES; at = text.indexOf(needle, at + 1)) {
    if (accept?.(at, at + needle.length) ?? true) found.push(at);
  }
  return found;
}

/** The one rule that gives each wanted line its actual indentation: tabs for spaces or the reverse, or else a shift. */
function findReindent(wanted: string[], actual: string[]): Match["reindent"] {
  const first = wanted.findIndex(Boolean);
  const [from, to] = [indentOf(wanted[first] ?? ""), indentOf(actual[first] ?? "")];
  const shift = (indent: string): string | undefined => {
    if (to.endsWith(from)) return to.slice(0, to.length - from.length) + indent;
    const excess = from.slice(0, from.length - to.length);
    return indent.startsWith(excess) ? indent.slice(excess.length) : undefined;
  };
  const swaps = ["    ", "  ", "        "].flatMap((spaces) => [
    (indent: string) => indent.replaceAll(spaces, "\t"),
    (indent: string) => indent.replaceAll("\t", spaces),
  ]);
  return [...swaps, shift]
    .map((rule) => (line: string) => {
      const indent = indentOf(line);
      if (indent === line) return line;
      return rule(indent)?.concat(line.slice(indent.length));
    })
    .find((reindent) => wanted.every((line, index) => !line || reindent(line) === actual[index]));
}
