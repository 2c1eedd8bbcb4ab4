import * as fs from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative } from "node:path";
import { realTargetOf } from "pi-lib/files";
import { textOf } from "pi-lib/messages";
import { ancestorsOf, isInside } from "pi-lib/paths";
import { accessOf } from "pi-lib/tool-access";
import { messageOf } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import { abridge } from "./abridge.ts";
import { type Content, type Survey, surveyFolder } from "./folder.ts";
import { type Copy, isSame, keyOf, type Step, Store, stateOf, statFile } from "./store.ts";

/** A file as it was last seen. Its content is `null` if there was no file, and `undefined` if it is not held. */
interface Sighting {
  stamp: string;
  content?: Content | null;
}

const MAX_FILE_BYTES = 128 * 2 ** 20;
const MAX_HELD_FILE_BYTES = 8 * 2 ** 20;
const MAX_HELD_BYTES = 64 * 2 ** 20;
/** How far a file's date may lag behind the clock. */
const TICK_MS = 12;
/** Scans between commands may take this long in all, plus a share of the time that the prompt has run. */
const SCAN_BUDGET = { ms: 80, share: 0.02 };

const stampOf = (stats: fs.Stats | undefined): string =>
  stats ? `${stats.ino} ${stats.size} ${stats.mode} ${stats.mtimeMs} ${stats.ctimeMs}` : "";

/**
 * Follows one prompt. A file tool names its file, which is copied first. For any other tool the folder is scanned
 * before and after, so that what changes between two calls is known to be the user's. Where scans are too slow for
 * that, one scan covers several calls, and a file's date tells whether a call was running when it changed.
 */
export class Recording {
  readonly #store: Store;
  readonly #step: Step;
  readonly #root: string;
  readonly #env: Record<string, string | undefined>;
  /** Pi's own files, which change all the time. */
  readonly #own: string[];
  readonly #warn: (text: string) => void;
  readonly #seen = new Map<string, Sighting>();
  /** What the agent changed, with the copy of what was there before, if one could be made. */
  readonly #changed = new Map<string, { before: Copy | undefined; isShared: boolean }>();
  /** The calls under way, each with its file if it names one. */
  readonly #calls = new Map<string, string | undefined>();
  /** When commands ran, since the last scan. */
  #spans: { from: number; to: number }[] = [];
  /** The dates that folders had just after a file tool wrote under them. */
  readonly #folderDates = new Set<number>();
  #survey: Survey | "none" | undefined;
  #line: Promise<void> = Promise.resolve();
  #bytes = { held: 0, kept: 0 };
  #scanMs = { last: 0, total: 0 };

  constructor(pi: Pi) {
    const log = pi.use("session-log").current;
    const { cwd, stateDir } = pi.use("session");
    const reply = log.lastOnBranch("message");
    const asked = log.lastOnBranch("message", ({ message }) => message.role === "user")?.message;
    const prompt = asked?.role === "user" ? textOf(asked.content).replace(/\s+/g, " ").slice(0, 60) : "";
    const key = reply ? keyOf(reply) : String(Date.now());
    const store = new Store(pi);
    this.#store = store;
    this.#step = { key, prompt, startedAt: Date.now() - TICK_MS, files: [], gaps: [] };
    this.#root = realTargetOf(cwd);
    this.#env = pi.use("host").env;
    const file = log.getSessionFile()?.replace(/#[^/]*$/, "");
    const logs = file ? ["", "-wal", "-shm", ".lock"].map((ending) => file + ending) : [];
    this.#own = [store.dir, join(stateDir, "sessions"), pi.use("host").cacheDir, ...logs].map(realTargetOf);
    this.#warn = pi.use("scope").warn.bind(pi.use("scope"));
    const removeAll = (keys: string[]): void => {
      for (const each of keys) store.remove(each);
    };
    // A conversation that is not saved leaves no copies behind.
    if (!log.isPersisted()) pi.keep("unsaved", (): string[] => [], removeAll).push(key);
  }

  before(id: string, toolName: string, input: unknown): Promise<void> {
    return this.#inTurn(async () => {
      const access = accessOf(this.#root, toolName, input);
      if (access && access.kind !== "write") return;
      if (access) await this.#beforeWrite(access.target);
      else if (!this.#isCommandRunning()) {
        const shouldScan = !this.#survey || this.#canAfford(2);
        if (shouldScan) await this.#scan();
        this.#spans.push({ from: shouldScan ? -Infinity : Date.now(), to: Infinity });
      }
      this.#calls.set(id, access?.target);
    });
  }

  after(id: string): Promise<void> {
    return this.#inTurn(async () => {
      const path = this.#calls.get(id);
      if (!this.#calls.delete(id)) return;
      if (path) return this.#afterWrite(path);
      const span = this.#spans.at(-1);
      if (!span || this.#isCommandRunning()) return;
      if (this.#canAfford(1)) await this.#scan();
      else span.to = Date.now();
    });
  }

  async finish(): Promise<void> {
    await this.#inTurn(async () => (this.#spans.length > 0 ? this.#scan() : undefined));
    const [step, store] = [this.#step, this.#store];
    try {
      const lost: string[] = [];
      for (const [path, { before, isShared }] of this.#changed) {
        const expected = before === undefined ? undefined : await stateOf(path).catch(() => undefined);
        const hasMovedOn = stampOf(statFile(path)) !== this.#seen.get(path)?.stamp;
        if (before === undefined || expected === undefined) lost.push(relative(this.#root, path));
        else if (!isSame(before, expected))
          step.files.push({ path, other: before, expected, isShared: isShared || hasMovedOn });
        else if (before) store.remove(step.key, before.name);
      }
      if (lost.length > 0) step.gaps.push(`${abridge(lost)} (ignored by git, too large or unreadable)`);
      store.remove(step.key, "index");
      if (step.files.length + step.gaps.length === 0) return store.remove(step.key);
      if (typeof this.#survey === "object") {
        const skipped = [...this.#survey.skipped].filter(
          (dir) => isInside(this.#root, dir) && !this.#own.includes(dir),
        );
        const places = skipped.length > 0 ? ` or in ${abridge(skipped.map((dir) => relative(this.#root, dir)))}` : "";
        step.gaps.push(`anything that commands did outside this folder${places}`);
      }
      store.save(step);
      store.prune(step.key);
    } catch (error) {
      this.#warn(`This prompt cannot be undone: ${messageOf(error)}`);
    }
  }

  /** A failure to record never stops the agent. `/undo` tells of it. */
  #inTurn(work: () => Promise<void>): Promise<void> {
    this.#line = this.#line.then(work).catch((error) => void this.#step.gaps.push(`a call (${messageOf(error)})`));
    return this.#line;
  }

  #isCommandRunning(): boolean {
    return [...this.#calls.values()].includes(undefined);
  }

  #canAfford(scans: number): boolean {
    const allowedMs = SCAN_BUDGET.ms + SCAN_BUDGET.share * (Date.now() - this.#step.startedAt);
    return this.#scanMs.total + scans * this.#scanMs.last < allowedMs;
  }

  async #beforeWrite(path: string): Promise<void> {
    if (this.#isSurveyed(path) || this.#changed.has(path)) await this.#compare([path]);
    const change = this.#changed.get(path);
    if (change) return;
    const size = statFile(path)?.size ?? 0;
    const canKeep = size <= MAX_FILE_BYTES && this.#reserve(size);
    const before = canKeep ? await this.#store.keepFile(this.#step.key, path).catch(() => undefined) : undefined;
    this.#changed.set(path, { before, isShared: false });
    this.#seen.set(path, { stamp: stampOf(statFile(path)) });
  }

  #afterWrite(path: string): void {
    this.#seen.set(path, { stamp: stampOf(statFile(path)) });
    if (this.#spans.length === 0) return;
    for (const dir of ancestorsOf(dirname(path)).filter((each) => fs.existsSync(each)))
      this.#folderDates.add(fs.statSync(dir).ctimeMs);
  }

  #isSurveyed(path: string): boolean {
    const survey = this.#survey;
    if (typeof survey !== "object") return false;
    for (let at = path; at !== dirname(at); at = dirname(at)) {
      if (survey.skipped.has(at)) return false;
      if (at === this.#root) return true;
    }
    return false;
  }

  async #scan(): Promise<void> {
    const startedAt = performance.now();
    try {
      this.#survey ??= await this.#startSurvey();
      if (this.#survey === "none") return;
      const listed = (await this.#survey.list()).filter((path) => this.#seen.has(path) || this.#isSurveyed(path));
      await this.#compare([...new Set([...listed, ...this.#seen.keys()])]);
    } catch (error) {
      this.#survey = "none";
      this.#step.gaps.push(`what commands changed, because ${messageOf(error)}`);
    } finally {
      this.#spans = [];
      const last = performance.now() - startedAt;
      this.#scanMs = { last, total: this.#scanMs.total + last };
    }
  }

  async #startSurvey(): Promise<Survey> {
    if (isInside(this.#root, realTargetOf(homedir()))) throw new Error("this folder holds your whole home folder");
    const indexCopy = join(this.#store.dir, this.#step.key, "index");
    const top = ancestorsOf(this.#root).find((dir) => fs.existsSync(join(dir, ".git")));
    const repository =
      top && (await (await import("./repository.ts")).surveyRepository(top, this.#root, indexCopy, this.#env));
    const survey = repository || surveyFolder(this.#root);
    for (const path of this.#own) survey.skipped.add(path);
    return survey;
  }

  /** Finds which of these files differ from when they were last seen, and who changed them. */
  async #compare(paths: string[]): Promise<void> {
    const survey = typeof this.#survey === "object" ? this.#survey : undefined;
    const hasCommandRun = this.#spans.length > 0;
    const unseen = hasCommandRun ? paths.filter((path) => !this.#seen.has(path)) : [];
    const originals = unseen.length > 0 ? await survey?.originals(unseen) : undefined;
    const writing = new Set(this.#calls.values());
    let newestMs = 0;
    for (const path of paths) {
      const stats = statFile(path);
      const [last, stamp, change] = [this.#seen.get(path), stampOf(stats), this.#changed.get(path)];
      if (last?.stamp === stamp || writing.has(path)) continue;
      const isAgents = hasCommandRun && this.#wasCommandRunning(path, stats);
      if (change) change.isShared ||= !isAgents;
      else if (hasCommandRun) {
        const content = last ? last.content : originals?.has(path) ? originals.get(path) : null;
        this.#changed.set(path, { before: this.#keep(content), isShared: !isAgents });
      }
      const isWanted = !this.#changed.has(path) && !survey?.ignored.has(path);
      this.#seen.set(path, { stamp, content: isWanted ? this.#hold(path, stats) : undefined });
      if (isWanted) newestMs = Math.max(newestMs, stats?.ctimeMs ?? 0);
    }
    // A second change within the same tick of the clock would leave the stamp as it is.
    if (Math.abs(Date.now() - newestMs) < TICK_MS) await new Promise((wake) => setTimeout(wake, TICK_MS));
  }

  #wasCommandRunning(path: string, stats: fs.Stats | undefined): boolean {
    // A deletion is dated by its folder, unless a file tool has written there since.
    const { ctimeMs } = stats ?? fs.statSync(ancestorsOf(dirname(path)).find(fs.existsSync) ?? this.#root);
    if (!stats && this.#folderDates.has(ctimeMs)) return true;
    return this.#spans.some(({ from, to }) => ctimeMs >= from - TICK_MS && ctimeMs <= to + 1);
  }

  #hold(path: string, stats: fs.Stats | undefined): Sighting["content"] {
    if (!stats) return null;
    if (stats.size > MAX_HELD_FILE_BYTES || this.#bytes.held + stats.size > MAX_HELD_BYTES) return undefined;
    try {
      const bytes = stats.isSymbolicLink() ? fs.readlinkSync(path, "buffer") : fs.readFileSync(path);
      this.#bytes.held += bytes.length;
      return { bytes, mode: stats.mode };
    } catch {
      return undefined; // unreadable, which is reported if it changes
    }
  }

  #keep(content: Sighting["content"]): Copy | undefined {
    if (!content) return content;
    if (!this.#reserve(content.bytes.length)) return undefined;
    return { ...this.#store.keepBytes(this.#step.key, content.bytes, content.mode), isFromGit: content.isFromGit };
  }

  #reserve(size: number): boolean {
    const fits = this.#bytes.kept + size <= this.#store.maxBytes;
    if (fits) this.#bytes.kept += size;
    return fits;
  }
}
