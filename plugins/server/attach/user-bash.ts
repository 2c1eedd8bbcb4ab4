import type { Pi } from "pi-microkernel/plugin";
import type { Remote } from "./plugins.ts";

/** The service `user-bash`, which runs `!` commands on the server. */
export function remoteUserBash(pi: Pi, { lease }: Remote): void {
  let running = 0;
  pi.provide("user-bash", {
    async run(command, { excludeFromContext, onChunk } = {}) {
      running++;
      const result = await lease.bash(command, { excludeFromContext, onOutput: onChunk }).finally(() => running--);
      return { exitCode: undefined, ...result };
    },
    // If that fails the connection is gone, which `run` reports.
    abort: () => void lease.abort().catch(() => {}),
    isRunning: () => running > 0,
  });
}
