import type { Pi } from "pi-microkernel/plugin";
import type { Export } from "../../../contracts/export.ts";

export default function exportSession(pi: Pi): void {
  const logs = pi.use("session-log");
  const { cwd } = pi.use("session");

  async function files() {
    const log = logs.current;
    if (log.countOfType("message") + log.countOfType("custom_message") > 0) return pi.load("export-files");
    throw new Error("There is nothing to export yet. Send a message first.");
  }
  const write: Export["write"] = async (path, format) => (await files()).write(logs.current, { cwd, path, format });

  pi.provide("export", {
    write,
    html: async () => (await files()).html(logs.current),
    jsonl: async () => (await files()).jsonl(logs.current),
  });
  pi.registerCommand("export", {
    description: "Write the session as an HTML page, or its branch as .jsonl",
    argumentHint: "[path]",
    async handler(args, ctx) {
      const path = await write(args.trim().replace(/^(["'])(.*)\1$/, "$2") || undefined);
      ctx.ui.notify(`Session exported to: ${path}`, "info");
    },
  });
  pi.registerRpc<{ outputPath?: string }>("export_html", {
    parameters: { properties: { outputPath: { type: "string" } } },
    handler: async ({ outputPath }) => ({ path: await write(outputPath, "html") }),
  });
}
