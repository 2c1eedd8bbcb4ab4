import { existsSync } from "node:fs";
import { type MaybePromise, messageOf } from "pi-microkernel/kernel";
import { type Context, type PluginSpec, type PluginStatus, type Services, shortNameOf } from "pi-microkernel/plugin";
import type { SyncOptions, SyncReport } from "../../contracts/reload.ts";

export type Tools = Pick<Services, "session" | "scope" | "settings" | "extensions" | "resources"> & {
  trust: Services["trust"] | undefined;
  resourcesChanged(event: object): MaybePromise<unknown>;
  shown: Set<string>;
};

type Change = keyof SyncReport["changes"];

/** Makes the running plugins those that are on disk, touching only the ones that differ. */
export async function sync(tools: Tools, ctx: Context, options: SyncOptions): Promise<SyncReport> {
  const { scope, extensions, trust, shown } = tools;
  const changed = new Map<string, { spec: PluginSpec; change: Change }>();
  const failures: string[] = [];
  const attempt = async (step: () => unknown, spec?: PluginSpec, change: Change = "reloaded"): Promise<void> => {
    try {
      await step();
      if (spec) changed.set(spec.manifest.name, { spec, change });
    } catch (error) {
      const isKept = spec && find(spec)?.state === "running";
      failures.push(messageOf(error) + (isKept ? "\nThe old version is still running." : ""));
    }
  };
  const find = ({ manifest }: PluginSpec): PluginStatus | undefined =>
    scope.list().find(({ spec }) => spec.manifest.name === manifest.name);
  async function reload(spec: PluginSpec): Promise<void> {
    const hadFailed = find(spec)?.state === "failed";
    await attempt(() => scope.reload(spec.manifest.name, spec), spec);
    // An on-demand plugin has only forgotten its failure, which is no news.
    if (hadFailed && find(spec)?.state === "idle") changed.delete(spec.manifest.name);
  }

  async function syncSource(source: "user" | "cli" | "project"): Promise<void> {
    const { specs, failures: unreadable } = await extensions.discover(source);
    failures.push(...unreadable.map(messageOf));
    for (const { spec } of scope.list()) {
      const isGone =
        spec.source === source && !spec.factory && !specs.some(({ manifest }) => manifest.name === spec.manifest.name);
      // While a manifest cannot be read, its plugin is broken, not removed.
      if (isGone && (unreadable.length === 0 || !existsSync(spec.dir)))
        await attempt(() => scope.remove(spec.manifest.name), spec, "removed");
    }
    const added: PluginSpec[] = [];
    for (const spec of specs) {
      const known = find(spec);
      if (known?.spec.source !== source) {
        if (!known || known.spec.rank < spec.rank) added.push(spec);
      } else if (needsReload(known, spec)) await reload({ ...spec, rank: known.spec.rank });
    }
    // Ranks are places in a list, and a newcomer must not take the place of a plugin that is running.
    const last = Math.max(0, ...scope.list().flatMap(({ spec }) => (spec.source === source ? spec.rank : [])));
    const ranked = added.map((spec, index) => ({ ...spec, rank: Math.max(spec.rank, last + 1 + index) }));
    if (ranked.length > 0) failures.push(...(await scope.add(ranked)).map(messageOf));
    for (const spec of ranked)
      if (find(spec)?.spec === spec && find(spec)?.state !== "failed")
        changed.set(spec.manifest.name, { spec, change: "added" });
  }

  async function restartExtensions(isIncluded: (spec: PluginSpec) => boolean): Promise<void> {
    for (const { spec, state } of scope.list()) {
      if (spec.isExtension && state === "running" && isIncluded(spec) && !changed.has(spec.manifest.name))
        await reload(spec);
    }
  }

  if (options.hasResourceChanges) await attempt(() => tools.settings.reload());
  for (const status of scope.list()) {
    const { source, dir, isBundled, isExtension, rank } = status.spec;
    if (isBundled || (source !== "builtin" && source !== "distribution")) continue;
    await attempt(async () => {
      const spec = isExtension ? status.spec : { ...scope.describe(dir, source, 0), rank };
      if (needsReload(status, spec)) await reload(spec);
    });
  }
  await attempt(() => syncSource("user"));
  await attempt(() => syncSource("cli"));
  let isProjectAdmitted = false;
  await attempt(async () => {
    isProjectAdmitted = (await trust?.admit(ctx, () => syncSource("project"))) === true;
  });
  if (options.restart === "always" || (options.restart && changed.size + failures.length === 0)) {
    await restartExtensions(({ source }) => source !== "project" || isProjectAdmitted);
  }
  if (options.hasResourceChanges) await tools.resourcesChanged({});

  for (const failure of new Set(failures)) if (!options.isQuiet || !shown.has(failure)) scope.warn(failure);
  shown.clear();
  for (const failure of failures) shown.add(failure);
  const named = (wanted: Change): string[] =>
    [...changed.values()].flatMap(({ spec, change }) => (change === wanted ? shortNameOf(spec) : []));
  const changes = { added: named("added"), removed: named("removed"), reloaded: named("reloaded") };
  return { changes, hasFailures: failures.length > 0 };
}

function needsReload(known: PluginStatus, onDisk: PluginSpec): boolean {
  const isRedeclared =
    known.spec.path !== onDisk.path || JSON.stringify(known.spec.manifest) !== JSON.stringify(onDisk.manifest);
  return isRedeclared || known.state === "failed" || known.isStale();
}
