import { codeOf } from "pi-microkernel/kernel";
import {
  CURRENT_SESSION_VERSION,
  createHeader,
  type FileEntry,
  parseEntry,
  type SessionEntry,
  type SessionHeader,
} from "./entries.ts";
import { migrateSessionEntries } from "./migrate.ts";
import type { EntryRecord, SessionStore, StoredSession } from "./store.ts";
import { type Node, recordOf, Tree } from "./tree.ts";
import { SessionView } from "./view.ts";

export interface NewSessionOptions {
  id?: string;
  parentSession?: string;
}

export interface OpenOptions extends NewSessionOptions {
  /** Without a store, the session is only in this object. */
  store?: SessionStore;
  /** The stored session to open, or the place for a new one. */
  path?: string;
  /** Needed for a new session. For a stored one it stands in for the header's, which is not changed. */
  cwd?: string;
  /** What a new session starts with. A header among them is kept. */
  entries?: readonly FileEntry[];
  /** Claims the session before reading it: see `claim`. */
  isExclusive?: boolean;
  warn?(text: string): void;
}

/** A new session is stored from its first such entry on, so that a run without a prompt leaves nothing behind. */
export const isConversation = ({ role }: { role?: string }): boolean => role === "user" || role === "assistant";

/** The part of a log that deals with its store: opening, locking and writing. */
export class StoredLog extends SessionView {
  readonly store: SessionStore | undefined;
  /** What names this session in its store, even before it is stored. */
  path: string | undefined;
  /** Undefined until the session is stored. */
  stored: StoredSession | undefined;
  #header!: SessionHeader;
  #cwd = "";
  #isExclusive: boolean;
  #release: (() => void) | undefined;
  protected readonly warn: OpenOptions["warn"];

  constructor(options: OpenOptions) {
    super();
    this.store = options.store;
    this.warn = options.warn;
    this.#isExclusive = options.isExclusive ?? false;
    this.load(options);
  }

  protected load(options: OpenOptions): void {
    const { store } = this;
    const { path, cwd } = options;
    const stored = path !== undefined && store?.has(path) ? store.open(path) : undefined;
    const given = migrateSessionEntries(structuredClone([...(options.entries ?? [])]));
    this.#unlock();
    this.stored = stored;
    this.#header =
      stored?.header ?? given.find((entry) => entry.type === "session") ?? createHeader(cwd ?? "", options);
    this.#cwd = cwd ?? this.#header.cwd;
    this.path = path ?? store?.pathFor(this.#header);
    if (this.#isExclusive) this.claim();
    let hasWarned = false;
    const onDamage = (problem: string): void => {
      if (!hasWarned) this.warn?.(`The session ${this.path} is damaged: ${problem}. The turns around it are kept.`);
      hasWarned = true;
    };
    this.show(new Tree(stored ?? given.filter((entry) => entry.type !== "session"), onDamage));
  }

  /** Makes this log the session's only writer until `release`. Throws if another has it, or if it may not be written. */
  claim(): void {
    this.#isExclusive = true;
    if (!this.stored || !this.path) return;
    this.#assertWritable();
    this.#release ??= this.store?.claim(this.path);
  }

  release(): void {
    this.#unlock();
    this.#isExclusive = false;
  }

  #unlock(): void {
    this.#release?.();
    this.#release = undefined;
  }

  #assertWritable(): void {
    const { version } = this.#header;
    if (version <= CURRENT_SESSION_VERSION) return;
    throw new Error(
      `${this.path} has the newer format version ${version}, and this program writes version ${CURRENT_SESSION_VERSION}. Update it, or continue in a copy with --fork.`,
    );
  }

  #create(records: Iterable<EntryRecord>): void {
    if (!this.store || !this.path) return;
    if (this.#isExclusive) this.#release ??= this.store.claim(this.path);
    this.stored = this.store.create(this.path, this.#header, records);
  }

  /** Stores a new session now, rather than with its first message. */
  save(): void {
    if (!this.stored) this.#create(this.recordsOf(this.tree.nodes));
  }

  protected write(record: EntryRecord): void {
    if (this.stored) {
      this.#assertWritable();
      try {
        this.stored.append(record);
      } catch (error) {
        if (codeOf(error) !== "ENOENT") throw error;
        this.#saveAgain(record);
      }
    } else if (isConversation(record)) this.#create([...this.recordsOf(this.tree.nodes), record]);
  }

  /** The session was deleted under us, as by a `git clean`. All that is in memory, and so the whole context, is saved. */
  #saveAgain(record: EntryRecord): void {
    const held = this.tree.nodes.flatMap(({ entry }) => entry ?? []);
    this.show(new Tree(held, () => {}));
    this.moveTo(this.tree.byId.get(record.parentId ?? ""));
    this.#unlock();
    this.#create([...this.recordsOf(this.tree.nodes), record]);
    this.warn?.(`The session ${this.path} was deleted while in use. It has been saved again.`);
  }

  protected *recordsOf(nodes: readonly Node[], extra: SessionEntry[] = []): Generator<EntryRecord> {
    for (const node of nodes) yield this.tree.recordOf(node);
    yield* extra.map(recordOf);
  }

  /**
   * Pi's private method, which extensions call to have the session on disk before its first message. What is stored
   * is never rewritten, so it throws if an entry was changed in memory.
   */
  _rewriteFile(): void {
    const { stored } = this;
    if (!stored) return void this.#create([...this.recordsOf(this.tree.nodes)]);
    const content = (json: string): string => JSON.stringify({ ...parseEntry(json), parentId: null });
    stored.index((ref) => {
      const held = this.tree.byId.get(ref.id)?.entry;
      if (!held || held.type !== ref.type || content(recordOf(held).json) === content(stored.read(ref))) return;
      throw new Error(`Entry ${ref.id} was changed in memory, which cannot be saved. Use appendContextEdit instead.`);
    });
  }

  /** Some of the entries, in the form that a store takes. */
  records(isWanted: (entry: { id: string }) => boolean): Iterable<EntryRecord> {
    return this.recordsOf(this.tree.nodes.filter(isWanted));
  }

  getHeader(): SessionHeader {
    return this.#header;
  }

  getSessionId(): string {
    return this.#header.id;
  }

  getCwd(): string {
    return this.#cwd;
  }

  isPersisted(): boolean {
    return this.store?.isPersistent ?? false;
  }

  getSessionFile(): string | undefined {
    return this.isPersisted() ? this.path : undefined;
  }

  getSessionDir(): string {
    return this.store?.dirFor(this.#cwd) ?? "";
  }

  getCustomSessionDir(): string | undefined {
    return this.store?.customDir;
  }

  usesDefaultSessionDir(): boolean {
    return this.getCustomSessionDir() === undefined;
  }
}
