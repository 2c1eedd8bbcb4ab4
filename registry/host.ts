import { resolve } from "node:path";
import * as kernel from "../kernel/index.ts";
import type { Host, PluginSpec, Scope, ScopeOptions } from "./api.ts";
import * as api from "./api.ts";
import { type Locate, resolveDistribution } from "./distribution.ts";
import { declareVerbs } from "./getters.ts";
import type { Bundles } from "./linker/bundles.ts";
import { Graph } from "./linker/graph.ts";
import { type FindModule, Linker } from "./linker/linker.ts";
import { precompile } from "./linker/precompiled.ts";
import { Transformer } from "./linker/transform.ts";
import { PluginScope } from "./scope.ts";

export interface HostOptions {
  argv?: readonly string[];
  env?: Host["env"];
  cwd?: string;
  /** The name of a shipped distribution, or a file. */
  distribution?: string;
  /** In place of the service `plugin-source`. */
  locate?: Locate;
  /** Links the built-ins from their TypeScript instead of their bundles. */
  isFromSource?: boolean;
}

/** Starts a distribution's host plugins. `host.scope.close()` ends everything. */
export async function startHost(bundles: Bundles, options: HostOptions = {}): Promise<Host> {
  const { argv = [], env = process.env, cwd = process.cwd() } = options;
  // No plugin of a distribution runs before its list is known, so one of the shipped distribution is asked.
  const locate: Locate = async (entry, file) => {
    const helper = await startHost(bundles, { argv, env, cwd });
    try {
      if (!helper.scope.canLoad("plugin-source"))
        throw new Error(`${file}: no plugin of this program can fetch "${entry}".`);
      return await (await helper.scope.load("plugin-source"))(entry, file);
    } finally {
      await helper.scope.close();
    }
  };
  const chosen = options.distribution ?? bundles.index.distribution;
  const distribution = await resolveDistribution(chosen, cwd, bundles, options.locate ?? locate);
  const specs = options.isFromSource
    ? distribution.specs.map((spec) => ({ ...spec, isBundled: false }))
    : distribution.specs;

  const findModule: FindModule = (name, importer) => {
    const service = `module:${name}`;
    const graph = scope.providerOf(service)?.graph;
    const file = graph?.spec.manifest.modules?.[name];
    if (!graph || !file) return undefined;
    const { requires = [], optional = [], provides = [] } = importer?.manifest ?? {};
    // Only an extension gets modules unasked. For any other plugin the name is an ordinary package's.
    if (importer && !importer.isExtension && ![requires, optional, provides].some((names) => names.includes(service)))
      return undefined;
    return { graph, file: resolve(graph.spec.dir, file) };
  };
  const provided = new Map<string, object>([
    ["pi-microkernel/kernel", kernel],
    ["pi-microkernel/plugin", api],
  ]);
  const linker = new Linker(bundles, provided, findModule);

  const addAll = async (target: PluginScope, list: PluginSpec[]): Promise<Scope> => {
    const failures = await target.add(list.filter(({ manifest }) => manifest.scope === target.kind));
    if (failures.length === 0) return target;
    await target.close();
    throw new AggregateError(failures, failures.map(kernel.messageOf).join("\n"));
  };
  const openScope = ({ services, family, modulesFrom, isOnDemand, specs: own }: ScopeOptions): Promise<Scope> => {
    const child = new PluginScope(linker, services, scope, family, isOnDemand);
    for (const { spec, graph, state } of (modulesFrom as PluginScope | undefined)?.plugins.values() ?? []) {
      if (state !== "failed") child.inherited.set(spec.path, graph);
    }
    return addAll(child, own ?? specs);
  };

  const scope: PluginScope = new PluginScope(linker, {});
  const { packageDir, cacheDir, index } = bundles;
  const { name, settings } = distribution;
  const distributionPath = Object.hasOwn(index.distributions, chosen) ? chosen : resolve(cwd, chosen);
  const host: Host = {
    argv,
    env,
    cwd,
    name,
    version: index.version,
    packageDir,
    cacheDir,
    settings,
    scope,
    openScope,
    startAnother: (changes) => startHost(bundles, { ...options, argv: [], distribution: distributionPath, ...changes }),
    precompile: (packageDir, file) => precompile(new Transformer(bundles), packageDir, file),
    importFile: async (path) => linker.link(new Graph(scope.describe(path, "cli", 0)), path, []),
    specs,
    enforcers: index.enforcers,
  };
  scope.services.seeds.host = host;
  provided.set("pi-microkernel/host", { host });
  // Also the verbs of built-ins that the distribution leaves out: calling one must do nothing, not throw.
  for (const verbs of index.verbs) declareVerbs(scope.verbs, verbs);
  for (const spec of specs) scope.share(spec);
  await addAll(scope, specs);
  return host;
}
