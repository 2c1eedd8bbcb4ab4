import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { resolveUserPath } from "pi-lib/paths";
import type { SourceInfo } from "pi-lib/plugin-specs";
import type { Pi } from "pi-microkernel/plugin";
import type { ResourceRoot } from "../../contracts/resources.ts";

export interface Resource {
  name: string;
  description: string;
  filePath: string;
  sourceInfo: SourceInfo;
}

/** A root, with the way in which it came to be searched. */
export interface Place extends ResourceRoot {
  via: "auto" | "settings" | "package" | "flag" | "plugin";
}

/** What a search of some places needs besides them. */
export interface Search {
  cacheDir: string;
  warn(text: string): void;
}

declare module "../../core/sessions/types.ts" {
  interface SessionRequest {
    /** Skills and prompt templates that a program brings. Each beats a file of the same name. */
    resources?: Partial<Record<"skills" | "prompts", () => Resource[]>>;
  }
}

interface Kind<T> {
  kind: "skills" | "prompts";
  /** The flag that adds a place. With `no-` before it and `s` after, it switches off the user's and the project's. */
  flag: string;
  morePlaces?(): Place[];
  /** Called only if there are places, so that it can load its code then. */
  load(places: Place[], search: Search): T[];
}

/** Returns a function that lists one kind of resource. It reads the files once, and again after `resources_changed`. */
export function createResourceList<T extends Resource>(pi: Pi, { kind, flag, morePlaces, load }: Kind<T>): () => T[] {
  const { cwd, agentDir, resources: brought } = pi.use("session");
  const host = pi.use("host");
  const scope = pi.use("scope");
  const flags = pi.use("flags");
  const resources = pi.use("resources");
  const warned = pi.keep("warned", () => new Set<string>());
  let list: T[] | undefined;

  function warn(text: string): void {
    if (!warned.has(text)) scope.warn(text);
    warned.add(text);
  }

  function locate(root: ResourceRoot): Place {
    const isUsual = basename(root.path) === kind && [agentDir, join(cwd, ".pi")].includes(dirname(root.path));
    const via = root.package ? "package" : root.source === "cli" ? "plugin" : isUsual ? "auto" : "settings";
    return { ...root, via };
  }

  function named(): Place[] {
    return flags.strings(flag).flatMap((typed) => {
      const path = resolveUserPath(host.cwd, typed);
      if (existsSync(path)) return { path, source: "cli", via: "flag", admits: () => true };
      warn(`--${flag}: there is nothing at ${path}. Check the path.`);
      return [];
    });
  }

  function find(): T[] {
    const isOff = flags.isSet(`no-${flag}s`);
    // Plugins name folders that may or may not be there, and the user could do nothing about a warning.
    const listed = resources
      .roots(kind)
      .map(locate)
      .filter(({ via, path }) => via !== "plugin" || existsSync(path));
    const found = [...listed, ...(morePlaces?.() ?? [])];
    const places = [...found.filter(({ source }) => !isOff || source === "cli"), ...named()];
    if (places.length === 0) return [];
    places.sort((a, b) => precedence(a) - precedence(b));
    return load(places, { cacheDir: join(host.cacheDir, `frontmatter-${host.version}`), warn });
  }

  const forget = (): void => {
    list = undefined;
  };
  // A list that an extension asked for while it loaded lacks the project's part.
  pi.on("setup_flags", forget);
  pi.on("resources_changed", forget);
  pi.on("settings_changed", ({ key }) => (key === undefined || key === kind ? forget() : undefined));
  return () => {
    list ??= find();
    const given = brought?.[kind]?.() as T[] | undefined; // they are of this kind
    return given ? [...given, ...list.filter(({ name }) => !given.some((each) => each.name === name))] : list;
  };
}

/** The first place to have a name keeps it. */
const ORDER = [
  "project:settings",
  "project:auto",
  "user:settings",
  "user:auto",
  "cli:package",
  "project:package",
  "user:package",
  "cli:flag",
  "cli:plugin",
];

function precedence({ source, via }: Place): number {
  return ORDER.indexOf(`${source}:${via}`);
}
