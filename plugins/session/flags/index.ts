import type { Pi } from "pi-microkernel/plugin";

const FLAGS = ["continue", "resume", "session", "session-id", "fork"];

export default function sessionFlags(pi: Pi): void {
  const flags = pi.use("flags");
  const pick = pi.hook("session_pick", "first", { isStrict: true });
  pi.on("session_choose", async (_event, ctx) => {
    const given = FLAGS.filter((name) => flags.isSet(name) || flags.string(name) === "");
    if (given.length === 0) return undefined;
    return (await import("./choose.ts")).choose(pi, ctx, given, async () => (await pick({}))?.path);
  });
}
