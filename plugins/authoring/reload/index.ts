import type { Context, Pi } from "pi-microkernel/plugin";
import type { SyncOptions, SyncReport } from "../../contracts/reload.ts";

/** The watcher can wait until the first screen is up. A sync then catches what it missed. */
const WATCH_DELAY_MS = 500;

function describe({ added, removed, reloaded }: SyncReport["changes"]): string {
  return Object.entries({ Added: added, Removed: removed, Reloaded: reloaded })
    .flatMap(([verb, names]) => (names.length > 0 ? `${verb} ${names.join(", ")}` : []))
    .join(". ");
}

export default function reload(pi: Pi): void {
  const { mode } = pi.use("session");
  const state = pi.keep("state", () => ({ queue: Promise.resolve() as Promise<unknown>, shown: new Set<string>() }));
  const services = {
    session: pi.use("session"),
    scope: pi.use("scope"),
    settings: pi.use("settings"),
    extensions: pi.use("extensions"),
    resources: pi.use("resources"),
    trust: pi.use("trust"),
    resourcesChanged: pi.hook("resources_changed", "notify"),
    shown: state.shown,
  };
  const flags = pi.use("flags");
  const isWatching = (): boolean => flags.isSet("watch") || (mode === "tui" && services.settings.get("hotReload"));

  /** Syncs take turns, so that two saves cannot add one plugin twice. */
  function sync(ctx: Context, options: SyncOptions = { hasResourceChanges: true }): Promise<SyncReport> {
    const report = state.queue.then(async () => (await import("./sync.ts")).sync(services, ctx, options));
    state.queue = report.catch(() => {}); // the caller gets it
    return report;
  }

  async function syncOnSave(ctx: Context, hasResourceChanges: boolean): Promise<void> {
    const { ui } = ctx;
    const news = describe((await sync(ctx, { hasResourceChanges, isQuiet: true })).changes);
    if (news) ui.notify(news);
  }

  pi.on("session_start", (_, ctx) => {
    if (!isWatching()) return;
    const start = async (): Promise<void> => {
      const { watch } = await import("./watch.ts");
      pi.defer(watch(services, (hasResourceChanges) => syncOnSave(ctx, hasResourceChanges)));
    };
    const timer = setTimeout(start, mode === "tui" ? WATCH_DELAY_MS : 0);
    pi.defer(() => clearTimeout(timer));
  });
  // Without waiting for the watcher, so that a tool which the agent has just written is there in its next turn.
  pi.on("turn_end", async ({ toolResults }, ctx) => {
    if (toolResults.length > 0 && isWatching()) await syncOnSave(ctx, false);
  });

  pi.provide(
    "reload",
    { sync },
    {
      commandContext: {
        reload: (caller) => async () =>
          void (await sync(caller.context(), { hasResourceChanges: true, restart: "always" })),
      },
    },
  );
  pi.registerCommand("reload", {
    description: "Read plugins, settings, skills, prompts and themes again",
    async handler(_, ctx) {
      const { ui } = ctx;
      const { changes, hasFailures } = await sync(ctx, { hasResourceChanges: true, restart: "if-unchanged" });
      if (!hasFailures) ui.notify(describe({ ...changes, reloaded: [...changes.reloaded, "settings and resources"] }));
    },
  });
}
