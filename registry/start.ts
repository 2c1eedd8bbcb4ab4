import { isThenable } from "../kernel/index.ts";
import type { Pi } from "./api.ts";
import { blame, PluginError } from "./blame.ts";
import { Instance } from "./instance.ts";
import type { Plugin } from "./plugin.ts";

const SLOW_START_MS = 3000;
const DEFAULT_START_LIMIT_MS = 60_000;

/** Starts a plugin after those it depends on, once. `chain` holds the plugins that are waiting for it. */
export function start(plugin: Plugin, chain: Plugin[] = []): Promise<void> {
  if (chain.includes(plugin)) {
    const cycle = [...chain.slice(chain.indexOf(plugin)), plugin].map(({ name }) => name).join(" → ");
    const message = `These plugins need each other: ${cycle}. Use a hook or pi.load() for one of the links.`;
    return Promise.reject(new PluginError(message));
  }
  plugin.started ??= launch(plugin, chain).catch(async (cause) => {
    await plugin.instance?.unload();
    const error = blame(plugin, cause);
    Object.assign(plugin, { instance: undefined, started: undefined, state: "failed", error: error.message });
    throw error;
  });
  return plugin.started;
}

/** Undoes `start`, except for what the plugin keeps. */
export async function stop(plugin: Plugin): Promise<void> {
  await plugin.instance?.unload();
  Object.assign(plugin, { instance: undefined, started: undefined, error: undefined });
  if (plugin.state !== "disabled") plugin.state = "idle";
}

async function launch(plugin: Plugin, chain: Plugin[]): Promise<void> {
  const { scope, spec } = plugin;
  plugin.state = "starting";
  checkNode(plugin);
  for (const service of spec.manifest.requires) {
    const provider = scope.providerOf(service);
    if (provider && provider.state !== "running") await start(provider, [...chain, plugin]);
    else if (!provider && !scope.services.find(service)) throw missing(plugin, service, chain);
  }
  for (const service of spec.manifest.optional) {
    const provider = scope.providerOf(service);
    if (!provider?.isWanted || provider.state === "running" || provider.state === "failed") continue;
    await start(provider, [...chain, plugin]);
  }

  const startedAt = process.uptime();
  if (spec.manifest.main) {
    const instance = new Instance(plugin);
    plugin.instance = instance;
    const run = (factory: (pi: Pi) => unknown): unknown => instance.run(() => factory(instance.createApi()));
    const linked = instance.run(() => linkFactory(plugin));
    const pending = isThenable(linked) ? linked.then(run) : run(linked);
    if (isThenable(pending)) await withDeadline(pending, plugin);
    const unmet = spec.manifest.provides.find(
      (name) => !name.startsWith("module:") && !scope.services.isOfferedBy(name, instance),
    );
    if (unmet) throw new Error(`its plugin.json promises "${unmet}", but it did not call pi.provide("${unmet}", …).`);
  }
  Object.assign(plugin, {
    state: "running",
    error: undefined,
    order: scope.nextOrder(),
    startMs: (process.uptime() - startedAt) * 1000,
  });
}

/** Evaluates the plugin's code, unless its graph already has, and gives its factory. */
export function linkFactory({ spec, graph, scope }: Plugin): ((pi: Pi) => unknown) | Promise<(pi: Pi) => unknown> {
  if (spec.factory) return spec.factory;
  graph.gate = (file, bytes) => scope.get("source-gate")?.(file, bytes, spec);
  const pick = (exports: Record<string, unknown>): ((pi: Pi) => unknown) => {
    const factory = exports.default ?? exports;
    if (typeof factory !== "function") throw new Error(`${spec.path} must export a function as its default.`);
    return factory as (pi: Pi) => unknown;
  };
  const exports = scope.linker.link(graph, spec.path, []);
  return exports instanceof Promise ? exports.then(pick) : pick(exports);
}

/** Says who is holding up the start, and gives up in the end. */
export async function withDeadline(work: PromiseLike<unknown>, { name, scope }: Plugin): Promise<void> {
  const limitMs = Number(scope.get("host")?.env.PI_PLUGIN_START_TIMEOUT_MS) || DEFAULT_START_LIMIT_MS;
  const timers = [
    setTimeout(() => scope.warn(`Still waiting for "${name}" to start. Ctrl+C gives up.`), SLOW_START_MS),
  ];
  const deadline = new Promise((_, reject) => {
    const message = `it did not finish starting in ${limitMs / 1000} s. Move slow work into a session_start handler.`;
    timers.push(setTimeout(() => reject(new Error(message)), limitMs));
  });
  await Promise.race([work, deadline]).finally(() => timers.forEach(clearTimeout));
}

function checkNode({ name, spec }: Plugin): void {
  const needed = spec.manifest.node;
  if (!needed) return;
  const weigh = (version: string): number =>
    version.split(".").reduce((sum, part, i) => sum + Number(part) / 1000 ** i, 0);
  if (weigh(process.versions.node) >= weigh(needed)) return;
  throw new PluginError(
    `Plugin "${name}" needs Node ${needed} or later, and this is Node ${process.versions.node}. Upgrade Node to use it.`,
  );
}

function missing({ name, spec }: Plugin, service: string, chain: Plugin[]): PluginError {
  const path = chain.length > 0 ? ` (${[...chain.map((link) => link.name), name, service].join(" → ")})` : "";
  const where = spec.manifest.scope === "host" ? "no enabled host plugin" : "no enabled plugin";
  return new PluginError(
    `Plugin "${name}" needs the service "${service}", which ${where} provides${path}. Enable a plugin that provides it, or remove "${name}" too.`,
  );
}
