import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { resolveUserPath } from "pi-lib/paths";
import { createJsonlStore, SessionLog } from "pi-lib/session";
import { type Pi, printable } from "pi-microkernel/plugin";
import type { ExportFiles, ExportFormat } from "../../../contracts/export-files.ts";
import { htmlLines } from "./html.ts";
import { writeExport } from "./target.ts";

export default function exportFiles(pi: Pi): void {
  const host = pi.use("host");
  const sessions = pi.use("sessions");
  const formats = { html: (log: SessionLog) => htmlLines(log, host.packageDir), jsonl: jsonlLines };
  const textAs = (format: ExportFormat) => (log: SessionLog) => `${[...formats[format](log)].join("\n")}\n`;

  const write: ExportFiles["write"] = (
    log,
    { cwd, path, format = /\.jsonl$/i.test(path ?? "") ? "jsonl" : "html" },
  ) => {
    const stem = log.path?.endsWith(".jsonl") ? basename(log.path, ".jsonl") : log.getSessionId();
    const name = `${basename(host.name)}-session-${stem.replace(/[^\p{L}\p{N}._-]/gu, "-")}.${format}`;
    const target = path ? resolveUserPath(cwd, path) : join(cwd, name);
    writeExport(target, formats[format](log), log.path);
    return target;
  };

  /** A file is read as it is. Only a path in another store needs the settings, and so a session. */
  async function read(given: string): Promise<SessionLog> {
    const path = resolveUserPath(host.cwd, given);
    if (!existsSync(path)) {
      const logs = (await sessions.open({ mode: "print", argv: host.argv, isInspection: true })).use("session-log");
      return logs.read(logs.resolvePath(given, host.cwd));
    }
    const warn = (text: string): void => host.scope.warn(text);
    const store = createJsonlStore({ agentDir: sessions.agentDir(), warn });
    store.open(path); // refuses an empty file, which a log would take for a new session
    return new SessionLog({ store, path, warn });
  }

  pi.provide("export-files", { html: textAs("html"), jsonl: textAs("jsonl"), write });
  pi.provide("flag:export", async ({ flags, positionals: [path, ...extra] }) => {
    if (extra.length > 0) throw new Error("--export takes one session and at most one path to write to.");
    const target = write(await read(String(flags.export)), { cwd: host.cwd, path });
    await (await pi.load("stdout")).write(`Exported to: ${printable(path ?? basename(target))}\n`);
    return 0;
  });
}

function* jsonlLines(log: SessionLog): Generator<string> {
  const branch = log.copy({ store: undefined, leafId: log.getLeafId(), isSameSession: true });
  yield JSON.stringify(branch.getHeader());
  for (const entry of branch.getEntries()) yield JSON.stringify(entry);
}
