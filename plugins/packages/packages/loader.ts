import { existsSync } from "node:fs";
import { join } from "node:path";
import {
  type Configured,
  configuredPackages,
  isCurrent,
  KINDS,
  type PackageEntry,
  type PackageSource,
  type Pin,
  parseSource,
  placeOf,
  pluginDependencies,
  type RemoteSource,
  readContents,
  readPins,
  type Store,
  storeIn,
} from "pi-lib/packages";
import { judge } from "pi-lib/resource-paths";
import { messageOf } from "pi-microkernel/kernel";
import { cacheName, type Pi } from "pi-microkernel/plugin";
import type { ResourceKind, ResourceRoot } from "../../contracts/resources.ts";

type Roots = Record<ResourceKind, ResourceRoot[]>;

export interface State {
  configured: Roots[];
  /** The packages of `-e`, by id. */
  named: Map<string, Roots>;
  /** The installs that were attempted and the warnings that were given. */
  tried: Set<string>;
}

export interface Loader {
  /** Installs the configured packages that are missing, and reads what they all hold. */
  refresh(before: "user" | "project"): Promise<void>;
  /** The extensions of an `-e` argument, if it is a package. */
  addNamed(argument: string): Promise<ResourceRoot[] | undefined>;
}

export function createLoader(pi: Pi, state: State): Loader {
  const host = pi.use("host");
  const scope = pi.use("scope");
  const settings = pi.use("settings");
  const { agentDir, leavesPackages } = pi.use("session");
  let lastWritten = "";
  const isFirst = (key: string): boolean => !state.tried.has(key) && Boolean(state.tried.add(key));
  const warn = (text: string): void => (isFirst(text) ? scope.warn(text) : undefined);

  async function install(source: RemoteSource, store: Store, isUpdate: boolean): Promise<void> {
    if (host.env.PI_OFFLINE)
      throw new Error(
        `${source.text} is not installed, and cannot be while offline. Leave out --offline and PI_OFFLINE.`,
      );
    if (!isUpdate) scope.warn(`Installing ${source.text}…`);
    const { editPins, installPackage, scriptsNotice } = await import("pi-lib/package-install");
    const fetched = await installPackage(source, store, {
      env: host.env,
      npmCommand: settings.get("npmCommand"),
      isUpdate,
    });
    // A project's lock file is one of the files that the user trusted, so only a command of theirs changes it.
    if (store.dir === agentDir) await editPins(store, (pins) => Object.assign(pins, { [source.id]: fetched.pin }));
    const notice = scriptsNotice(fetched);
    if (notice) warn(notice);
  }

  async function provide({ source, store }: Configured, locks: Map<string, Record<string, Pin>>): Promise<void> {
    if (source.kind === "local") {
      if (!existsSync(source.path)) warn(`The package ${source.text} is left out: there is nothing at ${source.path}.`);
      return;
    }
    if (!locks.has(store.lockFile)) locks.set(store.lockFile, readPins(store));
    if (!isCurrent(source, store, locks.get(store.lockFile)) && isFirst(`${store.dir} ${source.text}`))
      await install(source, store, false).catch((error) => warn(messageOf(error)));
  }

  async function refresh(before: "user" | "project"): Promise<void> {
    // The user's turn comes first, so the project's has work only if its settings have brought something since.
    const written = JSON.stringify(settings.layers("packages"));
    if (before === "project" && written === lastWritten) return;
    lastWritten = written;
    const named = pi
      .use("flags")
      .strings("extension")
      .map((argument) => parseSource(argument, host.cwd).id);
    const all = configuredPackages(settings, agentDir, warn).filter(({ source }) => !named.includes(source.id));
    const seen = new Set(all.flatMap(({ source }) => (source.kind === "npm" ? source.name : [])));
    const configured: Roots[] = [];
    const locks = new Map<string, Record<string, Pin>>();
    for (const each of all) {
      const same = all.filter(({ source }) => source.id === each.source.id);
      if (each !== same.at(-1)) continue;
      const under = isDelta(each.entry) ? same.at(-2) : undefined;
      const { source, store } = under ?? each;
      const entries = under ? [under.entry, each.entry] : [each.entry];
      try {
        if (!leavesPackages) await provide(under ?? each, locks);
        configured.push(rootsOf(source, placeOf(source, store), each.scope, entries, seen));
      } catch (cause) {
        const message = `The package ${source.text} cannot be read. ${messageOf(cause)}`;
        // It may have held a guard, so the start goes on only if someone is there to see this.
        if (!leavesPackages && !scope.get("ui")?.hasUI()) throw new Error(message, { cause });
        warn(message);
      }
      // The user's packages started before the project was trusted.
      const replaced = same.filter((other) => other.scope !== each.scope).map((other) => other.source.text);
      for (const { spec } of replaced.length > 0 ? scope.list().reverse() : []) {
        if (spec.source === "user" && replaced.includes(spec.package ?? "")) await scope.remove(spec.manifest.name);
      }
    }
    state.configured = configured;
  }

  async function addNamed(argument: string): Promise<ResourceRoot[] | undefined> {
    const source = parseSource(argument, host.cwd);
    if (source.kind === "local" && !readContents(source.path)) return undefined;
    const store = storeIn(join(agentDir, "tmp", "extensions", cacheName(source.text)));
    const place = placeOf(source, store);
    if (source.kind !== "local" && isFirst(argument)) {
      const isCached = existsSync(place);
      const isFixed =
        source.kind === "npm" ? /^\d+\.\d+\.\d+\S*$/.test(source.range ?? "") : /^[\da-f]{40}$/.test(source.ref ?? "");
      if (!isCached) await install(source, store, false);
      else if (!isFixed && !host.env.PI_OFFLINE)
        await install(source, store, true).catch((error) => warn(messageOf(error)));
    }
    const roots = rootsOf(source, place, "cli", [], new Set());
    if (KINDS.every((kind) => roots[kind].length === 0))
      throw new Error(`${argument} has no extension, skill, prompt or theme.`);
    state.named.set(source.id, roots);
    return roots.extensions;
  }

  return { refresh, addNamed };
}

function isDelta(entry: PackageEntry): boolean {
  return typeof entry !== "string" && entry.autoload === false;
}

/** Whether settings let a package's file through. An entry with `autoload: false` only adjusts the one before it. */
function isSelected(entries: PackageEntry[], kind: ResourceKind, dir: string, file: string): boolean {
  return entries.reduce((before, entry, index) => {
    const list = typeof entry === "string" ? undefined : entry[kind];
    const verdict = list && judge(list, dir, file);
    if (isDelta(entry)) return verdict ?? (index > 0 && before);
    return verdict ?? (!list || (list.length > 0 && list.every((pattern) => /^[-+!]/.test(pattern))));
  }, true);
}

/** `seen` has the npm packages that load already, so that none loads again as a dependency. */
function rootsOf(
  from: PackageSource,
  dir: string,
  source: ResourceRoot["source"],
  entries: PackageEntry[],
  seen: Set<string>,
): Roots {
  const contents = readContents(dir);
  const loose = !contents && from.kind === "local" && existsSync(dir) ? [dir] : [];
  const needed = contents && isSelected(entries, "extensions", dir, dir) ? pluginDependencies(dir, seen) : [];
  const rootsOfKind = (kind: ResourceKind): ResourceRoot[] => {
    const extra = kind === "extensions" ? needed.map(([, path]) => ({ path, admits: () => true })) : [];
    const own = contents?.[kind] ?? (kind === "extensions" ? loose.map((path) => ({ path, admits: () => true })) : []);
    const selected = own.map(({ path, admits }) => ({
      path,
      admits: (file: string) => admits(file) && isSelected(entries, kind, dir, file),
    }));
    return [...extra, ...selected].map((root) => ({ ...root, source, package: from.text }));
  };
  return Object.fromEntries(KINDS.map((kind) => [kind, rootsOfKind(kind)])) as Roots; // each kind is there
}
