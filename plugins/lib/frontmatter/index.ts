import { isRecord } from "pi-microkernel/plugin";

type Fields = Record<string, unknown>;

const MAX_YAML_CHARS = 64 * 1024;
const MAX_LEVELS = 100;

/** The YAML keeps the line breaks before it, so that its line numbers are the file's. */
function split(content: string): { yaml?: string; body: string } {
  const text = content.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const opening = /^\s*(?<![^\n])---[ \t]*(?=\n)/.exec(text)?.[0];
  const closing = opening && /\n---+[ \t]*(?:\n|$)/.exec(text.slice(opening.length));
  if (!closing) return { body: text };
  const end = opening.length + closing.index;
  return { yaml: text.slice(0, end + 1).replace("---", ""), body: text.slice(end + closing[0].length).trim() };
}

/** The text after the front matter, with LF line ends. Loads no YAML parser. */
export function stripFrontmatter(content: string): string {
  return split(content).body;
}

/** Throws, with the line, if the front matter is not YAML even after values that were meant as text have been quoted. */
export function parseFrontmatter<T extends Fields = Fields>(content: string): { frontmatter: T; body: string } {
  const { yaml, body } = split(content);
  // As with `JSON.parse`, the type is the caller's claim.
  return { frontmatter: (yaml?.trim() ? parseFields(yaml) : {}) as T, body };
}

function parseFields(written: string): Fields {
  if (written.length > MAX_YAML_CHARS) throw new Error("The front matter is longer than the limit of 64 KB");
  const { parseDocument } = require("yaml") as typeof import("yaml");
  // Text pasted from a web page may have a no-break space after its keys.
  const parse = (text: string) => {
    const spaced = text.replace(/^([\w-]+:)\u00a0/gm, "$1 ");
    if (isTooDeep(spaced)) throw new Error(`The front matter is nested deeper than the limit of ${MAX_LEVELS} levels`);
    return parseDocument(spaced, { logLevel: "error" });
  };
  // In prose, `issue #12` is no comment.
  const yaml = written.replace(PROSE_WITH_HASH, (_, key, value) => quoted(key, value));
  const repaired = () => parse(quoteProse(yaml, (entry) => parse(entry).errors.length > 0));
  // Each value with a colon in it opens a level, until it is quoted.
  let document = isTooDeep(yaml) ? repaired() : parse(yaml);
  if (document.errors.length > 0) document = repaired();
  const [error] = document.errors;
  if (error) throw new Error(`The front matter is not valid YAML: ${error.message.split(/:?\n/)[0]}`, { cause: error });
  const fields: unknown = document.toJS();
  // Text between two rules is no list of fields.
  return isRecord(fields) ? (fields as Fields) : {};
}

/** The library builds values by recursion. If V8 compiles a pattern just as the stack runs out, the process dies. */
function isTooDeep(yaml: string): boolean {
  if (yaml.split(/[[{:?-]/, MAX_LEVELS).length < MAX_LEVELS) return false;
  const { Lexer, Parser } = require("yaml") as typeof import("yaml");
  const parser = new Parser();
  for (const token of new Lexer().lex(yaml)) {
    Array.from(parser.next(token));
    // The stack also holds the document.
    if (parser.stack.length > MAX_LEVELS + 1) return true;
  }
  return false;
}

/** A key, a value that starts on its line, and the indented lines after it that do not look like keys themselves. */
const ENTRY = /^([\w-]+):[ \t]+([^\s|>].*(?:\n[ \t]+(?![a-z_-]+:\s)\S.*)*)/gm;

/** A plain value of one line, with a `#` at the start of a word. */
const PROSE_WITH_HASH = /^(description|argument-hint):(?=.*[ \t]#[^\s#])[ \t]+([^\s"'|>[{].*)$(?!\n[ \t]+\S)/gim;

const quoted = (key: string, value: string): string => `${key}: '${value.trimEnd().replaceAll("'", "''")}'`;

/** People write `description: Use when: …` and `argument-hint: [a] [b]`, which YAML forbids without quotes. */
function quoteProse(yaml: string, isInvalid: (entry: string) => boolean): string {
  return yaml.replace(ENTRY, (entry, key: string, value: string) => (isInvalid(entry) ? quoted(key, value) : entry));
}
