import type { FlagValues } from "pi-lib/args";
import type { Hook, Hooks, PluginSpec, Scope, Services } from "pi-microkernel/plugin";

/** What a session is opened with. Plugins add members by declaration merging. */
export interface SessionRequest {
  cwd: string;
  /** `ctx.mode`. On-demand session plugins that provide a service named `MODE:…` start with the session. */
  mode: string;
  /** The user's configuration folder. */
  agentDir: string;
  /** Where sessions and other records go, if not in `agentDir`. */
  stateDir?: string;
  /** The command line, for its flags and prompts. */
  argv?: readonly string[];
  /** Flags by long name, which override those of `argv`. */
  flags?: FlagValues;
  /** Settings by dotted key, which override the user's and the project's. */
  settings?: Record<string, unknown>;
  /** Plugins that the caller brings. */
  plugins?: PluginSpec[];
  /** The session's own plugins, in place of the distribution's. */
  specs?: PluginSpec[];
  reason: Hooks["session_start"]["event"]["reason"];
  previousSessionFile?: string;
  /** Stops before the log opens, for commands that only want to see the plugins, settings and models. */
  isInspection?: boolean;
}

/** A place where a conversation runs. It stays the same while `/new`, `/resume` and `/fork` replace what is in it. */
export interface Session {
  readonly request: SessionRequest;
  readonly scope: Scope;
  /** A service of the current scope. Ask each time. */
  use<Name extends keyof Services>(name: Name): Services[Name];
  /**
   * Ends the current conversation and opens another here. If that fails, `fallback` is opened instead, and the
   * failure is thrown. It is refused while another replacement is under way.
   */
  replace(
    changes: Partial<SessionRequest>,
    options?: { targetSessionFile?: string; fallback?: Partial<SessionRequest> },
  ): Promise<void>;
  /** Data that outlives both reloads and replacements. Start the key with your plugin's name. */
  keep<T>(key: string, create: () => T): T;
  close(): Promise<void>;
}

export interface Sessions {
  /** `~/.pi/agent`, unless the environment or a flag says otherwise. */
  agentDir(): string;
  /** Runs the `setup_…` hooks in order, then `session_start`. `cwd` and `agentDir` default to the process's. */
  open(request: Partial<SessionRequest> & { mode: string }): Promise<Session>;
}

/** The steps of opening a session. In each, a throw fails the opening, and `{ reopen }` starts it over with those changes. */
type SetupHook = Hook<object, { reopen: Partial<SessionRequest> }>;

declare module "pi-microkernel/plugin" {
  interface Services {
    sessions: Sessions;
    /** What this session was opened with, and its handle. Always there in a session's scope. */
    session: SessionRequest & { stateDir: string; handle: Session };
  }
  interface Hooks {
    /** First step: the user's and the command line's plugins load. */
    setup_plugins: SetupHook;
    /** The project is trusted, or not. */
    setup_trust: SetupHook;
    /** A trusted project's plugins load. */
    setup_project: SetupHook;
    /** Every plugin has declared its flags and settings, so they can be checked. */
    setup_flags: SetupHook;
    /** The log opens. */
    setup_log: SetupHook;
    /** Last step: the model is chosen. */
    setup_model: SetupHook;
    /** This session is about to close for another. A plugin that knows that none could open throws, and this one stays. */
    session_replacing: Hook;
    /** A replacement failed, and so did its fallback, so the session is closed for good. On the host. Notify. */
    session_lost: Hook<{ session: Session; error: unknown }>;
    /** Every `session_start` handler has run. Notify. */
    session_ready: Hook<{ reason: SessionRequest["reason"] }>;
  }
}
