import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { visibleWidth } from "pi-lib/tui";
import type { Pi } from "pi-microkernel/plugin";

/** Gives the path of the file. */
export function dump(pi: Pi): string {
  const { tui } = pi.use("screen");
  const { stateDir } = pi.use("session");
  const { name, version } = pi.use("host");
  const { columns, rows } = tui.terminal;
  const lines = [
    `${name} ${version}, ${tui.mode}, ${columns}x${rows}, ${new Date().toISOString()}`,
    "\nLines, each after its width:",
    ...tui.render(columns).map((line) => `${visibleWidth(line)} ${JSON.stringify(line)}`),
    "\nMessages:",
    ...pi
      .use("session-log")
      .current.contextMessages()
      .map((message) => JSON.stringify(message)),
  ];
  const path = join(stateDir, "pi-debug.log");
  mkdirSync(stateDir, { recursive: true });
  writeFileSync(path, `${lines.join("\n")}\n`, { mode: 0o600 });
  return path;
}
