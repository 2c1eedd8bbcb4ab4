import type { Hook } from "pi-microkernel/plugin";

export type ResourceKind = "extensions" | "skills" | "prompts" | "themes";

/** A file, or a folder to search in the way of its kind. */
export interface ResourceRoot {
  path: string;
  source: "user" | "project" | "cli";
  /** The package that it belongs to, as the user named it. */
  package?: string;
  /** Whether the filters of its list let through a file found under it. */
  admits(file: string): boolean;
}

export type Discovered = Partial<Record<"skillPaths" | "promptPaths" | "themePaths", string[]>>;

declare module "pi-microkernel/plugin" {
  interface Services {
    resources: {
      /** The user's places, a trusted project's, then those that plugins add. Each kind's own flags are its plugin's to add. */
      roots(kind: ResourceKind): ResourceRoot[];
      /** The filters in the user's or the project's list, for another place, with paths relative to `dir`. */
      filter(kind: ResourceKind, source: "user" | "project", dir: string): ResourceRoot["admits"];
    };
  }
  /** Each kind's plugin declares its setting. */
  interface Settings extends Record<ResourceKind, string[] | undefined> {}
  interface Pi {
    /** Adds places, as packages do. */
    registerResourceSource(roots: (kind: ResourceKind) => ResourceRoot[]): void;
  }
  interface Hooks {
    /** After `session_start`. The paths that all handlers return are added. */
    resources_discover: Hook<{ cwd: string; reason: "startup" | "reload" }, Discovered>;
    /** The places, or the files in them, may have changed: forget what was read. Notify. */
    resources_changed: Hook;
  }
}
