import * as fs from "node:fs";
import { join } from "node:path";
import { type Fingerprint, fingerprintOf, readInChunks } from "pi-lib/files";
import type { SessionEntry } from "pi-lib/session";
import type { Pi } from "pi-microkernel/plugin";

/** What a file or link holds. `null` stands for no file. */
export type State = (Fingerprint & { mode: number }) | null;
/** A state, with the name of its content in the step's folder. Git knows no more of a mode than the executable bit. */
export type Copy = (NonNullable<State> & { name: string; isFromGit?: boolean }) | null;

export interface FileChange {
  path: string;
  /** What the next undo or redo puts there. */
  other: Copy;
  /** What it finds there if nobody else has changed the file. */
  expected: State;
  /** Somebody else changed it too, or may have, while the prompt ran. */
  isShared?: boolean;
  isUndone?: boolean;
}

/** What one prompt changed. */
export interface Step {
  key: string;
  prompt: string;
  startedAt: number;
  files: FileChange[];
  /** What is not covered, for the user. */
  gaps: string[];
  undone?: { sessionId: string; at: number };
}

const MAX_STEPS = 200;
const MAX_AGE_MS = 30 * 24 * 3600_000;
/** A folder with no record is still being written, unless it is older than this. */
const ABANDONED_MS = 24 * 3600_000;

export const isLink = (mode: number): boolean => (mode & fs.constants.S_IFMT) === fs.constants.S_IFLNK;

/** The same in a fork, which copies entries with their ids. */
export const keyOf = ({ id, timestamp }: SessionEntry): string => `${Date.parse(timestamp)}-${id.replace(/\W/g, "")}`;

/** Undefined for anything but a file or a link. */
export function statFile(path: string): fs.Stats | undefined {
  try {
    const stats = fs.lstatSync(path, { throwIfNoEntry: false });
    return stats?.isFile() || stats?.isSymbolicLink() ? stats : undefined;
  } catch {
    return undefined; // a file is in the place of one of its folders, or the folder is closed to us
  }
}

export async function stateOf(path: string): Promise<State> {
  const stats = statFile(path);
  if (!stats) return null;
  if (stats.isSymbolicLink()) return { ...fingerprintOf(fs.readlinkSync(path, "buffer")), mode: stats.mode };
  let print = fingerprintOf(Buffer.alloc(0));
  for await (const chunk of readInChunks(path, stats.size)) print = fingerprintOf(chunk, print);
  return { ...print, mode: stats.mode };
}

export function isSame(a: State | Copy, b: State): boolean {
  if (!a || !b) return a === b;
  const bits = "isFromGit" in a && a.isFromGit ? fs.constants.S_IFMT | (isLink(a.mode) ? 0 : 0o100) : ~0;
  return a.size === b.size && a.checksum === b.checksum && (a.mode & bits) === (b.mode & bits);
}

/** The steps of all sessions: a private folder each, with `step.json` and the contents that it names. */
export class Store {
  readonly dir: string;
  readonly maxBytes: number;

  constructor(pi: Pi) {
    const { stateDir } = pi.use("session");
    this.dir = join(stateDir, "undo");
    this.maxBytes = pi.use("settings").get("undo.maxMegabytes") * 2 ** 20;
  }

  keys(): string[] {
    return fs.existsSync(this.dir) ? fs.readdirSync(this.dir) : [];
  }

  read(key: string): Step | undefined {
    try {
      return JSON.parse(fs.readFileSync(join(this.dir, key, "step.json"), "utf8"));
    } catch {
      return undefined; // unfinished, or just pruned by another process
    }
  }

  save(step: Step): void {
    const draft = this.#newFile(step.key);
    fs.writeFileSync(draft.path, JSON.stringify(step), { mode: 0o600 });
    fs.renameSync(draft.path, join(this.dir, step.key, "step.json"));
  }

  keepBytes(key: string, bytes: Buffer, mode: number): NonNullable<Copy> {
    const { name, path } = this.#newFile(key);
    fs.writeFileSync(path, bytes, { mode: 0o600 });
    return { ...fingerprintOf(bytes), mode, name };
  }

  async keepFile(key: string, file: string): Promise<Copy> {
    const stats = statFile(file);
    if (!stats) return null;
    if (stats.isSymbolicLink()) return this.keepBytes(key, fs.readlinkSync(file, "buffer"), stats.mode);
    const { name, path } = this.#newFile(key);
    fs.copyFileSync(file, path, fs.constants.COPYFILE_FICLONE);
    fs.chmodSync(path, 0o600);
    const state = await stateOf(path);
    return state && { ...state, mode: stats.mode, name };
  }

  remove(key: string, name = ""): void {
    fs.rmSync(join(this.dir, key, name), { recursive: true, force: true });
  }

  /** Drops the oldest steps until the rest are within the limits. */
  prune(spared: string): void {
    let bytes = 0;
    for (const [index, key] of this.keys().sort().reverse().entries()) {
      const step = this.read(key);
      for (const { other } of step?.files ?? []) bytes += other?.size ?? 0;
      const ageMs = Date.now() - Number.parseInt(key, 10);
      const isOver = step ? index >= MAX_STEPS || bytes > this.maxBytes || ageMs > MAX_AGE_MS : ageMs > ABANDONED_MS;
      if (isOver && key !== spared) this.remove(key);
    }
  }

  #newFile(key: string): { name: string; path: string } {
    fs.mkdirSync(join(this.dir, key), { recursive: true, mode: 0o700 });
    const name = Math.random().toString(36).slice(2);
    return { name, path: join(this.dir, key, name) };
  }
}
