import { Bus, messageOf } from "../kernel/index.ts";
import type { Hooks, Pi, PluginSpec, Scope, Services } from "./api.ts";
import { locate } from "./blame.ts";
import { describePlugin, modulesOf } from "./describe.ts";
import { declareVerbs } from "./getters.ts";
import { printable, suggest } from "./input/text.ts";
import type { Instance } from "./instance.ts";
import { Graph } from "./linker/graph.ts";
import type { Linker } from "./linker/linker.ts";
import { Plugin } from "./plugin.ts";
import { join, swap } from "./reload.ts";
import { ServiceTable } from "./services.ts";
import { start, stop } from "./start.ts";

/** How long a session's end waits for any one `session_shutdown` handler. */
const SHUTDOWN_LIMIT_MS = 10_000;

/** The plugins of the host or of one session, with their services. A session's overlay the host's. */
export class PluginScope implements Scope {
  readonly kind: Scope["kind"];
  readonly bus: Bus;
  readonly services: ServiceTable;
  readonly plugins = new Map<string, Plugin>();
  /** In the host: the modules of session plugins, by plugin. A module is one per process, whoever serves it. */
  readonly shared = new Map<string, Plugin>();
  readonly children = new Set<PluginScope>();
  /** The getters of the verbs that manifests have declared. */
  readonly verbs: object;
  /** Graphs of an earlier scope, for plugins that come from the same files. */
  inherited = new Map<string, Graph>();
  hasBegun = false;
  isClosed = false;
  #providers: Map<string, Plugin> | undefined;
  #listed: Plugin[] | undefined;
  #startCount = 0;

  /** @param seeds Services that no plugin provides. */
  constructor(
    readonly linker: Linker,
    seeds: Partial<Services>,
    readonly parent?: PluginScope,
    readonly wantedFamily?: string,
    readonly isOnDemand = false,
  ) {
    this.kind = parent ? "session" : "host";
    this.bus = new Bus((owner) => (owner as Instance).context(this), parent?.bus);
    this.verbs = parent?.verbs ?? {};
    this.services = new ServiceTable({ ...seeds, scope: this }, parent?.services);
    parent?.children.add(this);
  }

  // The bus is untyped; `Hooks` types it for plugins.
  hook = ((...args: Parameters<Bus["hook"]>) => this.bus.hook(...args)) as Pi["hook"];

  describe = describePlugin;

  get<Name extends keyof Services>(name: Name): Services[Name] | undefined {
    return this.services.find(name)?.value as Services[Name] | undefined;
  }

  load = async <Name extends keyof Services>(name: Name): Promise<Services[Name]> => {
    await this.bus.released();
    const provider = this.providerOf(name);
    if (provider && provider.state !== "running") await start(provider);
    const service = this.services.find(name);
    if (service) return service.value as Services[Name];
    const known = this.list().flatMap(({ spec }) => spec.manifest.provides);
    throw new Error(`No enabled plugin provides "${name}".${suggest(name, known)}`);
  };

  canLoad(name: string): boolean {
    return (this.services.find(name) ?? this.providerOf(name)) !== undefined;
  }

  /** The enabled plugin of the highest rank whose manifest promises a service. */
  providerOf(service: string): Plugin | undefined {
    this.#providers ??= new Map(
      ranked([...this.plugins.values(), ...this.shared.values()])
        .filter(({ state }) => state !== "disabled")
        .flatMap((plugin) => plugin.spec.manifest.provides.map((name) => [name, plugin] as const)),
    );
    return this.#providers.get(service) ?? this.parent?.providerOf(service);
  }

  /** Gives a session plugin's modules their place in the host, unless they have one. */
  share(spec: PluginSpec): void {
    const modules = !this.shared.has(spec.manifest.name) && modulesOf(spec);
    if (!modules) return;
    this.shared.set(spec.manifest.name, new Plugin(this, new Graph(modules)));
    this.reindex();
  }

  reindex(): void {
    this.#providers = undefined;
    this.#listed = undefined;
    for (const child of this.children) child.#listed = undefined;
  }

  nextOrder(): number {
    return this.parent?.nextOrder() ?? ++this.#startCount;
  }

  wants({ manifest }: PluginSpec): boolean {
    if (this.isOnDemand) return false;
    const prefix = this.wantedFamily && `${this.wantedFamily}:`;
    return manifest.start === "eager" || (!!prefix && manifest.provides.some((name) => name.startsWith(prefix)));
  }

  list(): Plugin[] {
    this.#listed ??= ranked([...(this.parent?.plugins.values() ?? []), ...this.plugins.values()]);
    return [...this.#listed];
  }

  family(prefix: string): Map<string, PluginSpec> {
    const members = new Map<string, PluginSpec>();
    const lead = `${prefix}:`;
    for (const { spec, state } of this.list()) {
      for (const name of spec.manifest.provides) {
        if (state !== "disabled" && name.startsWith(lead)) members.set(name.slice(lead.length), spec);
      }
    }
    return members;
  }

  hooks(): ReturnType<Scope["hooks"]> {
    const declared = [...(this.parent?.bus.declared.keys() ?? []), ...this.bus.declared.keys()];
    return { declared, taps: this.bus.taps().map(({ hook, owner }) => ({ hook, plugin: owner.name })) };
  }

  async add(specs: PluginSpec[]): Promise<Error[]> {
    const steps: (() => Promise<void>)[] = [];
    // All are made known before any starts, so that they may depend on each other in any order.
    for (const spec of specs) {
      const home = (spec.manifest.scope === "host" && this.parent) || this;
      const known = home.plugins.get(spec.manifest.name);
      declareVerbs(this.verbs, spec.manifest.verbs);
      this.parent?.share(spec);
      if (known) {
        if (known.spec.path !== spec.path && known.spec.rank < spec.rank) steps.push(() => home.#replace(known, spec));
        continue;
      }
      const plugin = new Plugin(home, this.inherited.get(spec.path) ?? new Graph(spec));
      home.plugins.set(plugin.name, plugin);
      home.reindex();
      if (this.hasBegun || (spec.source !== "builtin" && spec.manifest.provides.length > 0))
        steps.push(() => join(plugin));
      else if (plugin.isWanted) steps.push(() => start(plugin));
    }
    const failures = new Map<string, Error>();
    for (const step of steps) await step().catch((error) => failures.set(messageOf(error), error));
    return [...failures.values()];
  }

  async #replace(plugin: Plugin, spec: PluginSpec): Promise<void> {
    const previous = plugin.spec;
    await swap(plugin, spec);
    plugin.replaced.push(previous);
  }

  async reload(name: string, spec?: PluginSpec): Promise<void> {
    const plugin = this.#find(name);
    if (plugin.state === "disabled") return plugin.install(new Graph(spec ?? plugin.spec), true);
    declareVerbs(this.verbs, spec?.manifest.verbs);
    if (spec) this.parent?.share(spec);
    await swap(plugin, spec ?? plugin.spec);
  }

  async setEnabled(name: string, isEnabled: boolean): Promise<void> {
    const plugin = this.#find(name);
    if (isEnabled === (plugin.state === "disabled")) await swap(plugin, isEnabled ? plugin.spec : undefined);
  }

  async remove(name: string): Promise<void> {
    const plugin = this.#find(name);
    await swap(plugin, plugin.replaced.at(-1));
    if (plugin.replaced.pop()) return;
    if (plugin.shared && this.parent?.shared.delete(name)) this.parent.reindex();
    plugin.scope.plugins.delete(name);
    plugin.scope.reindex();
    await plugin.dispose();
  }

  warn(text: string, level: "warning" | "error" = "warning"): void {
    void Promise.resolve(this.hook("notice", "first")({ text, level })).then((isShown) => {
      if (!isShown) process.stderr.write(`${level === "error" ? "Error" : "Warning"}: ${printable(text)}\n`);
    });
  }

  /** Tells plugins and the user of a fault that no caller can handle. */
  report(plugin: Plugin, error: unknown, during: string): void {
    const { name, spec } = plugin;
    const message = `Plugin "${name}" failed in ${during}: ${locate(error, plugin)}`;
    // A fault in showing a fault must not go round again.
    if (during === "notice") return void process.stderr.write(`Error: ${printable(message)}\n`);
    if (during !== "plugin_error")
      void this.hook("plugin_error", "notify")({ plugin: name, path: spec.path, during, error, message });
    this.warn(message, "error");
  }

  async begin(event: Hooks["session_start"]["event"]): Promise<void> {
    this.hasBegun = true;
    await this.hook("session_start", "notify")(event);
  }

  async close(event: Hooks["session_shutdown"]["event"] = { reason: "quit" }): Promise<void> {
    for (const child of this.children) await child.close(event);
    if (this.hasBegun) {
      this.hasBegun = false;
      const limit = new AbortController();
      const timer = setTimeout(() => limit.abort(), SHUTDOWN_LIMIT_MS);
      await this.hook("session_shutdown", "notify")(event, limit.signal);
      clearTimeout(timer);
    }
    const plugins = [...this.plugins.values()].sort((a, b) => b.order - a.order);
    for (const plugin of plugins) if (plugin.instance) await stop(plugin);
    for (const plugin of plugins) if (plugin.kept.size > 0) await plugin.dispose();
    this.isClosed = true;
    this.inherited.clear();
    this.parent?.children.delete(this);
  }

  #find(name: string): Plugin {
    const plugin = this.plugins.get(name) ?? this.parent?.plugins.get(name);
    if (plugin) return plugin;
    const known = this.list().map((each) => each.name);
    throw new Error(`There is no plugin named "${name}".${suggest(name, known)}`);
  }
}

const ranked = (plugins: Plugin[]): Plugin[] => plugins.sort((a, b) => a.spec.rank - b.spec.rank);
