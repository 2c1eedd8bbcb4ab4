import { constants } from "node:buffer";
import { resolve } from "node:path";
import { runProcess } from "pi-lib/shell";
import { messageOf } from "pi-microkernel/kernel";
import type { Host } from "pi-microkernel/plugin";
import type { ExecOptions, ExecResult } from "../../contracts/exec.ts";

export async function execCommand(
  command: string,
  args: string[],
  { signal, timeout, cwd = ".", maxBuffer = 256 * 1024 * 1024 }: ExecOptions,
  base: Pick<Host, "cwd" | "env">,
): Promise<ExecResult> {
  if (!Number.isInteger(maxBuffer) || maxBuffer < 0 || maxBuffer > constants.MAX_STRING_LENGTH) {
    throw new RangeError(`maxBuffer must be a whole number from 0 to ${constants.MAX_STRING_LENGTH}.`);
  }
  const chunks = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const full = new AbortController();
  let room = maxBuffer;
  try {
    const { exitCode, stoppedBy } = await runProcess(command, args, {
      cwd: resolve(base.cwd, cwd),
      env: base.env,
      // Programs such as gpg ask on the terminal.
      isAttached: true,
      signal: signal ? AbortSignal.any([signal, full.signal]) : full.signal,
      timeoutMs: Math.max(0, timeout ?? 0),
      graceMs: 5000,
      onData(data, stream) {
        if (room > 0) chunks[stream].push(data.subarray(0, room));
        room -= data.length;
        if (room < 0) full.abort();
      },
    });
    return {
      stdout: Buffer.concat(chunks.stdout).toString(),
      stderr: Buffer.concat(chunks.stderr).toString(),
      code: exitCode || (room < 0 ? 1 : 0),
      killed: stoppedBy !== undefined,
      truncated: room < 0,
    };
  } catch (error) {
    return { stdout: "", stderr: messageOf(error), code: 1, killed: false, truncated: false };
  }
}
