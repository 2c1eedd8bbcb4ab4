import { resolveUserPath } from "pi-lib/paths";
import { findPlugins } from "pi-lib/resource-paths";
import { messageOf } from "pi-microkernel/kernel";
import { type Pi, type PluginSpec, suggest } from "pi-microkernel/plugin";
import type { Discovery } from "../../contracts/extensions.ts";
import type { ResourceRoot } from "../../contracts/resources.ts";

export default function extensions(pi: Pi): void {
  const session = pi.use("session");
  const { cwd: startDir } = pi.use("host");
  const scope = pi.use("scope");
  const flags = pi.use("flags");
  const resources = pi.use("resources");
  const ui = pi.use("ui");
  const findSource = pi.hook("extension_source", "first", { isStrict: true });
  const discovering = pi.hook("extensions_discovering", "notify", { isStrict: true });

  async function rootsOf(source: ResourceRoot["source"]): Promise<ResourceRoot[]> {
    if (source !== "cli")
      return flags.isSet("no-extensions") ? [] : resources.roots("extensions").filter((root) => root.source === source);
    const roots: ResourceRoot[] = [];
    for (const argument of flags.strings("extension").filter((each) => !each.startsWith("builtin:"))) {
      roots.push(
        ...((await findSource({ argument })) ?? [
          { path: resolveUserPath(startDir, argument), source, admits: () => true },
        ]),
      );
    }
    return roots;
  }

  async function discover(source: ResourceRoot["source"]): Promise<Discovery> {
    await discovering({ source });
    if (session.discover) return { specs: session.discover(source), failures: [] };
    const { specs, failures }: Discovery = { specs: [], failures: [] };
    const attempt = (step: () => void): void => {
      try {
        step();
      } catch (error) {
        failures.push(error);
      }
    };
    for (const { path, admits, package: from } of await rootsOf(source)) {
      attempt(() => {
        const found = findPlugins(path).filter(admits);
        if (found.length === 0 && source === "cli" && !from)
          throw new Error(`There is no plugin in ${path}. Check the path.`);
        for (const file of found)
          attempt(() => specs.push({ ...scope.describe(file, source, specs.length), package: from }));
      });
    }
    return { specs, failures };
  }

  /** A plugin that failed may have been a guard, so the start goes on only if someone is there to see it. */
  async function load(source: ResourceRoot["source"], extra: PluginSpec[] = []): Promise<void> {
    const { specs, failures } = await discover(source);
    failures.push(...(await scope.add([...specs, ...extra])));
    if (failures.length === 0) return;
    const advice =
      source === "cli" ? "" : '\nTo go on without one, add "-" and its path to "extensions" in settings.json.';
    const message = failures.map(messageOf).join("\n") + advice;
    if (source === "cli" || !ui.hasUI()) throw new Error(message);
    scope.warn(message);
  }

  pi.provide("extensions", { discover });
  pi.on("setup_plugins", async () => {
    await load("user");
    await load("cli", session.plugins);
  });
  pi.on("setup_project", () => load("project"));
  // A guard that taps a misspelt hook would never run, and nobody would know.
  pi.on("session_ready", () => {
    const outside = new Set(scope.list().flatMap(({ spec }) => (spec.source === "builtin" ? [] : spec.manifest.name)));
    if (outside.size === 0) return;
    const { declared, taps } = scope.hooks();
    for (const { hook, plugin } of taps) {
      const hint = outside.has(plugin) && !declared.includes(hook) && suggest(hook, declared);
      if (hint) scope.warn(`"${plugin}" listens to "${hook}", which never fires.${hint}`);
    }
  });
}
