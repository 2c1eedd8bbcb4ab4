import type { Context } from "pi-microkernel/plugin";

export interface SyncOptions {
  /** Settings, skills, prompts, themes or keybindings may have changed too. */
  hasResourceChanges?: boolean;
  /** Restarts Pi extensions whose code is unchanged, since that is how they read their own configuration again. */
  restart?: "always" | "if-unchanged";
  /** A failure that the last sync showed is not shown again. */
  isQuiet?: boolean;
}

export interface SyncReport {
  /** The short names of the plugins that changed, by what happened to them. */
  changes: Record<"added" | "removed" | "reloaded", string[]>;
  hasFailures: boolean;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    /** Never rejects: what fails keeps its old version, and the user is told. */
    reload: { sync(ctx: Context, options?: SyncOptions): Promise<SyncReport> };
  }
  interface Settings {
    hotReload: boolean;
  }
  interface CommandContext {
    /** As in Pi: reads everything again, and restarts every extension. */
    reload(): Promise<void>;
  }
}
