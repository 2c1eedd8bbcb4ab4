import type { SessionInfo } from "pi-lib/session";
import type { Context } from "pi-microkernel/plugin";
import type { SessionChoice } from "../session/log/types.ts";

export interface ListOptions {
  /** Every folder's sessions, instead of this one's. */
  isAll?: boolean;
  signal?: AbortSignal;
  onProgress?(sessions: SessionInfo[]): void;
}

/** The stored sessions. It works before the current one has opened. */
export interface SessionCatalog {
  /** Last active first. It lets the event loop run, and reports what it has so far. */
  list(options?: ListOptions): Promise<SessionInfo[]>;
  /** The session that a path, an id or the start of an id names. This folder's come first. Throws if no id matches, or several. */
  find(pathOrId: string): Promise<{ path: string; isElsewhere?: boolean }>;
  /** How to open a session in its own folder. If that is gone, the terminal's user is asked; undefined means they cancelled. */
  enter(path: string, ctx: Context): Promise<SessionChoice | undefined>;
  /** Works for the current session too. Throws if another process has the session. */
  rename(path: string, name: string): Promise<void>;
  /** Throws for a session that is in use, the current one included. */
  delete(path: string): Promise<void>;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "session-catalog": SessionCatalog;
  }
}
