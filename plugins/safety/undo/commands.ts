import { relative } from "node:path";
import { realTargetOf } from "pi-lib/files";
import { reveal } from "pi-lib/reveal";
import type { SessionEntry } from "pi-lib/session";
import { type Context, type Pi, printable } from "pi-microkernel/plugin";
import { abridge } from "./abridge.ts";
import { keyOf, type Step, Store } from "./store.ts";
import { swap } from "./swap.ts";

const ANSWERS = {
  keep: "Keep it as it is",
  restore: "Restore it",
  keepAll: "Keep all such files",
  restoreAll: "Restore all such files",
};

export async function undo(pi: Pi, ctx: Context): Promise<void> {
  const step = stepsOf(new Store(pi), pi.use("session-log").current.getBranch()).findLast(({ undone }) => !undone);
  if (step) return apply(pi, ctx, [step], { shouldTellModel: true });
  tell(ctx, pi.use("settings").get("undo.enabled") ? "Nothing to undo." : 'Nothing to undo: "undo.enabled" is false.');
}

export async function redo(pi: Pi, ctx: Context): Promise<void> {
  const store = new Store(pi);
  const sessionId = pi.use("session-log").current.getSessionId();
  const steps = store.keys().flatMap((key) => store.read(key) ?? []);
  const [step] = steps
    .filter(({ undone }) => undone?.sessionId === sessionId)
    .sort((a, b) => (b.undone?.at ?? 0) - (a.undone?.at ?? 0) || a.startedAt - b.startedAt);
  if (step) return apply(pi, ctx, [step], { shouldTellModel: true });
  tell(ctx, "Nothing to redo.");
}

/** Offers to undo the prompts that a move in the tree has left, and to redo those that it has come back to. */
export async function offerAfterMove(pi: Pi, ctx: Context, oldLeafId: string): Promise<void> {
  const store = new Store(pi);
  if (store.keys().length === 0) return;
  const log = pi.use("session-log").current;
  const [old, now] = [stepsOf(store, log.getBranch(oldLeafId)), stepsOf(store, log.getBranch())];
  const notIn = (others: Step[]) => (step: Step) => !others.some(({ key }) => key === step.key);
  const left = old.filter(notIn(now)).filter(({ undone }) => !undone);
  const steps = [...left.reverse(), ...now.filter(notIn(old)).filter(({ undone }) => undone)];
  const paths = new Set(steps.flatMap(({ files }) => files.map(({ path }) => nameOf(ctx, path))));
  if (paths.size > 0 && (await ctx.ui.confirm("Restore the files to this point too?", abridge([...paths])))) {
    await apply(pi, ctx, steps, { shouldTellModel: false });
  }
}

function stepsOf(store: Store, entries: SessionEntry[]): Step[] {
  const keys = new Set(store.keys());
  return entries.map(keyOf).flatMap((key) => (keys.has(key) && store.read(key)) || []);
}

/** Reverses each step: one that is undone is redone. */
async function apply(
  pi: Pi,
  ctx: Context,
  steps: Step[],
  { shouldTellModel }: { shouldTellModel: boolean },
): Promise<void> {
  const conversation = pi.use("conversation");
  const sessionId = pi.use("session-log").current.getSessionId();
  const list = (paths: string[]): string => abridge(paths.map((path) => nameOf(ctx, path)));
  let forAll: boolean | undefined;
  async function mayOverwrite(path: string): Promise<boolean> {
    if (forAll !== undefined) return forAll;
    const answer = await ctx.ui.select(`${nameOf(ctx, path)} has changes that may be yours`, Object.values(ANSWERS));
    if (answer !== ANSWERS.keep && answer !== ANSWERS.restore) forAll = answer === ANSWERS.restoreAll;
    return forAll ?? answer === ANSWERS.restore;
  }
  if (conversation.activity()) throw new Error("The agent is busy. Wait for it or stop it, then try again.");
  await conversation.occupy("undo", async () => {
    for (const step of steps) {
      const undone = step.undone ? undefined : { sessionId, at: Date.now() };
      const { restored, removed, left, failed } = await swap(new Store(pi), step, undone, mayOverwrite);
      const changes = Object.entries({ restored, removed })
        .flatMap(([verb, paths]) => (paths.length > 0 ? `${verb} ${list(paths)}` : []))
        .join("; ");
      const summary = `${undone ? "Undid" : "Redid"} "${step.prompt}": ${changes || "no file was restored"}.`;
      const lines = [
        summary,
        left.length > 0 && `Left alone, with changes that may be yours: ${list(left)}.`,
        failed.length > 0 &&
          `Could not restore ${abridge(failed.map(({ path, reason }) => `${nameOf(ctx, path)} (${reason})`))}.`,
        undone && step.gaps.length > 0 && `Not covered: ${[...new Set(step.gaps)].join("; ")}.`,
      ];
      tell(ctx, lines.filter(Boolean).join("\n"), left.length + failed.length > 0 ? "warning" : "info");
      if (!shouldTellModel || !changes) continue;
      const content = `The user ran /${undone ? "undo" : "redo"}, which changed files on disk. ${summary}`;
      await conversation.record({ role: "custom", customType: "undo", content, display: false, timestamp: Date.now() });
    }
  });
}

function nameOf(ctx: Context, path: string): string {
  return reveal(relative(realTargetOf(ctx.cwd), path));
}

function tell(ctx: Context, text: string, level: "info" | "warning" = "info"): void {
  ctx.ui.notify(printable(text), level);
}
