import { realpathSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { MaybePromise } from "../../kernel/index.ts";
import type { PluginSpec } from "../api.ts";
import { parseJson } from "../input/json-file.ts";
import { type Bundles, type Module, UNIT_PREFIX } from "./bundles.ts";
import type { Graph } from "./graph.ts";
import { Installed } from "./installed.ts";
import { isPath, notFound, resolvePackage, resolvePath } from "./resolve.ts";
import { Transformer } from "./transform.ts";

type Exports = Module["exports"];

/** Finds the file behind a bare name that a plugin serves, and the graph that it belongs in. */
export type FindModule = (name: string, importer?: PluginSpec) => { graph: Graph; file: string } | undefined;

/** Evaluates plugins, from bundles or from source, and resolves what they import. */
export class Linker {
  readonly #transformer: Transformer;
  readonly #installed: Installed;

  /** @param provided Modules that the registry itself serves, by name. */
  constructor(
    readonly bundles: Bundles,
    readonly provided: Map<string, object>,
    readonly findModule: FindModule,
  ) {
    this.#transformer = new Transformer(bundles);
    this.#installed = new Installed(bundles);
  }

  /** The exports of one of a plugin's files. A promise only when `chain`, the files that wait for it, is given. */
  link(graph: Graph, file: string, chain?: readonly string[]): MaybePromise<Exports> {
    if (!graph.spec.isBundled) return this.#linkSource(graph, realpathSync.native(file), chain);
    return this.#linkUnit(graph, file.slice(this.bundles.packageDir.length).replaceAll(sep, "/").replace(/^\//, ""));
  }

  /** A module that a bundled plugin serves, for a program that is no plugin. */
  linkModule(name: string): Exports {
    const found = this.findModule(name);
    if (!found) throw new Error(`This distribution has no plugin that serves "${name}".`);
    return this.link(found.graph, found.file) as Exports; // without a chain it is no promise
  }

  #linkUnit(graph: Graph, id: string): Exports {
    if (id.startsWith("npm:")) return this.bundles.shared(id);
    const known = graph.modules.get(id);
    if (known) return known.exports;
    const module = { exports: {} };
    this.bundles.evaluate(id, module, (name) => {
      if (name.startsWith(UNIT_PREFIX)) return this.#linkUnit(graph, name.slice(UNIT_PREFIX.length));
      const served = this.#served(graph, name);
      if (!served && graph.spec.manifest.optional.includes(`module:${name}`))
        throw notFound(`This needs the module "${name}". Add the plugin that serves it to the distribution.`);
      return served ?? this.bundles.nativeRequire(name);
    });
    graph.modules.set(id, module);
    return module.exports;
  }

  #linkSource(graph: Graph, file: string, chain?: readonly string[]): MaybePromise<Exports> {
    const known = graph.modules.get(file);
    // A file that is itself waiting for this import is part of a cycle, and gives what it has so far.
    if (known)
      return known.ready && chain && !chain.includes(file) ? known.ready.then(() => known.exports) : known.exports;
    const module: Module & { ready?: Promise<unknown> } = { exports: {} };
    const source = graph.read(file);
    if (file.endsWith(".json")) {
      module.exports = parseJson(new TextDecoder().decode(source), file) as Exports;
      graph.modules.set(file, module);
      return module.exports;
    }
    const { evaluate, saveCache } = this.#transformer.compile(file, source, chain !== undefined);
    const require = Object.assign((id: string) => this.#import(graph, id, file), createRequire(file));
    const inner = [...(chain ?? []), file];
    const importAsync = async (id: string) => this.#import(graph, id, file, inner);
    const resolveUrl = (id: string) =>
      pathToFileURL(isPath(id) ? resolvePath(id, file) : (resolvePackage(id, file, "import") ?? require.resolve(id)))
        .href;
    const forget = (error: unknown): never => {
      graph.modules.delete(file);
      throw error;
    };
    graph.modules.set(file, module);
    try {
      const running = evaluate.call(
        module.exports,
        module.exports,
        require,
        module,
        file,
        dirname(file),
        importAsync,
        resolveUrl,
      );
      if (!chain) {
        saveCache();
        return module.exports;
      }
      module.ready = (running as Promise<void>).finally(saveCache).catch(forget);
      return module.ready.then(() => module.exports);
    } catch (error) {
      return forget(error);
    }
  }

  #import(graph: Graph, id: string, from: string, chain?: readonly string[]): MaybePromise<unknown> {
    if (isBuiltin(id)) return this.bundles.nativeRequire(id);
    if (isPath(id)) {
      const file = graph.resolve(`${dirname(from)}\0${id}`, () => resolvePath(id, from));
      return file.endsWith(".node") ? this.bundles.nativeRequire(file) : this.#linkSource(graph, file, chain);
    }
    const served = this.#served(graph, id, chain);
    if (served) return served;
    const isBundled = `npm:${id}` in this.bundles.index.units;
    const condition = chain ? "import" : "require";
    const own =
      isBundled && graph.spec.source === "builtin"
        ? undefined
        : graph.resolve(`${dirname(from)}\0${id}\0${condition}`, () => resolvePackage(id, from, condition));
    // A built-in that was copied out still finds the libraries that ship with the package.
    if (!own && isBundled) return this.bundles.shared(`npm:${id}`);
    const file = own ?? resolvePackage(id, `${this.bundles.packageDir}${sep}`, condition);
    if (!file && this.findModule(id))
      throw notFound(`To import "${id}", add "module:${id}" to "requires" in plugin.json.`);
    if (!file) throw notFound(`Cannot find the package "${id}". Run "npm install" for it in ${graph.spec.dir}.`);
    const link = () => this.#linkSource(graph, file, chain);
    const isServed = (name: string): boolean => this.provided.has(name) || !!this.findModule(name, graph.spec);
    return graph.modules.has(file) ? link() : this.#installed.import(file, chain !== undefined, isServed, link);
  }

  #served(graph: Graph, name: string, chain?: readonly string[]): MaybePromise<object> | undefined {
    const found = this.findModule(name, graph.spec);
    if (!found) return this.provided.get(name);
    graph.imported.add(name);
    return this.link(found.graph, found.file, chain);
  }
}
