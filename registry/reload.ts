import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { messageOf, type Owner } from "../kernel/index.ts";
import type { PluginSpec } from "./api.ts";
import { blame } from "./blame.ts";
import { modulesOf } from "./describe.ts";
import { Graph } from "./linker/graph.ts";
import type { Plugin } from "./plugin.ts";
import type { PluginScope } from "./scope.ts";
import { linkFactory, start, stop, withDeadline } from "./start.ts";

/**
 * Gives a plugin new code, or switches it off when `next` is undefined, as one transaction: either the plugin and its
 * consumers all run the change, or they all run what they ran before.
 */
export async function swap(plugin: Plugin, next: PluginSpec | undefined): Promise<void> {
  const graph = new Graph(next ?? plugin.spec);
  if (!next) assertNotRequired(plugin);
  if (next && (plugin.state === "running" || plugin.scope.wants(next))) await evaluate(plugin, graph);
  const outdated = next && outdatedModules(plugin, next);
  const { scope } = outdated?.shared ?? plugin;

  const names = await scope.bus.hold(async () => {
    const importers = outdated ? [outdated.shared, ...consumersOf(outdated.shared, outdated.next)] : [];
    const affected = [...new Set([plugin, ...consumersOf(plugin, next), ...importers])];
    const running = affected.filter(({ state }) => state === "running").sort((a, b) => a.order - b.order);
    const before = affected.map((each) => ({ each, graph: each.graph, isDisabled: each.state === "disabled" }));
    const stopAll = async (): Promise<void> => {
      for (const each of affected.toSorted((a, b) => b.order - a.order)) await stop(each);
    };

    await announce(scope, affected, "session_shutdown");
    await stopAll();
    // Whoever imported a module that is changing holds the old exports, and is evaluated afresh.
    const served = new Set(affected.flatMap(({ spec }) => Object.keys(spec.manifest.modules ?? {})));
    for (const each of affected)
      if ([...each.graph.imported].some((name) => served.has(name))) each.graph = new Graph(each.spec);
    plugin.install(graph, !next);
    outdated?.shared.install(new Graph(outdated.next), false);
    const mark = scope.nextOrder();
    try {
      const starting = next && plugin.isWanted ? new Set([...running, plugin]) : running;
      for (const each of starting) if (each.state !== "disabled") await start(each);
    } catch (error) {
      await stopAll();
      for (const { each, graph, isDisabled } of before) each.install(graph, isDisabled);
      for (const each of running) await start(each).catch((again) => each.scope.report(each, again, "restart"));
      throw error;
    } finally {
      const started = [scope, ...scope.children].flatMap((each) => each.list()).filter(({ order }) => order > mark);
      await announce(scope, started, "session_start");
    }
    return [...new Set(affected.map(({ name }) => name))];
  });
  // A session that is still being set up has nothing to bring up to date.
  for (const each of [scope, ...scope.children])
    if (each.kind === "host" || each.hasBegun) await each.hook("plugins_changed", "notify")({ names });
}

/** Starts a new plugin among running ones, which may be waiting for its services or using those that it overrides. */
export async function join(plugin: Plugin): Promise<void> {
  const hasStartedAsDependency = plugin.state === "running";
  if (hasStartedAsDependency && consumersOf(plugin, plugin.spec).every(({ order }) => order > plugin.order)) return;
  await swap(plugin, plugin.spec).catch((error) => {
    if (plugin.state !== "running") Object.assign(plugin, { state: "failed", error: messageOf(error) });
    throw error;
  });
}

/** The host's copy of a session plugin's modules, if `next` has others. Each session swaps its own plugin, but only the first finds this. */
function outdatedModules({ scope, name }: Plugin, spec: PluginSpec): { shared: Plugin; next: PluginSpec } | undefined {
  const [shared, next] = [scope.parent?.shared.get(name), modulesOf(spec)];
  if (!shared || !next) return undefined;
  const isSame = shared.spec.dir === next.dir && isDeepStrictEqual(shared.spec.manifest, next.manifest);
  return isSame && !shared.isStale() ? undefined : { shared, next };
}

function assertNotRequired(plugin: Plugin): void {
  const { scope, spec } = plugin;
  const isLastOf = (service: string): boolean =>
    scope
      .list()
      .every(
        (other) => other === plugin || other.state === "disabled" || !other.spec.manifest.provides.includes(service),
      );
  for (const consumer of consumersOf(plugin, undefined)) {
    const service = consumer.spec.manifest.requires.find(
      (name) => spec.manifest.provides.includes(name) && isLastOf(name),
    );
    if (service && consumer.state === "running") {
      throw new Error(
        `"${plugin.name}" must stay: "${consumer.name}" needs the service "${service}". Switch that off first.`,
      );
    }
  }
}

/** Runs the new code's top level while the old version still serves, so that most faults cost no downtime. */
async function evaluate(plugin: Plugin, graph: Graph): Promise<void> {
  const { spec } = graph;
  const trial: Plugin = Object.create(plugin, { graph: { value: graph } });
  const link = async (): Promise<void> => {
    if (spec.manifest.main) await linkFactory(trial);
    for (const file of Object.values(spec.manifest.modules ?? {})) {
      await plugin.scope.linker.link(graph, resolve(spec.dir, file), []);
    }
  };
  await withDeadline(link(), trial).catch((error) => Promise.reject(blame(trial, error)));
}

/** The plugins, in its scope and those below, that hold something of `plugin` or could use its next version. */
function consumersOf(plugin: Plugin, next: PluginSpec | undefined): Plugin[] {
  const { scope } = plugin;
  const candidates = [scope, ...scope.children].flatMap((each) => [...each.plugins.values(), ...each.shared.values()]);
  const found = new Set([plugin]);
  for (const provider of found) {
    // An extension provides without a manifest.
    const offered = new Set([...provider.spec.manifest.provides, ...provider.scope.services.wonBy(provider.instance)]);
    if (provider === plugin && next) {
      for (const name of next.manifest.provides) offered.add(name);
      // Nobody holds a service that is not running, and an on-demand plugin does not start one by itself.
      if (!scope.wants(next))
        for (const name of offered) if (!name.startsWith("module:") && !scope.services.find(name)) offered.delete(name);
    }
    for (const candidate of candidates) {
      const canSee = candidate.scope === provider.scope || candidate.scope.parent === provider.scope;
      if (canSee && candidate.holds().some((name) => offered.has(name))) found.add(candidate);
    }
  }
  found.delete(plugin);
  return [...found];
}

async function announce(scope: PluginScope, plugins: Plugin[], hook: string): Promise<void> {
  const owners = new Set<Owner>(plugins.flatMap(({ instance }) => instance ?? []));
  for (const each of [scope, ...scope.children]) {
    if (each.hasBegun) await each.bus.notifyOnly(owners, hook, { reason: "reload" });
  }
}
