import { Owner } from "../kernel/index.ts";
import type { Caller, CommandContext, Context, Pi, PluginSpec, Services } from "./api.ts";
import { createContext, RESOLVE } from "./getters.ts";
import type { Plugin } from "./plugin.ts";
import type { PluginScope } from "./scope.ts";
import type { Service } from "./services.ts";

/** Extensions recognise this error by its first ten words, which are Pi's. */
const STALE =
  "This extension ctx is stale after session replacement or reload. Use the pi and ctx of the new session instead.";

const ALWAYS_DECLARED = ["host", "scope"];

/** One run of a plugin's factory: the `pi` that it was given, and what it has used. */
export class Instance extends Owner implements Caller {
  readonly spec: PluginSpec;
  readonly isBuiltin: boolean;
  /** The services that it got hold of. It restarts when one of them does. */
  readonly used = new Set<string>();
  readonly #contexts = new WeakMap<PluginScope, { version: number; value: Context }>();

  constructor(readonly plugin: Plugin) {
    const { spec, scope } = plugin;
    const rank = plugin.builtinRank ?? spec.rank;
    super(spec.manifest.name, rank, !spec.isBundled, (error, during) => scope.report(plugin, error, during));
    this.spec = spec;
    this.isBuiltin = plugin.builtinRank !== undefined;
  }

  /** @param scope The session in which a host plugin's handler is being called. */
  context(scope: PluginScope = this.plugin.scope): Context {
    const { version } = scope.services;
    let cached = this.#contexts.get(scope);
    if (cached?.version !== version) {
      cached = { version, value: this.#buildContext(scope, false) };
      this.#contexts.set(scope, cached);
    }
    return cached.value;
  }

  commandContext(): CommandContext {
    return this.#buildContext(this.plugin.scope, true) as CommandContext;
  }

  #buildContext(scope: PluginScope, isCommand: boolean): Context {
    return createContext(scope.services.memberNames(isCommand), (name) => {
      this.#assertLive(scope);
      return scope.services.member(name, this);
    }) as Context; // the services that bring its members have typed them
  }

  createApi(): Pi {
    const { plugin } = this;
    const { scope } = plugin;
    const core = {
      on: (name: string, handler: () => unknown) => {
        if (typeof handler !== "function") throw new TypeError(`pi.on("${name}", handler) needs a function.`);
        return scope.bus.on(this, name, handler);
      },
      hook: scope.hook,
      defer: (cleanup: () => unknown) => this.defer(cleanup),
      provide: (name: keyof Services, value: unknown, extras = {}) => {
        if (!this.spec.isExtension && !this.spec.manifest.provides.includes(name))
          throw this.#undeclared(name, "provides");
        scope.services.add(this, name, value, extras);
      },
      use: (name: keyof Services) => this.#use(name)?.value,
      load: scope.load,
      keep: (key: string, create: () => unknown, dispose?: (value: never) => unknown) => {
        const value = plugin.kept.has(key) ? plugin.kept.get(key)?.value : create();
        plugin.kept.set(key, { value, dispose });
        return value;
      },
      [RESOLVE]: (verb: keyof Pi, service: string) => this.#use(service)?.verbs?.[verb]?.(this) ?? (() => {}),
    };
    // Extensions copy `pi` with `{ ...pi }`, so their verbs are own properties. Sharing a prototype is cheaper.
    const { verbs } = scope;
    const pi = this.spec.isExtension
      ? Object.create(Object.prototype, Object.getOwnPropertyDescriptors(verbs))
      : Object.create(verbs);
    return Object.assign(pi, core);
  }

  #use(name: string): Service | undefined {
    const { scope } = this.plugin;
    const { requires, optional, provides } = this.spec.manifest;
    this.#assertLive(scope);
    const isDeclared = [requires, optional, provides, ALWAYS_DECLARED].some((names) => names.includes(name));
    if (!isDeclared && !this.spec.isExtension) throw this.#undeclared(name, "requires");
    this.used.add(name);
    return scope.services.find(name);
  }

  /** A call that was running when its plugin reloaded may finish; nothing outlives its session. */
  #assertLive(scope: PluginScope): void {
    if (scope.isClosed || (!this.isActive && this.runningCalls === 0)) throw new Error(STALE);
  }

  #undeclared(service: string, list: string): Error {
    return new Error(
      `Plugin "${this.name}" has not declared "${service}". Add "${list}": ["${service}"] to its plugin.json.`,
    );
  }
}
