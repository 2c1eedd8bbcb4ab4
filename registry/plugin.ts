import type { PluginSpec, PluginStatus } from "./api.ts";
import type { Instance } from "./instance.ts";
import type { Graph } from "./linker/graph.ts";
import type { PluginScope } from "./scope.ts";

/** A plugin's place in a scope. It lasts across reloads, while its graph and its instance are replaced. */
export class Plugin implements PluginStatus {
  state: PluginStatus["state"] = "idle";
  error?: string;
  startMs?: number;
  instance?: Instance;
  started?: Promise<void>;
  /** When it finished starting, among all plugins. Stopping goes the other way. */
  order = 0;
  readonly kept = new Map<string, { value: unknown; dispose?: (value: never) => unknown }>();
  /** The plugins of the same name that it has replaced, the latest last. */
  readonly replaced: PluginSpec[] = [];

  /** The rank of the built-in whose place this is. Whatever replaces it runs at that rank, so that no order changes. */
  readonly builtinRank?: number;

  constructor(
    readonly scope: PluginScope,
    public graph: Graph,
  ) {
    if (graph.spec.source === "builtin") this.builtinRank = graph.spec.rank;
  }

  get spec(): PluginSpec {
    return this.graph.spec;
  }

  get name(): string {
    return this.spec.manifest.name;
  }

  /** The host's copy of its modules, if it is a session plugin that serves some. */
  get shared(): Plugin | undefined {
    const shared = this.scope.parent?.shared.get(this.name);
    return shared?.spec.dir === this.spec.dir ? shared : undefined;
  }

  get files(): string[] {
    return this.spec.isBundled ? [] : [...new Set([...this.graph.modules.keys(), ...(this.shared?.files ?? [])])];
  }

  isStale(): boolean {
    return this.graph.isStale() || (this.state !== "disabled" && this.shared?.isStale() === true);
  }

  /** Whether it starts with its scope, rather than when someone loads it. */
  get isWanted(): boolean {
    return this.state !== "disabled" && this.scope.wants(this.spec);
  }

  /** The services that it has hold of, or has asked for by name. */
  holds(): string[] {
    const imported = [...this.graph.imported].map((name) => `module:${name}`);
    if (this.state !== "running") return imported;
    const { requires, optional } = this.spec.manifest;
    return [...imported, ...requires, ...optional, ...(this.instance?.used ?? [])];
  }

  /** Sets the code that the next start runs. */
  install(graph: Graph, isDisabled: boolean): void {
    this.graph = graph;
    this.state = isDisabled ? "disabled" : "idle";
    this.scope.reindex();
  }

  /** Lets go of what it kept, for good. */
  async dispose(): Promise<void> {
    for (const { value, dispose } of [...this.kept.values()].reverse()) {
      try {
        await dispose?.(value as never);
      } catch (error) {
        this.scope.report(this, error, "unload");
      }
    }
    this.kept.clear();
  }
}
