import type { SessionLog } from "pi-lib/session";
import type { MaybePromise } from "pi-microkernel/kernel";
import type { CommandContext, Hook, Pi } from "pi-microkernel/plugin";

/** The `ctx` of the session that has taken the old one's place. */
export type ReplacedContext = CommandContext & {
  sendMessage(...args: Parameters<Pi["sendMessage"]>): Promise<void>;
  sendUserMessage(...args: Parameters<Pi["sendUserMessage"]>): Promise<void>;
};

export interface ReplaceOptions {
  /** Runs once the new session has started. The old `pi` and `ctx` are of no use by then. */
  withSession?(ctx: ReplacedContext): MaybePromise<unknown>;
}

export interface Outcome {
  cancelled: boolean;
}

/** Replaces the current session with another. A run in progress is aborted first. */
export interface SessionControl {
  newSession(
    options?: ReplaceOptions & { parentSession?: string; setup?(log: SessionLog): MaybePromise<unknown> },
  ): Promise<Outcome>;
  /** A new session with the branch up to an entry: by default up to just before a user message, whose text it returns. */
  fork(
    entryId: string,
    options?: ReplaceOptions & { position?: "before" | "at" },
  ): Promise<Outcome & { selectedText?: string }>;
  /** A new session with the whole current branch. */
  clone(): Promise<Outcome>;
  /** Opens a stored session in its own folder. If that is gone, the user is asked. */
  switchSession(path: string, options?: ReplaceOptions): Promise<Outcome>;
  /** Goes on with a log that the caller holds, stored or not. */
  resume(log: SessionLog, options?: ReplaceOptions): Promise<Outcome>;
  /** Copies a JSONL file into the store, and opens the copy. */
  importSession(path: string): Promise<Outcome>;
  /** The user's messages on every branch, oldest first. */
  forkMessages(): { entryId: string; text: string }[];
  /** What `withSession` is given, once this session has taken another's place. */
  replacedContext(): ReplacedContext;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "session-control": SessionControl;
  }
  interface Pi {
    /** This plugin's `ctx` as a command gets it. Do not use its members inside a hook's handler: they may wait for it. */
    getCommandContext(): CommandContext;
  }
  interface CommandContext extends Pick<SessionControl, "newSession" | "fork" | "switchSession"> {}
  interface Hooks {
    /** The session is about to be left for a new or a stored one. The first `cancel` stops that. */
    session_before_switch: Hook<{ reason: "new" | "resume"; targetSessionFile?: string }, { cancel?: boolean }>;
    /** The session is about to be forked. The first `cancel` stops that. */
    session_before_fork: Hook<
      { entryId: string; position: "before" | "at" },
      { cancel?: boolean; skipConversationRestore?: boolean }
    >;
  }
}
