import { textOf } from "pi-lib/messages";
import { SessionLog } from "pi-lib/session";
import type { Trigger } from "pi-microkernel/kernel";
import type { Hooks, Pi } from "pi-microkernel/plugin";
import type { Outcome, ReplaceOptions, SessionControl } from "../../contracts/session-control.ts";
import type { SessionChoice } from "../log/types.ts";

type Veto<Name extends keyof Hooks> = Trigger<Hooks[Name]["event"], { cancel?: boolean } | undefined>;

const CANCELLED = { cancelled: true };

/** Each method checks all that it can before the current session ends, so that a mistake costs nothing. */
export class Replacer implements Omit<SessionControl, "forkMessages" | "replacedContext"> {
  readonly #logs;
  readonly #session;

  constructor(
    readonly pi: Pi,
    readonly beforeSwitch: Veto<"session_before_switch">,
    readonly beforeFork: Veto<"session_before_fork">,
  ) {
    this.#logs = pi.use("session-log");
    this.#session = pi.use("session");
  }

  async #replace(reason: "new" | "resume" | "fork", choice: SessionChoice, options?: ReplaceOptions): Promise<Outcome> {
    const { handle } = this.#session;
    const left = this.#logs.current;
    const targetSessionFile = typeof choice.log === "string" ? choice.log : choice.log.getSessionFile();
    await handle.replace(
      { ...choice, reason, previousSessionFile: left.getSessionFile() },
      { targetSessionFile, fallback: { log: left, cwd: this.#session.cwd } },
    );
    await options?.withSession?.(handle.use("session-control").replacedContext());
    return { cancelled: false };
  }

  newSession: SessionControl["newSession"] = async (options = {}) => {
    if ((await this.beforeSwitch({ reason: "new" }))?.cancel) return CANCELLED;
    const log = await this.#logs.create({ parentSession: options.parentSession });
    await options.setup?.(log);
    return this.#replace("new", { log }, options);
  };

  fork: SessionControl["fork"] = async (entryId, options = {}) => {
    const { position = "before" } = options;
    const entry = this.#logs.current.getEntry(entryId);
    if (!entry) throw new Error(`Entry ${entryId} not found in this session.`);
    const message = entry.type === "message" && entry.message.role === "user" ? entry.message : undefined;
    if (position === "before" && !message)
      throw new Error(`Entry ${entryId} is not a user message. Fork from one that is.`);
    if ((await this.beforeFork({ entryId, position }))?.cancel) return CANCELLED;
    if (position === "at" || !message) return this.#forkAt(entryId, options);
    const selectedText = textOf(message.content ?? "");
    const withSession: ReplaceOptions["withSession"] = (ctx) => {
      if (ctx.mode === "tui") ctx.ui.setEditorText(selectedText);
      return options.withSession?.(ctx);
    };
    return { ...(await this.#forkAt(entry.parentId, { withSession })), selectedText };
  };

  async #forkAt(leafId: string | null, options?: ReplaceOptions): Promise<Outcome> {
    const log = this.#logs.current.copy({ store: await this.#logs.storeForNew(), leafId });
    return this.#replace("fork", { log }, options);
  }

  async clone(): Promise<Outcome> {
    const log = this.#logs.current;
    const entryId = log.getLeafId();
    if (!entryId) throw new Error("There is nothing to clone yet.");
    if ((await this.beforeFork({ entryId, position: "at" }))?.cancel) return CANCELLED;
    // What a running turn has done so far belongs in the copy.
    await this.pi.use("conversation").abort();
    return this.#forkAt(log.getLeafId());
  }

  /** Asks the plugins, and then the user if need be. */
  async #approach(path: string): Promise<SessionChoice | undefined> {
    (await this.#logs.storeOf(path)).open(path);
    if ((await this.beforeSwitch({ reason: "resume", targetSessionFile: path }))?.cancel) return undefined;
    return (await this.pi.load("session-catalog")).enter(path, this.pi.getCommandContext());
  }

  switchSession: SessionControl["switchSession"] = async (given, options) => {
    const path = this.#logs.resolvePath(given, this.#session.cwd);
    const choice =
      this.#logs.isCurrent(path) && !this.#logs.current.stored
        ? { log: this.#logs.current }
        : await this.#approach(path);
    return choice ? this.#replace("resume", choice, options) : CANCELLED;
  };

  resume: SessionControl["resume"] = async (log, options) => {
    if ((await this.beforeSwitch({ reason: "resume", targetSessionFile: log.getSessionFile() }))?.cancel)
      return CANCELLED;
    return this.#replace("resume", { log, cwd: log.getCwd() }, options);
  };

  async importSession(given: string): Promise<Outcome> {
    if (!given) throw new Error("Give the file to import, as in: /import session.jsonl");
    const path = this.#logs.resolvePath(given, this.#session.cwd);
    const choice = await this.#approach(path);
    if (!choice) return CANCELLED;
    if (choice.log instanceof SessionLog) return this.#replace("resume", choice);
    const store = await this.#logs.storeForNew();
    const source = await this.#logs.read(path);
    const { id, cwd } = source.getHeader();
    const twins = [...(store?.headers(cwd) ?? [])].filter(({ header }) => header.id === id);
    if (twins.some((twin) => twin.path === path)) return this.#replace("resume", choice);
    const log = source.copy({ store, cwd: choice.cwd, isSameSession: twins.length === 0 });
    const notice = `The store already has a session with the id ${id}, so the import has a new one.`;
    return this.#replace("resume", { ...choice, log }, { withSession: (ctx) => twins[0] && ctx.ui.notify(notice) });
  }
}
