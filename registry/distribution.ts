import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import * as Type from "@sinclair/typebox";
import type { PluginSpec } from "./api.ts";
import { describePlugin, rankOf } from "./describe.ts";
import { readJsonFile } from "./input/json-file.ts";
import { matchesWildcard, suggest } from "./input/text.ts";
import { type BuildIndex, pathIn } from "./linker/bundles.ts";
import { isPath } from "./linker/resolve.ts";
import type { Manifest } from "./manifest.ts";

function distributionSchema() {
  const names = Type.Optional(Type.Array(Type.String()));
  const settings = Type.Optional(Type.Record(Type.String(), Type.Unknown()));
  const text = Type.Optional(Type.String());
  return Type.Object(
    {
      $schema: text,
      name: Type.String(),
      version: text,
      description: text,
      extends: text,
      add: names,
      remove: names,
      settings,
    },
    { additionalProperties: false },
  );
}

/** A plugin list, as its file has it. */
export type Distribution = Type.Static<ReturnType<typeof distributionSchema>>;

export interface ResolvedDistribution {
  name: string;
  /** In list order. */
  specs: PluginSpec[];
  settings: Record<string, unknown>;
  /** By name. They do not come back as someone's dependency. */
  removed: Map<string, PluginSpec>;
}

/** The paths of the plugins behind an entry of the form `SCHEME:…` in the distribution `file`. */
export type Locate = (entry: string, file: string) => Promise<string[]>;

/** What the installed package has. */
interface Shipped {
  packageDir: string;
  index: Pick<BuildIndex, "plugins" | "distributions">;
}

/** Reads a shipped distribution or a file, with all that it extends. Built-ins that its plugins require come along. */
export async function resolveDistribution(
  nameOrFile: string,
  cwd: string,
  shipped: Shipped,
  locate?: Locate,
): Promise<ResolvedDistribution> {
  const builtins = shipped.index.plugins.map(({ dir: folder, manifest }): PluginSpec => {
    const dir = pathIn(shipped.packageDir, folder);
    const path = manifest.main ? pathIn(dir, manifest.main) : dir;
    return { manifest, source: "builtin", rank: 0, dir, path, isBundled: true };
  });
  const resolved = await read(nameOrFile, cwd, { shipped, builtins, locate, chain: [] });
  const { specs, removed } = resolved;
  const provided = new Set(specs.flatMap(({ manifest }) => manifest.provides));
  const unmet: [PluginSpec, string, PluginSpec][] = [];
  for (const spec of specs) {
    for (const service of spec.manifest.requires) {
      if (provided.has(service)) continue;
      const provides = ({ manifest }: PluginSpec): boolean => manifest.provides.includes(service);
      const provider = builtins.find((each) => provides(each) && !removed.has(each.manifest.name));
      const gone = !provider && [...removed.values()].find(provides);
      if (gone) unmet.push([spec, service, gone]);
      // What no plugin has at all, a scope may be given when it opens.
      if (!provider && !gone) provided.add(service);
      if (!provider) continue;
      specs.push(provider);
      for (const name of provider.manifest.provides) provided.add(name);
    }
  }
  if (unmet.length > 0) {
    const lines = unmet.map(([spec, service, { manifest }]) => {
      const chain = [...chainTo([spec], specs), manifest].map(({ name }) => name).join(" → ");
      return `  "${spec.manifest.name}" needs the service "${service}" (${chain})`;
    });
    throw new Error(
      `${nameOrFile} removes what is still required:\n${lines.join("\n")}\nKeep it, add a plugin that provides the same, or remove these too.`,
    );
  }
  for (const [position, spec] of specs.entries()) spec.rank = rankOf(spec.source, position);
  return resolved;
}

/** Extends a chain of plugins that require each other, until it starts with one that nothing requires. */
function chainTo(chain: PluginSpec[], specs: PluginSpec[]): Manifest[] {
  const user = specs.find(
    (spec) =>
      !chain.includes(spec) && spec.manifest.requires.some((name) => chain[0]?.manifest.provides.includes(name)),
  );
  return user ? chainTo([user, ...chain], specs) : chain.map(({ manifest }) => manifest);
}

async function read(
  nameOrFile: string,
  from: string,
  reading: { shipped: Shipped; builtins: PluginSpec[]; locate?: Locate; chain: string[] },
): Promise<ResolvedDistribution> {
  const { shipped, builtins, locate, chain } = reading;
  const { distributions } = shipped.index;
  const isShipped = Object.hasOwn(distributions, nameOrFile);
  const file = isShipped ? nameOrFile : resolve(from, nameOrFile);
  if (chain.includes(file)) throw new Error(`These distributions extend each other: ${[...chain, file].join(" → ")}.`);
  const written = isShipped ? distributions[file] : readJsonFile<Distribution>(file, distributionSchema());
  if (!written && existsSync(file)) throw new Error(`${file} is empty. Give it at least a "name".`);
  if (!written)
    throw new Error(
      `There is no distribution "${nameOrFile}". Name a file, or one of: ${Object.keys(distributions).join(", ")}.`,
    );

  const dir = isShipped ? shipped.packageDir : dirname(file);
  const base = written.extends ? await read(written.extends, dir, { ...reading, chain: [...chain, file] }) : undefined;
  const specs = new Map(base?.specs.map((spec) => [spec.manifest.name, spec]));
  const removed = new Map(base?.removed);
  const match = (pattern: string, among: PluginSpec[]): PluginSpec[] => {
    const found = among.filter(({ manifest }) => matchesWildcard(pattern, manifest.name));
    // A shipped list outlives the deletion of a plugin that it names.
    if (found.length > 0 || isShipped) return found;
    throw new Error(
      `${file}: no plugin is named "${pattern}".${suggest(
        pattern,
        among.map(({ manifest }) => manifest.name),
      )}`,
    );
  };
  const specsOf = async (entry: string): Promise<PluginSpec[]> => {
    if (isPath(entry)) return [describePlugin(resolve(dir, entry), "distribution", 0)];
    if (!locate || !entry.includes(":")) return match(entry, builtins);
    return (await locate(entry, file)).map((path) => ({ ...describePlugin(path, "distribution", 0), package: entry }));
  };
  for (const entry of written.add ?? []) {
    for (const spec of await specsOf(entry)) {
      specs.set(spec.manifest.name, spec);
      removed.delete(spec.manifest.name);
    }
  }
  const known = [...builtins, ...specs.values()];
  for (const spec of (written.remove ?? []).flatMap((pattern) => match(pattern, known))) {
    specs.delete(spec.manifest.name);
    removed.set(spec.manifest.name, spec);
  }
  return {
    name: written.name,
    specs: [...specs.values()],
    settings: { ...base?.settings, ...written.settings },
    removed,
  };
}
