import { dirname, join } from "node:path";
import { firstFew } from "pi-lib/shapes";
import type { Pi, SettingSpec, Settings } from "pi-microkernel/plugin";
import { findSlips, merge, mergeLayers, problemWith, readSettingsFile, valueAt, withValue } from "./file.ts";
import type { SettingsLayer, SettingsService, SettingsStore } from "./types.ts";

interface Layer {
  layer: string;
  /** Names it in messages. */
  origin: string;
  dir: string;
  tree: Record<string, unknown>;
}

export default function settings(pi: Pi): void {
  const session = pi.use("session");
  const scope = pi.use("scope");
  const changed = pi.hook("settings_changed", "notify");
  const paths = { user: join(session.agentDir, "settings.json"), project: join(session.cwd, ".pi", "settings.json") };
  const state = pi.keep("state", () => ({
    project: undefined as Layer | undefined,
    overrides: { ...session.settings },
    warned: new Set<string>(),
  }));
  const store: SettingsStore = session.settingsStore ?? {
    read: (layer) => readSettingsFile(paths[layer]),
    save: async (layer, key, value) => (await import("./save.ts")).saveSetting(paths[layer], key, value),
  };
  const values = new Map<string, unknown>();
  let specs: Record<string, SettingSpec> | undefined;
  let layers = readLayers();

  function file(layer: SettingsLayer): Layer {
    return { layer, origin: paths[layer], dir: dirname(paths[layer]), tree: store.read(layer) };
  }

  function readLayers(): Layer[] {
    return [
      { layer: "distribution", origin: "The distribution's settings", dir: session.cwd, tree: pi.use("host").settings },
      file("user"),
      ...(state.project ? [state.project] : []),
      { layer: "session", origin: "The session's settings", dir: session.cwd, tree: state.overrides },
    ];
  }

  function allSpecs(): Record<string, SettingSpec> {
    specs ??= Object.assign({}, ...scope.list().map(({ spec }) => spec.manifest.settings)) as Record<
      string,
      SettingSpec
    >;
    return specs;
  }

  function warnOnce(text: string): void {
    if (!state.warned.has(text)) scope.warn(text);
    state.warned.add(text);
  }

  /** The layers whose value for a key can be believed. */
  function layersOf(key: string, among = layers): { value: never; layer: string; dir: string }[] {
    const spec = allSpecs()[key];
    return among.flatMap(({ layer, origin, dir, tree }) => {
      const value = valueAt(tree, key);
      if (value === undefined) return [];
      const isBarred = spec?.userOnly && layer === "project";
      const problem = isBarred ? `"${key}" can only be set in ${paths.user}` : spec && problemWith(key, value, spec);
      // The manifest's schema has checked it, and `Settings` gives the same type.
      if (!problem) return [{ value: value as never, layer, dir }];
      if (spec?.critical && !isBarred) throw new Error(`${origin}: ${problem}. Correct it and try again.`);
      warnOnce(`${origin}: ${problem}, and is ignored.`);
      return [];
    });
  }

  function get<Key extends keyof Settings>(key: Key): Settings[Key] {
    if (!values.has(key)) {
      const spec = allSpecs()[key];
      const found: unknown[] = layersOf(key).map(({ value }) => value);
      values.set(key, found.length === 0 ? spec?.default : spec?.concat ? found.flat() : found.reduce(merge));
    }
    return values.get(key) as Settings[Key];
  }

  function getSettings(): Record<string, unknown> {
    let merged = mergeLayers(layers.map(({ tree }) => tree));
    for (const key of Object.keys(allSpecs())) {
      if (valueAt(merged, key) !== undefined) merged = withValue(merged, key.split("."), get(key as keyof Settings));
    }
    return structuredClone(merged);
  }

  function check(among: Layer[]): void {
    const used = among.filter(({ tree }) => Object.keys(tree).length > 0);
    if (used.length === 0) return;
    const keys = Object.keys(allSpecs());
    for (const key of keys) layersOf(key, used);
    for (const { origin, tree } of used) {
      const slips = findSlips(tree, allSpecs());
      const critical = slips.find(({ isCritical }) => isCritical);
      if (critical) throw new Error(`${origin}: ${critical.text}`);
      for (const line of firstFew(slips, origin, ({ text }) => `${origin}: ${text}`)) warnOnce(line);
    }
  }

  function forget(key?: string): void {
    values.clear();
    void changed({ key });
  }

  function reload(): void {
    const fresh = readLayers();
    check(fresh);
    layers = fresh;
    forget();
  }

  const forgetSpecs = (): void => {
    specs = undefined;
    values.clear();
  };
  pi.on("session_replacing", () => check([file("user"), ...(state.project ? [file("project")] : [])]));
  pi.on("plugins_changed", forgetSpecs);
  pi.on("setup_flags", () => {
    forgetSpecs();
    check(layers);
  });
  pi.provide(
    "settings",
    {
      get,
      layers: (key) => layersOf(key),
      specs: allSpecs,
      raw: (name) => layers.find(({ layer }) => layer === name)?.tree ?? {},
      reload,
      admitProject() {
        const project = file("project");
        if (JSON.stringify(project) === JSON.stringify(state.project)) return;
        check([project]);
        state.project = project;
        layers = readLayers();
        forget();
      },
      override(key, value) {
        state.overrides[key] = value;
        forget(key);
      },
      async set(key, value, layer = "user") {
        const spec = allSpecs()[key];
        const problem = spec && value !== undefined && problemWith(key, value, spec);
        if (problem) throw new Error(`${problem}.`);
        await store.save(layer, key, value);
        delete state.overrides[key];
        // Only this key: the rest of the project's file may have changed since it was trusted.
        if (layer === "project" && state.project)
          state.project.tree = withValue(state.project.tree, key.split("."), value);
        layers = readLayers();
        forget(key);
      },
    } satisfies SettingsService,
    { verbs: { getSettings: () => getSettings } },
  );
}
