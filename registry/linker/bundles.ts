import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { dirname, join, sep } from "node:path";
import { Script } from "node:vm";
import type { Distribution } from "../distribution.ts";
import type { Manifest } from "../manifest.ts";
import { cacheName, readCacheFile, writeCacheFile } from "./cache-file.ts";

/** `dist/index.json`: all that a start needs to know of the build, so that it scans no folder. It is ASCII. */
export interface BuildIndex {
  version: string;
  /** The distribution to run when none is named. */
  distribution: string;
  distributions: Record<string, Distribution>;
  /** `dir` is relative to the package. */
  plugins: { dir: string; manifest: Manifest }[];
  /** The verbs of every built-in, also of those that this build leaves out. */
  verbs: NonNullable<Manifest["verbs"]>[];
  /** The built-ins that enforce settings, also those that this build leaves out. */
  enforcers: Pick<Manifest, "name" | "enforces">[];
  /** The pack that holds each unit. A unit is a bundled source file, by its path, or `npm:` and an import name. */
  units: Record<string, string>;
  /** The hash of each pack's content. */
  packs: Record<string, string>;
}

export interface Module {
  exports: Record<string, unknown>;
}

type Unit = (
  module: Module,
  exports: unknown,
  require: (id: string) => unknown,
  dirname: string,
  filename: string,
) => void;

/** How one unit asks for another. */
export const UNIT_PREFIX = "unit:";

/** `join`, for a path from the index. Those are normal already, and normalizing hundreds of them slows the start. */
export function pathIn(packageDir: string, path: string): string {
  return `${packageDir}${sep}${path.replaceAll("/", sep)}`;
}

/** The build's output. Units that start together share one file, a pack, and one V8 code cache. */
export class Bundles {
  readonly index: BuildIndex;
  readonly cacheDir: string;
  readonly nativeRequire: NodeJS.Require;
  readonly #packs = new Map<string, { units: Record<string, Unit>; saveCache(): void }>();
  readonly #shared = new Map<string, Module>();

  /** @param nativeImport `import()`, which code compiled through `node:vm` cannot call itself. */
  constructor(
    readonly packageDir: string,
    readonly nativeImport: (url: string) => Promise<Record<string, unknown>>,
  ) {
    const { PI_CACHE_DIR, XDG_CACHE_HOME } = process.env;
    this.cacheDir = PI_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "pi-microkernel");
    this.index = JSON.parse(readFileSync(join(packageDir, "dist", "index.json"), "latin1"));
    this.nativeRequire = createRequire(join(packageDir, "package.json"));
  }

  /** Runs a unit afresh, into `module`. */
  evaluate(id: string, module: Module, require: (id: string) => unknown): void {
    const unit = this.#open(this.index.units[id] ?? id).units[id];
    if (!unit) throw new Error(`The build has no "${id}". Reinstall the package.`);
    const path = pathIn(this.packageDir, id);
    unit(module, module.exports, require, dirname(path), path);
  }

  /** The one copy of a unit that imports no plugin: a library, or the registry. */
  shared(id: string): Record<string, unknown> {
    let module = this.#shared.get(id);
    if (!module) {
      module = { exports: {} };
      this.evaluate(id, module, (name) =>
        name.startsWith(UNIT_PREFIX) ? this.shared(name.slice(UNIT_PREFIX.length)) : this.nativeRequire(name),
      );
      this.#shared.set(id, module);
    }
    return module.exports;
  }

  /** Writes the code caches that lack something. Called at exit, when the functions in use have been compiled. */
  saveCaches(): void {
    for (const pack of this.#packs.values()) pack.saveCache();
  }

  #open(name: string): { units: Record<string, Unit> } {
    const open = this.#packs.get(name);
    if (open) return open;
    const filename = join(this.packageDir, "dist", "packs", `${name}.cjs`);
    // V8 checks only the source's length, so the content and the engine go into the key.
    const engine = `${process.version} ${process.arch} ${process.execArgv} ${process.env.NODE_OPTIONS}`;
    const key = `${this.index.packs[name]} ${engine}`;
    const path = join(this.cacheDir, "code", `${name}-${cacheName(this.packageDir + engine)}`);
    const stored = readCacheFile<{ key: string; seen: string[] }>(path);
    const cachedData = stored?.header.key === key ? stored.body : undefined;
    const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData });
    const seen = cachedData && !script.cachedDataRejected ? (stored?.header.seen ?? []) : [];
    const pack = {
      units: script.runInThisContext(),
      // A run beside new packs was a new kind of run, and has compiled functions that the cache lacks.
      saveCache: (): void => {
        const unseen = [...this.#packs.keys()].filter((other) => !seen.includes(other));
        if (unseen.length > 0) writeCacheFile(path, { key, seen: [...seen, ...unseen] }, script.createCachedData());
      },
    };
    this.#packs.set(name, pack);
    return pack;
  }
}
