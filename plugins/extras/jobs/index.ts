import type { Pi } from "pi-microkernel/plugin";
import type { Job, Request } from "./jobs.ts";

export default function jobs(pi: Pi): void {
  const all = pi.keep(
    "jobs",
    (): Job[] => [],
    (kept) => Promise.all(kept.map((job) => job.stop())),
  );
  pi.provide("jobs", { hasRunning: () => all.some(({ state }) => state === "running") });
  pi.registerTool({
    name: "job",
    label: "Job",
    description:
      "Runs shell commands in the background, such as servers, watchers and long builds. start: runs `command`, and gives its id. " +
      "read: the output of job `id` since you last read it. stop: ends job `id`. list: all jobs. Jobs end with the session.",
    promptSnippet: "Start, read and stop long commands without waiting for them",
    defaultActive: false,
    parameters: {
      type: "object",
      required: ["action"],
      properties: {
        action: { type: "string", enum: ["start", "read", "stop", "list"] },
        command: { type: "string" },
        id: { type: "integer" },
        waitSeconds: {
          type: "number",
          minimum: 0,
          maximum: 600,
          description: "For start and read: wait up to this long for the job to end",
        },
      },
    },
    async execute(id, args, signal) {
      const text = await (await import("./jobs.ts")).act(pi, all, args as Request, id, signal);
      return { content: [{ type: "text", text }] };
    },
  });
  pi.registerCommand("jobs", {
    description: "List the background jobs, or stop one",
    argumentHint: "[stop ID]",
    async handler(args, ctx) {
      const [word, id] = args.trim().split(/\s+/);
      if (!/^(stop\s+\d+)?$/.test(args.trim())) throw new Error("Use /jobs, or /jobs stop ID.");
      ctx.ui.notify(await (await import("./jobs.ts")).manage(all, word ? Number(id) : undefined));
    },
  });
}
