import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf } from "pi-microkernel/kernel";
import type { SessionHeader } from "./entries.ts";
import { explainNoHeader, JsonlFile, lineOf, readHeader } from "./jsonl-file.ts";
import { LineReader, writeLines } from "./lines.ts";
import { claimLock } from "./lock.ts";
import type { EntryRecord, SessionStore, StoreOptions } from "./store.ts";
import { describeSession } from "./summary.ts";

const fitsAsName = (name: string): boolean =>
  (process.platform === "linux" ? Buffer.byteLength(name) : name.length) <= 255;

/** Where the sessions of a working directory are, unless the user chose a folder. */
export function defaultSessionDir(cwd: string, agentDir: string): string {
  const name = [...`--${cwd.replace(/^[/\\]/, "").replace(/[/\\:]/g, "-")}--`];
  // A name that is too long loses its start. The headers tell apart the directories that then share one.
  while (!fitsAsName(name.join(""))) name.splice(2, 1);
  return join(agentDir, "sessions", name.join(""));
}

function namesIn(dir: string): string[] {
  return statSync(dir, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(dir) : [];
}

function* linesOf(header: SessionHeader, records: Iterable<EntryRecord>): Generator<string> {
  yield JSON.stringify(header);
  for (const record of records) yield lineOf(record);
}

/** Sessions as Pi keeps them: a file each, with an entry on each line. */
export function createJsonlStore({ agentDir, sessionDir, warn }: StoreOptions): SessionStore {
  const reader = new LineReader();
  const dirFor = (cwd: string): string => sessionDir ?? defaultSessionDir(cwd, agentDir);

  function open(path: string): JsonlFile {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) throw new Error(`There is no session at ${path}. Check the path.`);
    const header = stats.isFile() && readHeader(path, reader);
    if (header) return new JsonlFile(path, header, reader, warn);
    const reason = (stats.isFile() && explainNoHeader(path, reader)) || "it does not start with a session header";
    throw new Error(`${path} is not a session file: ${reason}. It was left as it is.`);
  }

  /** One file that is forbidden, or has just been deleted, must not hide the rest. */
  function unlessUnreadable<T>(read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      warn?.(`A session was passed over: ${messageOf(error)}`);
      return undefined;
    }
  }

  function* headers(cwd?: string): Generator<{ path: string; header: SessionHeader }> {
    const root = join(agentDir, "sessions");
    const dirs = sessionDir || cwd !== undefined ? [dirFor(cwd ?? "")] : namesIn(root).map((name) => join(root, name));
    const files = dirs
      .flatMap((dir) => namesIn(dir).flatMap((name) => (name.endsWith(".jsonl") ? join(dir, name) : [])))
      .map((path) => ({ path, stats: statSync(path, { throwIfNoEntry: false }) }))
      .flatMap(({ path, stats }) => (stats?.isFile() ? { path, writtenAt: stats.mtimeMs } : []))
      .sort((a, b) => b.writtenAt - a.writtenAt);
    for (const { path } of files) {
      const header = unlessUnreadable(() => readHeader(path, reader));
      // A folder may hold the sessions of several directories: the user's own does, and /a/b shares one with /a-b.
      const isAnothers = header && cwd !== undefined && header.cwd !== cwd && dirFor(header.cwd) === dirFor(cwd);
      if (header && !isAnothers) yield { path, header };
    }
  }

  return {
    isPersistent: true,
    customDir: sessionDir,
    dirFor,
    open,
    headers,
    pathFor: ({ cwd, timestamp, id }) =>
      join(dirFor(cwd), `${timestamp}_${id}`.replace(/[^\w.-]|\.(?=\d+Z_)/g, "-").concat(".jsonl")),
    // An empty file, as `mktemp` leaves, is a place for a session.
    has: (path) => {
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats !== undefined && !(stats.isFile() && stats.size === 0);
    },
    create(path, header, records) {
      if (this.has(path)) throw new Error(`${path} already exists.`);
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      writeLines(path, linesOf(header, records));
      const file = new JsonlFile(path, header, reader, warn);
      file.unsynced = "name";
      return file;
    },
    claim: (path) => claimLock(`${existsSync(path) ? realpathSync(path) : path}.lock`, path),
    *list(cwd) {
      for (const { path, header } of headers(cwd)) {
        const info = unlessUnreadable(() =>
          describeSession(path, new JsonlFile(path, header, reader), () => open(path)),
        );
        if (info) yield info;
      }
    },
    remove(path) {
      open(path).clearStash();
      rmSync(path);
    },
  };
}
