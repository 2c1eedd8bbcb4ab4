import { isUtf8 } from "node:buffer";
import { readFileSync, statSync } from "node:fs";
import { type ParseErrorCode, parse, printParseErrorCode, visit } from "jsonc-parser";
import { messageOf } from "../../kernel/index.ts";
import { findProblems } from "./schema.ts";

const MAX_FILE_BYTES = 16 * 1024 * 1024;
const MAX_LEVELS = 200;

/** A fault in a file that the user wrote. It names the file, so it needs no word on who was reading it. */
export class FileError extends Error {}

/** Reads a file that a user wrote, without its BOM. Gives undefined if there is none; any other failure throws. */
export function readTextFile(path: string): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size > MAX_FILE_BYTES) throw new Error("it is larger than the limit of 16 MB");
    const bytes = readFileSync(path);
    if (bytes.includes(0)) throw new Error("it is UTF-16 or binary. Save it as UTF-8");
    if (!isUtf8(bytes)) throw new Error("it has characters in another encoding. Save it as UTF-8");
    return new TextDecoder().decode(bytes);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "ENOTDIR") return undefined;
    throw new FileError(`Cannot read ${path}: ${messageOf(cause)}.`, { cause });
  }
}

/** Reads JSON that may have comments and trailing commas, and checks it. A missing or empty file gives undefined. */
export function readJsonFile<T = unknown>(path: string, schema?: object): T | undefined {
  const text = readTextFile(path);
  if (text === undefined) return undefined;
  const value = parseJson(text, path, { isStrict: true });
  const problems = schema && value !== undefined ? findProblems(schema, value) : [];
  if (problems.length > 0)
    throw new FileError(`${path} needs correcting:\n${problems.map((line) => `  ${line}`).join("\n")}`);
  return value as T | undefined; // as far as `schema` has checked it
}

/** For slips that are hard to see. The text itself is never quoted, since it may be a key. */
const ADVICE: [RegExp, string][] = [
  [/^```/, "Remove the Markdown fence"],
  [/^['‘’“”]/, "Use straight double quotes"],
  [/^[\p{Zs}\p{Cf}]/u, "Replace the no-break space or other invisible character there"],
  [/^"[^\\]*\\[^"\\/bfnrt]/, "Write each backslash twice"],
];
const LENIENT = { allowTrailingComma: true, allowEmptyContent: true };

/** Refuses the first syntax error, and deep nesting. Gives the first key that would discard an earlier list or object of the same name. */
function checkShape(text: string, path: string): { key: string; line: number } | undefined {
  let repeat: { key: string; line: number } | undefined;
  /** For each open list or object: its latest key, and the keys that have held a list or an object. */
  const open: { key?: string; groups?: Set<string> }[] = [];
  function enter(): void {
    const parent = open.at(-1);
    if (parent?.key !== undefined) parent.groups = (parent.groups ?? new Set()).add(parent.key);
    if (open.push({}) > MAX_LEVELS)
      throw new FileError(`Cannot read ${path}: its JSON is nested too deeply. The limit is ${MAX_LEVELS} levels.`);
  }
  const leave = (): void => void open.pop();
  function onObjectProperty(key: string, _offset: number, _length: number, line: number): void {
    const parent = open.at(-1) ?? {};
    if (parent.groups?.has(key)) repeat ??= { key, line: line + 1 };
    parent.key = key;
  }
  function onError(error: ParseErrorCode, offset: number, length: number, line: number, column: number): never {
    const problem = printParseErrorCode(error).replace(/\B[A-Z]/g, " $&");
    const token = text.slice(offset, offset + length);
    const advice = ADVICE.find(([sign]) => sign.test(token))?.[1] ?? "Correct it and try again";
    throw new FileError(`${path}:${line + 1}:${column + 1} is not valid JSON (${problem.toLowerCase()}). ${advice}.`);
  }
  visit(
    text,
    { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: leave, onArrayEnd: leave, onObjectProperty, onError },
    LENIENT,
  );
  return repeat;
}

/** Parses the text of the JSON file at `path`. `isStrict` is for configuration, where a repeated key is a slip. */
export function parseJson(text: string, path: string, { isStrict = false } = {}): unknown {
  const repeat = checkShape(text, path);
  if (repeat && isStrict)
    throw new FileError(
      `${path}:${repeat.line} has "${repeat.key}" a second time, which would discard the first. Join the two.`,
    );
  return parse(text, [], LENIENT);
}
