import { formatSize, type TruncationResult, withNotes } from "pi-lib/truncate";
import { messageOf, type ToolResult } from "pi-microkernel/kernel";
import type { Context } from "pi-microkernel/plugin";
import { type BashOperations, createLocalBashOperations, createLocalPowerShellOperations } from "./operations.ts";
import { Output } from "./output.ts";

export interface BashSpawnContext {
  command: string;
  cwd: string;
  env: Record<string, string | undefined>;
}

/** Read at each call, so a member may be a getter. */
export interface BashToolOptions {
  operations?: BashOperations;
  /** Runs before each command, in the same shell. */
  commandPrefix?: string;
  shellPath?: string;
  /** False leaves out `PI_SESSION_ID` and the like. */
  exposeSessionEnvironment?: boolean;
  spawnHook?(context: BashSpawnContext): BashSpawnContext;
}

export interface BashToolDetails {
  truncation?: TruncationResult;
  fullOutputPath?: string;
  fullOutputError?: string;
}

interface ShellCall {
  dialect: "bash" | "powershell";
  cwd: string;
  options: BashToolOptions;
  args: { command: string; timeout?: number };
  signal?: AbortSignal;
  onUpdate?(partial: ToolResult<BashToolDetails>): void;
  /** Absent when the tool is used outside a session. */
  ctx?: Partial<Context>;
}

const UPDATE_INTERVAL_MS = 100;

/** One call of `bash` or `powershell`. In a session it follows that session's rules, whoever made the tool. */
export async function executeShellTool(call: ShellCall): Promise<ToolResult<BashToolDetails>> {
  const { dialect, options, args, signal, onUpdate } = call;
  const shell = call.ctx?.shell;
  if (!args.command.trim()) throw new Error("The command is empty.");
  // The shell would take the fence for a substitution, and run the command's output too.
  if (/^\s*```/.test(args.command)) throw new Error("Nothing was run. Send the command without a Markdown fence.");
  const timeout = args.timeout || shell?.defaultTimeout();
  if (timeout !== undefined && !(timeout > 0)) throw new Error("The timeout must be a positive number of seconds.");
  let spawn: BashSpawnContext = {
    command: options.commandPrefix ? `${options.commandPrefix}\n${args.command}` : args.command,
    cwd: call.cwd,
    env: shell?.environment(options) ?? { ...process.env },
  };
  spawn = options.spawnHook?.(spawn) ?? spawn;
  const prepared = options.operations ? undefined : await shell?.prepare({ ...spawn, dialect, origin: "model" });
  spawn = prepared ?? spawn;
  const operations =
    options.operations ?? (dialect === "bash" ? createLocalBashOperations(options) : createLocalPowerShellOperations());

  const output = new Output(dialect);
  const detailsOf = (truncation: TruncationResult) =>
    truncation.truncated ? { truncation, ...output.saved } : undefined;
  let [timer, updatedAt]: [NodeJS.Timeout | undefined, number] = [undefined, 0];
  const update = (): void => {
    [timer, updatedAt] = [undefined, Date.now()];
    const tail = output.tail();
    onUpdate?.({ content: [{ type: "text", text: tail.content }], details: detailsOf(tail) ?? {} });
  };
  const onData = (data: Buffer): void => {
    output.add(Buffer.isBuffer(data) ? data : Buffer.from(data));
    if (timer || !onUpdate) return;
    const waitMs = updatedAt + UPDATE_INTERVAL_MS - Date.now();
    if (waitMs > 0) timer = setTimeout(update, waitMs);
    else update();
  };

  onUpdate?.({ content: [] });
  const startedAt = Date.now();
  let ending: Awaited<ReturnType<BashOperations["exec"]>> | { problem: string };
  try {
    ending = await operations.exec(spawn.command, spawn.cwd, { onData, signal, timeout, env: spawn.env });
  } catch (error) {
    ending = { problem: explain(messageOf(error), timeout) };
  }
  prepared?.end();
  clearTimeout(timer);
  const tail = output.close();
  const shown = withNotes(tail.content, [tail.truncated && describeCut(tail, output.saved)]);
  const ended = (status: string): string => (shown ? `${shown.replace(/\n$/, "")}\n\n${status}` : status);
  if ("problem" in ending) throw new Error(ended(ending.problem));
  const { exitCode, signalName } = ending;
  if (exitCode === null) throw new Error(ended("Command ended without an exit code"));
  const status = `Command exited with code ${exitCode}${signalName ? ` (killed by ${signalName})` : ""}`;
  const kept = output.kept();
  return {
    content: [{ type: "text", text: exitCode === 0 ? shown || "(no output)" : ended(status) }],
    details: detailsOf(tail),
    structuredContent: {
      ...kept,
      ...(kept.truncated && {
        full_output_path: output.saved.fullOutputPath,
        full_output_error: output.saved.fullOutputError,
      }),
      exit_code: exitCode,
      wall_time_seconds: Math.round((Date.now() - startedAt) / 100) / 10,
    },
    ...(exitCode !== 0 && { isError: true }),
  };
}

function explain(message: string, timeout: number | undefined): string {
  if (message === "aborted") return "Command aborted";
  if (!message.startsWith("timeout:")) return message;
  return `Command timed out after ${timeout} seconds. Give it a longer timeout, or start it in the background.`;
}

function describeCut(tail: TruncationResult, { fullOutputPath, fullOutputError }: Output["saved"]): string {
  const part = tail.lastLinePartial
    ? `the last ${formatSize(tail.outputBytes)} of ${formatSize(tail.totalBytes)}`
    : `the last ${tail.outputLines} of ${tail.totalLines} lines`;
  const rest = fullOutputPath
    ? `Full output: ${fullOutputPath}`
    : `The rest is lost, because it could not be saved: ${fullOutputError}`;
  return `Only ${part}. ${rest}`;
}
