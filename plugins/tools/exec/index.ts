import type { Pi } from "pi-microkernel/plugin";
import type { Exec } from "../../contracts/exec.ts";

export default function exec(pi: Pi): void {
  const { cwd } = pi.use("session");
  const { env } = pi.use("host");
  const run: Exec = async (command, args = [], options = {}) =>
    (await import("./run.ts")).execCommand(command, args, options, { cwd, env });
  pi.provide("exec", run, { verbs: { exec: () => run } });
}
