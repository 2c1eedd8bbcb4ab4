import type { Context, Hook } from "pi-microkernel/plugin";

export interface Trust {
  /** False until `setup_trust` has decided, and for a project that nobody has trusted. */
  isTrusted(): boolean;
  /**
   * Runs `load`, which may read the project's files afresh, if they are unchanged or the user accepts the changes.
   * Otherwise it tells the user why not, and gives false.
   */
  admit(ctx: Context, load: () => Promise<void>): Promise<boolean>;
  /** Runs `edit`, a change to the project's settings that the user asked for, without making them confirm it later. */
  whileEditing<T>(edit: () => Promise<T>): Promise<T>;
  /** Saves a decision for this folder and those under it. Trusting pins the files as they are now; null forgets. */
  save(isTrusted: boolean | null): Promise<void>;
  /** Every saved decision, with the pinned files of that folder that have changed since. */
  list(): Promise<{ path: string; isTrusted: boolean; changed: string[] }[]>;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    trust: Trust;
  }
  interface Settings {
    defaultProjectTrust: "ask" | "always" | "never";
  }
  interface Context {
    isProjectTrusted(): boolean;
  }
  interface Hooks {
    /** A project has files that need trust. The first yes or no decides. */
    project_trust: Hook<{ cwd: string }, { trusted: "yes" | "no" | "undecided"; remember?: boolean }>;
  }
}
