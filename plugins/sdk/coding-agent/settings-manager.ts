import { merge, valueAt, withValue } from "pi-core/settings-file";
import { resolveUserPath } from "pi-lib/paths";
import { host } from "pi-microkernel/host";
import type { ThinkingLevel } from "pi-microkernel/kernel";
import { isRecord, type Settings } from "pi-microkernel/plugin";
import { getAgentDir } from "pi-sdk/ai/scopes";
import type { SettingsLayer, SettingsStore } from "../../core/settings/types.ts";
import { LIST_NAMES, SETTING_NAMES } from "./setting-names.ts";
import { type Backing, inFiles, inStorage, SCOPES, type SettingsStorage, type Tree } from "./settings-backing.ts";
import { isTrustedByUser } from "./trust.ts";

type Names = typeof SETTING_NAMES;
type ValueOf<Key> = Key extends keyof Settings ? Settings[Key] : unknown;
type Accessors = { [Name in keyof Names as `get${Name}`]: () => ValueOf<Names[Name]> } & {
  [Name in keyof Names as `set${Name}`]: (value: ValueOf<Names[Name]>) => void;
} & { [Name in (typeof LIST_NAMES)[number] as `setProject${Name}`]: (value: ValueOf<Names[Name]>) => void };

export interface SettingsManagerCreateOptions {
  /** Whether the project's `.pi/` takes effect. By default, if the user has trusted the project. */
  projectTrusted?: boolean;
}

export interface SettingsManager extends Accessors {}

/** The user's and a project's settings, from their files or in memory. A change holds at once, and is saved soon. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the static block defines the accessors
export class SettingsManager {
  /** What the program said of the project, if anything. */
  projectTrusted: boolean | undefined;
  /** Values that beat both files, and are never saved. */
  overrides: Tree = {};
  /** Called after each change. */
  readonly listeners = new Set<() => void>();
  readonly #trees: Record<SettingsLayer, Tree> = { user: {}, project: {} };
  readonly #unreadable = new Map<SettingsLayer, Error>();
  readonly #errors: { scope: "global" | "project"; error: Error }[] = [];
  readonly #place: { cwd: string; agentDir: string } | undefined;
  readonly #backing: Backing | undefined;
  #saving: Promise<unknown> = Promise.resolve();

  static {
    const define = (name: string, value: (this: SettingsManager, value: unknown) => unknown): unknown =>
      Object.defineProperty(SettingsManager.prototype, name, { value, writable: true, configurable: true });
    for (const [name, key] of Object.entries(SETTING_NAMES)) {
      const isList = LIST_NAMES.some((each) => each === name);
      define(`get${name}`, function () {
        return this.get(key) ?? (isList ? [] : undefined);
      });
      define(`set${name}`, function (value) {
        this.set(key, value);
      });
      if (!isList) continue;
      define(`setProject${name}`, function (value) {
        this.set(key, value, "project");
      });
    }
  }

  static create(cwd = host.cwd, agentDir = getAgentDir(), options: SettingsManagerCreateOptions = {}): SettingsManager {
    const place = { cwd: resolveUserPath(host.cwd, cwd), agentDir: resolveUserPath(host.cwd, agentDir) };
    return new SettingsManager(options, inFiles(place), place);
  }

  static fromStorage(storage: SettingsStorage, options: SettingsManagerCreateOptions = {}): SettingsManager {
    return new SettingsManager(options, inStorage(storage));
  }

  static inMemory(settings: Tree = {}, options: SettingsManagerCreateOptions = {}): SettingsManager {
    const manager = new SettingsManager(options);
    manager.#trees.user = structuredClone(settings);
    return manager;
  }

  private constructor(
    { projectTrusted }: SettingsManagerCreateOptions,
    backing?: Backing,
    place?: { cwd: string; agentDir: string },
  ) {
    this.projectTrusted = projectTrusted;
    this.#place = place;
    this.#backing = backing;
    this.#read();
  }

  /** What a session reads and saves its settings through. The session decides for itself whether to read the project's. */
  readonly store: SettingsStore = {
    read: (layer) => {
      // A session must not run on defaults that may allow more than the file does.
      if (this.#unreadable.has(layer)) throw this.#unreadable.get(layer);
      return this.#trees[layer];
    },
    save: (layer, key, value) => this.#save(layer, key, value),
  };

  /** The value in force at a dotted key, or its default. */
  get<Key extends string>(key: Key): ValueOf<Key> {
    const fallback = host.specs.find(({ manifest }) => manifest.settings?.[key])?.manifest.settings?.[key]?.default;
    return (valueAt(this.getSettings(), key) ?? fallback) as ValueOf<Key>; // as the user wrote it
  }

  /** `flush` waits for the saving, and `drainErrors` tells of its failure. */
  set(key: string, value: unknown, layer: SettingsLayer = "user"): void {
    this.#save(layer, key, value).catch((error) => this.#errors.push({ scope: SCOPES[layer], error }));
  }

  getSettings(): Tree {
    return [this.getGlobalSettings(), this.getProjectSettings(), this.overrides].reduce<unknown>(
      merge,
      host.settings,
    ) as Tree;
  }

  getGlobalSettings(): Tree {
    return structuredClone(this.#trees.user);
  }

  getProjectSettings(): Tree {
    return Object.keys(this.#trees.project).length > 0 && this.isProjectTrusted()
      ? structuredClone(this.#trees.project)
      : {};
  }

  isProjectTrusted(): boolean {
    const fallback = valueAt(this.#trees.user, "defaultProjectTrust") === "always";
    return this.projectTrusted ?? (this.#place && isTrustedByUser(this.#place)) ?? fallback;
  }

  setProjectTrusted(isTrusted: boolean): void {
    this.projectTrusted = isTrusted;
  }

  applyOverrides(overrides: Tree): void {
    this.overrides = merge(this.overrides, overrides) as Tree;
    this.#announce();
  }

  setDefaultModelAndProvider(provider: string, id: string): void {
    this.set("defaultProvider", provider);
    this.set("defaultModel", id);
  }

  getModelThinkingLevel(provider: string, id: string) {
    return this.get("modelThinkingLevels")?.[`${provider}/${id}`];
  }

  getAllModelThinkingLevels() {
    return this.get("modelThinkingLevels") ?? {};
  }

  /** Without a level, the model goes back to the default one. */
  setModelThinkingLevel(provider: string, id: string, level?: ThinkingLevel): void {
    // The user's own table is changed, whole: an id may hold a dot, and a project's levels must not be copied.
    const own = Object.entries({
      ...Object(valueAt(this.#trees.user, "modelThinkingLevels")),
      [`${provider}/${id}`]: level,
    });
    this.set("modelThinkingLevels", Object.fromEntries(own.filter(([, each]) => each)));
  }

  removeModelThinkingLevel(provider: string, id: string): void {
    this.setModelThinkingLevel(provider, id);
  }

  getProviderRetrySettings() {
    return this.#group<"timeoutMs" | "maxRetryDelayMs", "retry.provider">("retry.provider");
  }

  getNotices() {
    return this.#group<"cacheWarming", "notices">("notices");
  }

  setNotice(name: string, isShown: boolean): void {
    this.set(`notices.${name}`, isShown);
  }

  getCompactionSettings() {
    return this.#group<"enabled" | "reserveTokens" | "keepRecentTokens", "compaction">("compaction");
  }

  getRetrySettings() {
    return this.#group<"enabled" | "maxRetries" | "baseDelayMs" | "maxAgentDelayMs", "retry">("retry");
  }

  getBranchSummarySettings() {
    return this.#group<"reserveTokens" | "skipPrompt", "branchSummary">("branchSummary");
  }

  async reload(): Promise<void> {
    await this.flush();
    this.#read();
    this.#announce();
  }

  async flush(): Promise<void> {
    await this.#saving;
  }

  /** The files that could not be read or saved since the last call. */
  drainErrors(): { scope: "global" | "project"; error: Error }[] {
    return this.#errors.splice(0);
  }

  #group<Name extends string, Group extends string>(group: Group): { [Each in Name]: ValueOf<`${Group}.${Each}`> } {
    const keys = host.specs
      .flatMap(({ manifest }) => Object.keys(manifest.settings ?? {}))
      .filter((key) => key.startsWith(`${group}.`));
    const written = valueAt(this.getSettings(), group);
    const declared = Object.fromEntries(keys.map((key) => [key.slice(group.length + 1), this.get(key)]));
    return { ...(isRecord(written) && written), ...declared } as never; // the manifests declare these names
  }

  #read(): void {
    for (const layer of ["user", "project"] as const) {
      this.#unreadable.delete(layer);
      try {
        if (this.#backing) this.#trees[layer] = this.#backing.read(layer);
      } catch (error) {
        this.#unreadable.set(layer, error as Error);
        this.#errors.push({ scope: SCOPES[layer], error: error as Error });
      }
    }
  }

  #save(layer: SettingsLayer, key: string, value: unknown): Promise<void> {
    this.#trees[layer] = withValue(this.#trees[layer], key.split("."), value);
    this.#announce();
    const saved = this.#saving.then(async () => void (await this.#backing?.save(layer, key, value)));
    this.#saving = saved.catch(() => {}); // the caller gets the failure
    return saved;
  }

  #announce(): void {
    for (const listener of this.listeners) listener();
  }
}
