import { basename, dirname, relative, resolve } from "node:path";
import { type Configured, KINDS, listFiles, type PackageEntry, placeOf } from "pi-lib/packages";
import { isInside } from "pi-lib/paths";
import { findPlugins } from "pi-lib/resource-paths";
import type { ResourceKind } from "../../contracts/resources.ts";
import { isEntryOf } from "./install.ts";
import type { Manager } from "./manager.ts";

/** Something that the settings of one layer can turn on and off. */
export interface Switch {
  kind: ResourceKind;
  /** Its package, or whose folder it is in. */
  origin: string;
  /** A file, or `builtin:NAME`. */
  path: string;
  /** As much of the path as its origin leaves open. */
  label: string;
  isOn: boolean;
  set(isOn: boolean): Promise<void>;
}

/** A list with its word on one file replaced. */
function withMark(list: string[], dir: string, file: string, isOn: boolean): string[] {
  // Pi names a skill by its folder.
  const names = basename(file) === "SKILL.md" ? [file, dirname(file)] : [file];
  const others = list.filter((entry) => !/^[+-]/.test(entry) || !names.includes(resolve(dir, entry.slice(1))));
  return [...others, (isOn ? "+" : "-") + (relative(dir, file) || ".")];
}

function setInPackage(
  manager: Manager,
  { source, store }: Configured,
  kind: ResourceKind,
  file: string,
  isOn: boolean,
): Promise<void> {
  const marked = (entry: PackageEntry): PackageEntry => {
    const filters = typeof entry === "string" ? { source: entry } : entry;
    // An empty list means none, and must go on meaning that for the other files.
    const list = filters[kind]?.length === 0 && filters.autoload !== false ? ["!**"] : (filters[kind] ?? []);
    return { ...filters, [kind]: withMark(list, placeOf(source, store), file, isOn) };
  };
  return manager.edit("packages", (entries) => {
    const old = entries.findLast((entry) => isEntryOf(entry, manager.dirOf(), source.id));
    const text = source.kind === "local" ? relative(manager.dirOf(), source.path) : source.text;
    if (old === undefined) return [...entries, marked({ source: text, autoload: false })];
    return entries.map((entry) => (entry === old ? marked(entry) : entry));
  });
}

function builtinSwitches(manager: Manager): Switch[] {
  const { session } = manager;
  const written = session.use("settings").get("extensions") ?? [];
  return session.scope.list().flatMap(({ spec: { manifest } }): Switch | [] => {
    if (typeof manifest.data?.builtin !== "string") return [];
    const path = `builtin:${manifest.data.builtin}`;
    const isAbout = (entry: string): boolean => entry.replace(/^[+-]/, "") === path;
    const set = (isOn: boolean): Promise<void> =>
      manager.edit("extensions", (list) => [...list.filter((entry) => !isAbout(entry)), (isOn ? "+" : "-") + path]);
    return {
      kind: "extensions",
      origin: "built in",
      path,
      label: path,
      isOn: written.findLast(isAbout)?.[0] !== "-",
      set,
    };
  });
}

/** The files of packages, those in the layer's own places, and the built-ins that have a switch. */
export function switchesOf(manager: Manager): Switch[] {
  const packages = manager.packages();
  const files = KINDS.flatMap((kind) =>
    manager.session
      .use("resources")
      .roots(kind)
      .flatMap((root): Switch[] => {
        const owner = packages.find(({ source, store }) => root.package && isInside(placeOf(source, store), root.path));
        if (!owner && (root.package || root.source !== manager.layer)) return [];
        const dir = owner ? placeOf(owner.source, owner.store) : manager.dirOf();
        return (kind === "extensions" ? findPlugins(root.path) : listFiles(kind, root.path)).map((path) => ({
          kind,
          origin: root.package ?? root.source,
          path,
          label: relative(dir, path) || ".",
          isOn: root.admits(path),
          set: (isOn) =>
            owner
              ? setInPackage(manager, owner, kind, path, isOn)
              : manager.edit(kind, (list) => withMark(list, dir, path, isOn)),
        }));
      }),
  );
  // A `+path` entry is a place too, so a file may have been found twice.
  return [...new Map(files.map((each) => [each.path, each])).values(), ...builtinSwitches(manager)];
}
