import { existsSync, lstatSync } from "node:fs";
import { findProblems, isRecord, readJsonFile, type SettingSpec, suggest } from "pi-microkernel/plugin";

type Tree = Record<string, unknown>;

/** Keys of Pi's that mean nothing here, so that none is taken for a slip. */
const UNUSED_PI_KEYS = [
  "$schema",
  "lastChangelogVersion",
  "collapseChangelog",
  "enableAnalytics",
  "transport",
  "warnings",
  "notices",
];

/** A key with more dots than this is no path to a setting. */
const MAX_KEY_PARTS = 20;
const MAX_TYPED_KEYS = 1000;

function isDeadLink(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() === true && !existsSync(path);
  } catch {
    return false; // its folder is a file
  }
}

export function readSettingsFile(path: string): Tree {
  const written = readJsonFile(path);
  // Settings that have moved away must not give way to the defaults, which may allow more.
  if (written === undefined && isDeadLink(path))
    throw new Error(`${path} is a link to a file that does not exist. Restore that file, or remove the link.`);
  const tree = written ?? {};
  if (!isRecord(tree)) throw new Error(`${path} must hold an object, such as { "defaultModel": "…" }.`);
  return tree;
}

const spellings = new WeakMap<Tree, Map<string, string>>();

/** An object's keys by their lower case. One that is added later is found only as it is spelt. */
function spellingsIn(tree: Tree): Map<string, string> {
  const known = spellings.get(tree) ?? new Map(Object.keys(tree).map((name) => [name.toLowerCase(), name]));
  spellings.set(tree, known);
  return known;
}

/** The value at a dotted key, in any letter case. Null counts as unset. */
export function valueAt(tree: Tree, key: string): unknown {
  let value: unknown = tree;
  for (const part of key.split(".")) {
    value = isRecord(value) ? value[spellingsIn(value).get(part.toLowerCase()) ?? part] : undefined;
  }
  return value ?? tree[key] ?? undefined;
}

/** Why a value does not fit its setting, if it does not. */
export function problemWith(key: string, value: unknown, spec: SettingSpec): string | undefined {
  const problems = findProblems(spec, value);
  return problems.length > 0 ? `"${key}" is invalid (${problems.join("; ")})` : undefined;
}

export interface Slip {
  text: string;
  /** Ignoring it would switch a guard off. */
  isCritical: boolean;
}

/** The keys that are unknown but close to a known one or among critical ones, and the groups that are not objects. */
export function findSlips(tree: Tree, specs: Record<string, SettingSpec>, prefix = ""): Slip[] {
  const groups = new Map<string, string[]>();
  function under(start: string): string[] {
    const group = groups.get(start) ?? Object.keys(specs).filter((key) => key.startsWith(start));
    groups.set(start, group);
    return group;
  }
  const isGuard = (start: string): boolean => under(start).every((key) => specs[key]?.critical);
  const names = [...new Set(under(prefix).map((key) => key.slice(prefix.length).split(".")[0] ?? ""))];
  const isInGuard = prefix !== "" && isGuard(prefix);

  /** Whether the value would do for a critical setting of that name, and so is hardly an extension's own. */
  function isMeantFor(key: string, value: unknown): boolean {
    const spec = specs[key];
    if (spec) return spec.critical === true && !problemWith(key, value, spec);
    return under(`${key}.`).some((each) => specs[each]?.critical && valueAt({ [key]: value }, each) !== undefined);
  }

  const byLowerCase = new Map(names.map((name) => [name.toLowerCase(), name]));
  const written = Object.keys(tree);
  // Each key is measured against each name, so in a file that no person typed only the critical ones are looked for.
  const critical = Object.keys(specs).filter((key) => specs[key]?.critical);
  const isHuge = written.length > MAX_TYPED_KEYS;
  const keys = isHuge ? critical : Object.keys(specs);
  const near = isHuge ? names.filter((name) => critical.some((key) => key.startsWith(prefix + name))) : names;

  return written.flatMap((typed): Slip | Slip[] => {
    const value = tree[typed];
    const key = prefix + typed;
    if (UNUSED_PI_KEYS.includes(typed) || value === null || Object.hasOwn(specs, key)) return [];
    const name = byLowerCase.get(typed.toLowerCase());
    if (name && specs[prefix + name]) return [];
    if (name && isRecord(value)) return findSlips(value, specs, `${prefix}${name}.`);
    if (name) return { text: `"${key}" must be an object.`, isCritical: isGuard(`${prefix}${name}.`) };
    const hint = suggest(typed, prefix === "" && typed.includes(".") ? keys : near);
    const meant = /"(.*)"/.exec(hint)?.[1];
    if (meant)
      return { text: `"${key}" is not a setting.${hint}`, isCritical: isInGuard || isMeantFor(prefix + meant, value) };
    if (!isInGuard) return [];
    return {
      text: `"${key}" is not a setting. Those beside it are ${names.join(", ")}.`,
      isCritical: Array.isArray(value),
    };
  });
}

/** Objects merge key by key; anything else is replaced. */
export function merge(weaker: unknown, stronger: unknown): unknown {
  if (!isRecord(weaker) || !isRecord(stronger)) return stronger;
  return {
    ...weaker,
    ...Object.fromEntries(Object.entries(stronger).map(([key, value]) => [key, merge(weaker[key], value)])),
  };
}

/** All layers as one tree, with dotted keys written out as groups. It is built in place, so each key is handled once. */
export function mergeLayers(trees: Tree[]): Tree {
  function put(into: Tree, key: string, value: unknown): void {
    if (!isRecord(value)) into[key] = value;
    else {
      const group = groupIn(into, key);
      for (const name of Object.keys(value)) put(group, name, value[name]);
    }
  }
  function groupIn(tree: Tree, key: string): Tree {
    // With no prototype, "__proto__" is a key like any other.
    if (!isRecord(tree[key])) tree[key] = Object.create(null);
    return tree[key] as Tree;
  }
  const merged: Tree = Object.create(null);
  for (const tree of trees) {
    for (const key of Object.keys(tree)) {
      const path = key.split(".");
      const parts = path.length > MAX_KEY_PARTS ? [key] : path;
      put(parts.slice(0, -1).reduce(groupIn, merged), parts.at(-1) ?? key, tree[key]);
    }
  }
  return merged;
}

export function withValue(tree: unknown, [part = "", ...rest]: string[], value: unknown): Record<string, unknown> {
  const parent = isRecord(tree) ? tree : {};
  return { ...parent, [part]: rest.length > 0 ? withValue(parent[part], rest, value) : value };
}
