import type { Pi } from "pi-microkernel/plugin";
import type { Loader, State } from "./loader.ts";

export default function packages(pi: Pi): void {
  const settings = pi.use("settings");
  const state = pi.keep<State>("state", () => ({ configured: [], named: new Map(), tried: new Set() }));
  let loader: Loader | undefined;
  const open = async (): Promise<Loader> => {
    loader ??= (await import("./loader.ts")).createLoader(pi, state);
    return loader;
  };

  pi.provide("packages", true);
  pi.on("extensions_discovering", async ({ source }) => {
    if (source !== "cli" && (state.configured.length > 0 || settings.get("packages")?.length))
      await (await open()).refresh(source);
  });
  pi.on("extension_source", async ({ argument }) =>
    /^(?!npm:|git:|\w+:\/\/).*\.[cm]?[jt]s$/.test(argument) ? undefined : (await open()).addNamed(argument),
  );
  // So `/reload` tries a failed install again, but the save of a plugin does not.
  pi.on("session_ready", () => {
    if (loader) pi.on("settings_changed", ({ key }) => (key === undefined ? state.tried.clear() : undefined));
  });
  pi.registerResourceSource((kind) => [...state.configured, ...state.named.values()].flatMap((roots) => roots[kind]));
}
