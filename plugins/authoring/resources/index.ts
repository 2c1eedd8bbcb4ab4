import { existsSync } from "node:fs";
import { join } from "node:path";
import { resolveUserPath } from "pi-lib/paths";
import { judge } from "pi-lib/resource-paths";
import { checkFields } from "pi-lib/shapes";
import { type Pi, Ranked } from "pi-microkernel/plugin";
import type { Discovered, ResourceKind, ResourceRoot } from "../../contracts/resources.ts";

const DISCOVERED = {
  extensions: undefined,
  skills: "skillPaths",
  prompts: "promptPaths",
  themes: "themePaths",
} as const;

export default function resources(pi: Pi): void {
  const { cwd, agentDir } = pi.use("session");
  const settings = pi.use("settings");
  const trust = pi.use("trust");
  const sources = new Ranked<(kind: ResourceKind) => ResourceRoot[]>();
  const discovered = pi.keep<Discovered[]>("discovered", () => []);
  const changed = pi.hook("resources_changed", "notify");
  const discover = pi.hook("resources_discover", "transform", {
    check: (paths) =>
      checkFields(paths, {
        skillPaths: "a list of texts",
        promptPaths: "a list of texts",
        themePaths: "a list of texts",
      }),
    fold(event, paths) {
      discovered.push(paths);
      return event;
    },
  });

  function entriesOf(kind: ResourceKind, source: "user" | "project"): string[] {
    const lists = settings.layers(kind).filter(({ layer }) => (layer === "project") === (source === "project"));
    return lists.flatMap(({ value = [] }) => value).filter((entry) => !/^[+-]?builtin:/.test(entry));
  }

  function rootsIn(dir: string, source: "user" | "project", kind: ResourceKind): ResourceRoot[] {
    const entries = entriesOf(kind, source);
    const admits = createFilter(entries, dir);
    const pathOf = (entry: string): string => resolveUserPath(dir, entry.replace(/^\+/, ""));
    // `+path` may be about a file of another place, so only a plain entry is expected to exist.
    const listed = entries
      .filter((entry) => !/^[!-]|[*?]/.test(entry) && (entry[0] !== "+" || existsSync(pathOf(entry))))
      .map(pathOf);
    const usual = [join(dir, kind)].filter((path) => existsSync(path));
    return [...usual, ...listed].map((path) => ({ path, source, admits }));
  }

  function roots(kind: ResourceKind): ResourceRoot[] {
    const key = DISCOVERED[kind];
    const added = discovered.flatMap((paths) => (key && paths[key]) ?? []);
    return [
      ...rootsIn(agentDir, "user", kind),
      ...(trust?.isTrusted() ? rootsIn(join(cwd, ".pi"), "project", kind) : []),
      ...sources.winners().flatMap(({ value }) => value(kind)),
      ...added.map((path): ResourceRoot => ({ path: resolveUserPath(cwd, path), source: "cli", admits: () => true })),
    ];
  }

  async function rediscover(reason: "startup" | "reload"): Promise<void> {
    discovered.length = 0;
    await discover({ cwd, reason });
    if (discovered.length > 0 || reason === "reload") await changed({});
  }
  pi.on("session_ready", () => rediscover("startup"));
  pi.on("plugins_changed", () => rediscover("reload"));
  pi.provide(
    "resources",
    { roots, filter: (kind, source, dir) => createFilter(entriesOf(kind, source), dir) },
    { verbs: { registerResourceSource: (caller) => (source) => void sources.add(caller, caller.name, source) } },
  );
}

/** A plain entry of these lists adds a place, so only the marked ones filter. */
function createFilter(entries: string[], dir: string): (file: string) => boolean {
  const marked = entries.filter((entry) => /^[-+!]/.test(entry));
  return (file) => judge(marked, dir, file) ?? true;
}
