/** `pi-microkernel/plugin`: what a plugin is written against. Plugins extend these interfaces by declaration merging. */
import type { HookKind, HookOptions, MaybePromise, Trigger } from "../kernel/index.ts";
import type { Locate } from "./distribution.ts";
import type { Manifest } from "./manifest.ts";

export { shortNameOf } from "./describe.ts";
export { parseJson, readJsonFile, readTextFile } from "./input/json-file.ts";
export { findProblems, isRecord } from "./input/schema.ts";
export { countOf, matchesWildcard, printable, suggest } from "./input/text.ts";
export { cacheName, readCacheFile, writeCacheFile } from "./linker/cache-file.ts";
export { runMain } from "./main.ts";
export type { FlagSpec, Manifest, SettingSpec } from "./manifest.ts";
export { Ranked } from "./ranked.ts";

/** The types of one hook: what its handlers get, and what they may return. */
export interface Hook<Event = object, Result = never> {
  event: Event;
  result: Result;
}

/** Every hook, by name. */
export interface Hooks {
  /** The session is ready, or this plugin has just been reloaded in it. Notify. */
  session_start: Hook<{ reason: "startup" | "reload" | "new" | "resume" | "fork"; previousSessionFile?: string }>;
  /** The session is ending, or this plugin is about to be reloaded in it. Notify. */
  session_shutdown: Hook<{ reason: "quit" | "reload" | "new" | "resume" | "fork"; targetSessionFile?: string }>;
  /** A warning for the user. The first handler to return true has shown it; otherwise it goes to stderr. */
  notice: Hook<{ text: string; level: "warning" | "error" }, true>;
  /** A plugin failed outside any caller's reach. A `notice` follows. Notify. */
  plugin_error: Hook<{ plugin: string; path: string; during: string; error: unknown; message: string }>;
  /** Plugins were added, replaced or removed while the scope ran. Notify. */
  plugins_changed: Hook<{ names: string[] }>;
}

/** Every service, by name. */
export interface Services {
  host: Host;
  scope: Scope;
  /** What the binary runs once the host's plugins have started. Resolves to the exit code. */
  main: () => Promise<number>;
  /** Fetches the entries of a distribution's `add` that have the form `SCHEME:…`. */
  "plugin-source": Locate;
  /** If a plugin provides this, it sees each source file of its scope's plugins before it runs. A throw refuses the file. */
  "source-gate": (file: string, bytes: Buffer, spec: PluginSpec) => void;
}

/** The members of `ctx`, the second argument of every handler. Services bring them. */
export interface Context {}

/** The `ctx` of a command: it adds members that could deadlock inside a handler. */
export interface CommandContext extends Context {}

export type HookEvent<Name extends keyof Hooks> = Hooks[Name]["event"] & { type: Name };

type Outcome<Name extends keyof Hooks, Kind extends HookKind> = Kind extends "notify"
  ? unknown
  : Kind extends "transform"
    ? Hooks[Name]["event"]
    : Hooks[Name]["result"] | undefined;

/** The argument of a plugin's factory. Services add verbs to it. */
export interface Pi {
  /** Taps a hook. Returns the function that untaps it. */
  on<Name extends keyof Hooks>(
    name: Name,
    // biome-ignore lint/suspicious/noConfusingVoidType: a handler need not return
    handler: (event: HookEvent<Name>, ctx: Context) => MaybePromise<Hooks[Name]["result"] | undefined | void>,
  ): () => void;
  /** Declares a hook and returns its trigger. A trigger outlives its plugin, so running work can finish. */
  hook<Name extends keyof Hooks, Kind extends HookKind>(
    name: Name,
    kind: Kind,
    options?: HookOptions<Hooks[Name]["event"], Hooks[Name]["result"]>,
  ): Trigger<Hooks[Name]["event"], Outcome<Name, Kind>>;
  /** Runs `cleanup` at unload, last in first out. The returned function runs it early instead. */
  defer(cleanup: () => unknown): () => void;
  /** Offers a service that the manifest lists under `provides`. */
  provide<Name extends keyof Services>(name: Name, value: Services[Name], extras?: Extras): void;
  /** Gets a service that the manifest names: undefined if optional and absent. Its reload restarts this plugin. */
  use<Name extends keyof Services>(name: Name): Services[Name];
  /** Starts the plugin that provides `name`, if need be. Its reload does not restart this one, so ask each time. */
  load<Name extends keyof Services>(name: Name): Promise<Services[Name]>;
  /** Data or a handle that outlives this plugin's reloads. `dispose` runs when the plugin is removed for good. */
  keep<T>(key: string, create: () => T, dispose?: (value: T) => unknown): T;
}

/** Each member is a function from the plugin that asks for it to its value, called at every access. */
export type PerCaller<Members> = { [Key in keyof Members]?: (caller: Caller) => Members[Key] };

/** What a service brings besides its value. */
export interface Extras {
  /** Members of `pi`. The manifest lists their names under `verbs`. */
  verbs?: PerCaller<Pi>;
  context?: PerCaller<Context>;
  commandContext?: PerCaller<CommandContext>;
}

/** A running plugin, as seen by a service that it calls. */
export interface Caller {
  readonly name: string;
  readonly rank: number;
  readonly spec: PluginSpec;
  /** Whether it is a built-in, or has taken the place of one. */
  readonly isBuiltin: boolean;
  /** Undoes something when the caller unloads. */
  defer(cleanup: () => unknown): () => void;
  /** Calls a function that the caller gave, so that its late faults are traced to the caller. */
  run<T>(work: () => T): T;
  /** Reports a fault under the caller's name. */
  report(error: unknown, during: string): void;
  context(): Context;
  commandContext(): CommandContext;
}

/** Where plugins come from, lowest rank first. */
export type Source = "builtin" | "distribution" | "user" | "project" | "cli";

/** A plugin that is known, whether or not its code has been read. */
export interface PluginSpec {
  manifest: Manifest;
  source: Source;
  rank: number;
  dir: string;
  /** The file with the factory, or the folder of a plugin that only has modules. */
  path: string;
  /** A Pi extension: it has no manifest of its own, and every service is optional to it. */
  isExtension?: boolean;
  /** Loaded from the build's bundles rather than from `path`. */
  isBundled?: boolean;
  /** Stands in for the file's default export, for a plugin that a program defines. */
  factory?: (pi: Pi) => unknown;
  /** The package that it came in, as the user named it. */
  package?: string;
}

export interface PluginStatus {
  spec: PluginSpec;
  state: "idle" | "starting" | "running" | "failed" | "disabled";
  error?: string;
  /** Time to link and start, without its dependencies. */
  startMs?: number;
  /** The source files that were linked for it. */
  files: string[];
  /** Whether one of those files has changed since. */
  isStale(): boolean;
}

/** The plugins of the host, or of one session together with the host's. Needs no entry in the manifest. */
export interface Scope {
  readonly kind: "host" | "session";
  /** The scopes of the host's open sessions. */
  readonly children: ReadonlySet<Scope>;
  /** A running service, without becoming its consumer: ask each time. */
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined;
  load: Pi["load"];
  /** Whether a service is running, or an enabled plugin promises it. */
  canLoad(name: keyof Services): boolean;
  hook: Pi["hook"];
  /** Every plugin in rank order, the host's included. */
  list(): PluginStatus[];
  /** The providers of the services named `prefix:ID`, by ID, from manifests alone. */
  family(prefix: string): Map<string, PluginSpec>;
  /** The hooks that are declared, and those that this scope's own plugins tap. */
  hooks(): { declared: string[]; taps: { hook: string; plugin: string }[] };
  /** Reads the plugin at a file or folder, without running it. `position` orders plugins of one source. */
  describe(path: string, source: Source, position: number): PluginSpec;
  /** Adds and starts plugins. One with a known name replaces it. Returns the failures; the rest run. */
  add(specs: PluginSpec[]): Promise<Error[]>;
  /** Restarts a plugin and its consumers with fresh code. On a failure it rejects, and the old code runs on. */
  reload(name: string, spec?: PluginSpec): Promise<void>;
  /** Stops a plugin but keeps it listed, or starts it again. Refused while another plugin requires it. */
  setEnabled(name: string, isEnabled: boolean): Promise<void>;
  /** Forgets a plugin. The plugin that it had replaced, if any, returns. */
  remove(name: string): Promise<void>;
  /** Shows a warning to the user. */
  warn(text: string): void;
  /** Sends `session_start`. From then on a plugin that restarts gets its own `session_shutdown` and `session_start`. */
  begin(event: Hooks["session_start"]["event"]): Promise<void>;
  /** Sends `session_shutdown` if the session had begun, then unloads everything. */
  close(event?: Hooks["session_shutdown"]["event"]): Promise<void>;
}

export interface ScopeOptions {
  /** Services that the scope starts with. */
  services: Partial<Services>;
  /** On-demand plugins that provide a service named `family:…` start with the rest. */
  family?: string;
  /** No plugin starts until one of its services is loaded. */
  isOnDemand?: boolean;
  /** The plugins that the scope has, in place of the distribution's. */
  specs?: PluginSpec[];
  /** A closed scope whose evaluated modules are used again, as Pi does for a new session in the same folder. */
  modulesFrom?: Scope;
}

/** The process, as plugins may know it. Needs no entry in the manifest. */
export interface Host {
  readonly argv: readonly string[];
  readonly env: Record<string, string | undefined>;
  /** Where the process was started. A session has a folder of its own. */
  readonly cwd: string;
  /** The distribution's name, which is also its binary's. */
  readonly name: string;
  readonly version: string;
  readonly packageDir: string;
  /** For files that only save time. It may not exist, or not be writable. */
  readonly cacheDir: string;
  /** The distribution's defaults for settings. */
  readonly settings: Record<string, unknown>;
  /** The distribution's plugins of both scopes, for what their manifests say before any session exists. */
  readonly specs: readonly PluginSpec[];
  /** The built-ins that enforce settings, also those that the distribution leaves out. */
  readonly enforcers: readonly Pick<Manifest, "name" | "enforces">[];
  readonly scope: Scope;
  /** Opens a session scope and starts the distribution's session plugins in it. */
  openScope(options: ScopeOptions): Promise<Scope>;
  /** Starts a second host, by default of the same distribution, which shares no plugin with this one. Close its `scope` to end it. */
  startAnother(options: { env: Host["env"]; cwd: string; distribution?: string; locate?: Locate }): Promise<Host>;
  /** Transforms a source file of a package that is being built, so that no start of that package has to. */
  precompile(packageDir: string, file: string): void;
  /** Evaluates a source file afresh, resolving its imports as those of an extension. */
  importFile(path: string): Promise<Record<string, unknown>>;
}
