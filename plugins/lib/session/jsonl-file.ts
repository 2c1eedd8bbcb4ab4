import {
  appendFileSync,
  constants,
  existsSync,
  fstatSync,
  ftruncateSync,
  readFileSync,
  readSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { CURRENT_SESSION_VERSION, type FileEntry, parseEntry, type SessionHeader } from "./entries.ts";
import { flush, type LineReader, MAX_LINE_BYTES, withFile, writeLines } from "./lines.ts";
import { migrateSessionEntries } from "./migrate.ts";
import type { EntryRecord, EntryRef, StoredSession } from "./store.ts";
import { linksOf, recordOf } from "./tree.ts";

/** How nearly every line starts. A line that starts otherwise is parsed whole. */
const LINKS =
  /^\{"type":"(?:message|(\w+))","id":"([\w-]+)","parentId":(?:null|"([\w-]+)"),"timestamp":"[^"]*",(?:"message":\{"role":"(\w+)")?/;
const LINKS_BYTES = 200;
const CLOSING_BRACE = 125;
const MAX_HEADER_BYTES = 1024 * 1024;

function firstLine(path: string, reader: LineReader): string {
  let line = "";
  const keep = (bytes: Buffer, start: number, end: number): boolean => {
    line = bytes.toString("utf8", start, end).trim();
    return line !== "";
  };
  reader.scan({ path }, keep, { firstBytes: 1024, maxBytes: MAX_HEADER_BYTES });
  return line;
}

/** Why a file has no header, and what would give it one. */
export function explainNoHeader(path: string, reader: LineReader): string | undefined {
  const line = firstLine(path, reader);
  if (line.startsWith("SQLite format 3")) return `it is a database. Name one session in it, as in ${path}#ID`;
  if (line.includes('{\0"\0')) return "it is UTF-16. Save it as UTF-8";
  if (/\}\r+\{/.test(line)) return "its lines end with CR alone. Save it with LF or CRLF line ends";
  return Buffer.byteLength(line) >= MAX_HEADER_BYTES ? "its first line is over the limit of 1 MB" : undefined;
}

/** The header of a session file, unless the file is something else. */
export function readHeader(path: string, reader: LineReader): SessionHeader | undefined {
  const header = parseEntry(firstLine(path, reader)) as FileEntry | undefined;
  if (header?.type !== "session" || typeof header.id !== "string") return undefined;
  return { ...header, version: header.version ?? 1, cwd: typeof header.cwd === "string" ? header.cwd : "" };
}

/** An entry's line. One that could not be read back is never written. */
export function lineOf({ json }: EntryRecord): string {
  if (json.length * 3 < MAX_LINE_BYTES || Buffer.byteLength(json) < MAX_LINE_BYTES) return json;
  throw new Error("the entry is larger than the limit of 256 MB.");
}

/** One session file. It holds no descriptor between calls, so it needs no closing. */
export class JsonlFile implements StoredSession {
  readonly header: SessionHeader;
  /** The lines of a file in an older format, brought up to date. They replace the file at the first write. */
  #migrated: string[] | undefined;
  #isOld: boolean;
  /** Whether the last line is no whole entry. */
  #isTorn = false;
  /** The file's size when we last read or wrote it. */
  #size: number | undefined;
  /** What the disk may not have yet: the file's content, or its name as well. */
  unsynced: "content" | "name" | undefined;
  #syncing: Promise<unknown> | undefined;

  constructor(
    readonly path: string,
    header: SessionHeader,
    readonly reader: LineReader,
    readonly warn?: (text: string) => void,
  ) {
    this.#isOld = header.version < CURRENT_SESSION_VERSION;
    this.header = this.#isOld ? { ...header, version: CURRENT_SESSION_VERSION } : header;
  }

  #migrate(): string[] {
    const lines: string[] = [];
    this.reader.scan(this, (bytes, start, end) => {
      const line = bytes.toString("utf8", start, end).trim();
      if (line || lines.length > 0) lines.push(line);
    });
    const parsed = lines.map((line) => parseEntry(line));
    migrateSessionEntries(parsed.filter((entry) => entry !== undefined));
    return parsed.map((entry, at) =>
      at === 0 ? JSON.stringify(entry) : entry ? recordOf(entry).json : (lines[at] ?? ""),
    );
  }

  index(visit: (ref: EntryRef) => void, onDamage?: (problem: string) => void): void {
    const damaged: number[] = [];
    let line = 0;
    const visitText = (text: string, at: number, size: number): void => {
      const entry = parseEntry(text.trim());
      if (typeof entry?.id === "string") {
        if ((entry as FileEntry).type !== "session") visit({ ...linksOf(entry), at, size });
      } else if (text.trim()) damaged.push(line);
      // An empty line marks the one before it as cut off by a crash, and already reported.
      else if (damaged.at(-1) === line - 1) damaged.pop();
    };
    if (this.#isOld) this.#migrated ??= this.#migrate();
    if (this.#migrated) {
      for (const text of this.#migrated) visitText(text, -++line, 0);
    } else {
      this.reader.scan(this, (bytes, start, end, at) => {
        line++;
        this.#size = at + end - start + (end < bytes.length ? 1 : 0);
        // A line without its newline may have been cut anywhere.
        const isWhole = end < bytes.length && bytes[end - 1] === CLOSING_BRACE;
        const links = isWhole && LINKS.exec(bytes.toString("latin1", start, Math.min(end, start + LINKS_BYTES)));
        if (!links || !(links[1] || links[4])) return visitText(bytes.toString("utf8", start, end), at, end - start);
        const type = links[1] ?? "message";
        const role = links[1] ? undefined : links[4];
        visit({ type, id: links[2] ?? "", parentId: links[3] ?? null, role, at, size: end - start });
      });
    }
    this.#isTorn = damaged.at(-1) === line;
    if (damaged.length > 0) onDamage?.(`line ${damaged[0]} cannot be read`);
  }

  read({ at, size }: EntryRef): string {
    return at < 0 ? (this.#migrated?.[-at - 1] ?? "") : this.reader.text(this, at, size).trim();
  }

  append(record: EntryRecord): void {
    const json = lineOf(record);
    if (this.#isOld) {
      this.#migrated ??= this.#migrate();
      writeLines(realpathSync(this.path), this.#migrated);
      this.#isOld = false;
      this.unsynced = "name";
    }
    withFile(this.path, constants.O_RDWR | constants.O_APPEND, (fd) => {
      const { size } = fstatSync(fd);
      // An entry with no header before it could never be read.
      if (size === 0) throw Object.assign(new Error("the file has been emptied."), { code: "ENOENT" });
      const last = Buffer.from("\n");
      readSync(fd, last, 0, 1, size - 1);
      const bytes = Buffer.from(`${last.toString() === "\n" ? "" : this.#isTorn ? "\n\n" : "\n"}${json}\n`);
      try {
        writeFileSync(fd, bytes);
      } catch (error) {
        ftruncateSync(fd, size);
        throw error;
      }
      if (size < (this.#size ?? size)) {
        this.warn?.(`Another program cut ${this.path} short. The turns that it took out will be missing on a resume.`);
      } else if (size > (this.#size ?? size)) {
        this.warn?.(`Another program wrote to ${this.path}. Its turns are on a branch of their own: see /tree.`);
      }
      this.#size = size + bytes.length;
      this.unsynced ??= "content";
    });
  }

  async sync(): Promise<void> {
    const { unsynced, path } = this;
    this.unsynced = undefined;
    // Not every system can sync a folder.
    const name = unsynced === "name" && flush(dirname(path), "r").catch(() => {});
    const work = Promise.all([this.#syncing, name, unsynced && flush(path, "r+")]);
    this.#syncing = work.catch(() => {}); // this caller gets the failure
    await work;
  }

  stash(json: string): void {
    appendFileSync(`${this.path}.stash`, `\n${json}\n`, { mode: 0o600 });
  }

  stashed(): string[] {
    const file = `${this.path}.stash`;
    return existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1).filter(Boolean) : [];
  }

  clearStash(): void {
    rmSync(`${this.path}.stash`, { force: true });
  }
}
