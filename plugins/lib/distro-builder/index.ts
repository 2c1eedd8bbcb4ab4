/** The one builder: `npm run build` gives it freshly bundled units, and `pi distro build` those of the installed package. */
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { PluginSpec } from "pi-microkernel/plugin";
import type { BuildIndex } from "../../../registry/linker/bundles.ts";
import { ascii, assignPacks, packSource, START_PACK, type Unit } from "./packs.ts";

/** All that a distribution can be made from. */
export interface Stock extends Pick<BuildIndex, "version" | "verbs" | "enforcers" | "plugins"> {
  units: Unit[];
}

export interface Order {
  specs: readonly PluginSpec[];
  /** The lists that the result ships. It runs `default`. */
  distributions: BuildIndex["distributions"];
  /** Libraries that its outside plugins import. */
  libraries?: string[];
}

/** An item of `dist/units.json`, which no start reads. It lets a build be taken apart again. */
type StoredUnit = Omit<Unit, "code"> & { span: [start: number, end: number] };

const REGISTRY = "registry/index.ts";

/** The units by which some plugins, and the registry, are entered. */
export function entriesOf(plugins: Stock["plugins"]): string[] {
  const files = plugins.flatMap(({ dir, manifest: { main, modules = {} } }) =>
    [...Object.values(modules), ...(main ? [main] : [])].map((file) => `${dir}/${file}`),
  );
  return [...new Set([REGISTRY, ...files])];
}

/** The pack that each plugin asks for. */
function rootsOf(plugins: Stock["plugins"]): Map<string, string> {
  const roots = new Map([[REGISTRY, START_PACK]]);
  for (const { dir, manifest } of plugins) {
    const pack = manifest.build?.pack;
    if (pack) for (const file of Object.values(manifest.modules ?? {})) roots.set(`${dir}/${file}`, pack);
    if (manifest.main)
      roots.set(`${dir}/${manifest.main}`, pack ?? (manifest.start === "eager" ? START_PACK : manifest.name));
  }
  return roots;
}

/** Writes into `dist` the built-ins among an order's plugins, with what they load, and gives what went in. */
export function assemble(dist: string, stock: Stock, { specs, distributions, libraries = [] }: Order): Stock {
  const names = specs.flatMap(({ source, manifest }) => (source === "builtin" ? manifest.name : []));
  const plugins = names.flatMap((name) => stock.plugins.filter(({ manifest }) => manifest.name === name));
  const loads = new Map(stock.units.map((unit) => [unit.id, unit.loads]));
  const reached = new Set([...entriesOf(plugins), ...libraries.map((name) => `npm:${name}`)]);
  for (const id of reached) for (const next of loads.get(id) ?? []) reached.add(next);
  const units = stock.units.filter(({ id }) => reached.has(id));

  const { version, verbs, enforcers } = stock;
  const packOf = assignPacks(units, rootsOf(plugins));
  const index: BuildIndex = {
    version,
    distribution: "default",
    distributions,
    plugins,
    verbs,
    enforcers,
    units: packOf,
    packs: {},
  };
  const stored: object[] = [];
  mkdirSync(join(dist, "packs"), { recursive: true });
  for (const pack of new Set(Object.values(packOf))) {
    const members = units.filter(({ id }) => packOf[id] === pack);
    const { source, spans } = packSource(members);
    index.packs[pack] = createHash("sha256").update(source).digest("hex").slice(0, 16);
    writeFileSync(join(dist, "packs", `${pack}.cjs`), source);
    stored.push(...members.map(({ code, ...unit }, at) => ({ ...unit, span: spans[at] })));
  }
  writeFileSync(join(dist, "units.json"), JSON.stringify(stored));
  writeFileSync(join(dist, "index.json"), ascii(JSON.stringify(index)));
  return { ...stock, plugins, units };
}

/** Takes apart what `assemble` wrote. */
export function readStock(dist: string): Stock {
  const read = (...path: string[]): string => readFileSync(join(dist, ...path), "utf8");
  const index: BuildIndex = JSON.parse(read("index.json"));
  const stored: StoredUnit[] = JSON.parse(read("units.json"));
  const packs = new Map(Object.keys(index.packs).map((name) => [name, read("packs", `${name}.cjs`)]));
  const units = stored.map(({ span, ...unit }) => ({
    ...unit,
    code: packs.get(index.units[unit.id] ?? "")?.slice(...span) ?? "",
  }));
  return { version: index.version, verbs: index.verbs, enforcers: index.enforcers, plugins: index.plugins, units };
}
