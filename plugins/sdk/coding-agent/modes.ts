/** The binary's interfaces, run by a program. */

import { inlinePlugin } from "pi-lib/plugin-specs";
import { createPrinter } from "pi-lib/print";
import { host } from "pi-microkernel/host";
import { type ImageContent, messageOf } from "pi-microkernel/kernel";
import { type Pi, printable, runMain } from "pi-microkernel/plugin";
import { callingScope } from "pi-sdk/ai/scopes";
import type { Sessions } from "../../core/sessions/types.ts";
import type { AgentSession } from "./agent-session.ts";
import { INLINE_RANK, type InlineExtension, inlineExtensions } from "./opening.ts";
import type { AgentSessionRuntime } from "./session-runtime.ts";

type Opener = (sessions: Sessions, ...request: Parameters<Sessions["open"]>) => ReturnType<Sessions["open"]>;

/** Does what the binary does with a command line, and ends the process. `open` opens that command line's sessions. */
async function becomeBinary(argv: string[], open: Opener): Promise<never> {
  if (callingScope() || host.scope.list().some(({ spec }) => spec.manifest.name === "<program>"))
    throw new Error("This process has an interface already. Start another pi as a child process, with RpcClient.");
  const sessions = await host.scope.load("sessions");
  const factory = (pi: Pi): void =>
    pi.provide("sessions", {
      ...sessions,
      open: (request) => (request.argv ? open(sessions, request) : sessions.open(request)),
    });
  // The library's host started before there was a command line.
  Object.assign(host, { argv });
  await host.scope.add([
    inlinePlugin(
      { name: "<program>", scope: "host", provides: ["sessions"] },
      { factory, dir: host.cwd, rank: INLINE_RANK },
    ),
  ]);
  return runMain(host);
}

/** Runs as the binary would with these arguments, with more extensions, and ends the process. */
export function main(args: string[], options: { extensionFactories?: InlineExtension[] } = {}): Promise<never> {
  const added = inlineExtensions(options.extensionFactories);
  return becomeBinary(args, (sessions, request) =>
    sessions.open({ ...request, plugins: [...(request.plugins ?? []), ...added] }),
  );
}

/** Serves RPC on standard input and output, and ends the process when that input ends. */
export function runRpcMode(runtime: AgentSessionRuntime): Promise<never> {
  return becomeBinary(["--mode", "rpc"], (sessions, { argv: _, ...request }) => runtime.reopenIn(sessions, request));
}

export interface InteractiveModeOptions {
  initialMessage?: string;
  initialImages?: ImageContent[];
  /** Sent one by one, after `initialMessage`. */
  initialMessages?: string[];
  /** Shown as a warning at the start. */
  modelFallbackMessage?: string;
}

/** The terminal UI. */
export class InteractiveMode {
  constructor(
    readonly runtime: AgentSessionRuntime,
    readonly options: InteractiveModeOptions = {},
  ) {
    if ("terminal" in options) throw new Error('InteractiveMode takes no "terminal". It draws on the process\'s own.');
  }

  /** Ends the process when the user leaves. */
  run(): Promise<never> {
    const { runtime, options } = this;
    const prompts = promptsOf(options, options.initialMessages);
    const factory = (pi: Pi): void => pi.provide("initial-prompts", async () => prompts);
    const plugin = inlinePlugin(
      { name: "<prompts>", provides: ["initial-prompts"] },
      { factory, dir: host.cwd, rank: INLINE_RANK },
    );
    // The mode asks for prompts only if its command line has a word.
    return becomeBinary(["--mode", "tui", "prompts"], async (sessions, { argv: _, ...request }) => {
      const session = await runtime.reopenIn(sessions, { ...request, plugins: [plugin] });
      if (options.modelFallbackMessage) this.showWarning(options.modelFallbackMessage);
      return session;
    });
  }

  showError = (text: string): void => host.scope.get("screen")?.notify(text, "error");
  showWarning = (text: string): void => host.scope.get("screen")?.notify(text, "warning");
  /** Leaves as the user would, and so ends the process. */
  stop = (): void => host.scope.get("exit")?.(0);
}

export interface PrintModeOptions extends Pick<InteractiveModeOptions, "initialMessage" | "initialImages"> {
  mode: "text" | "json";
  /** Sent one by one, after `initialMessage`. */
  messages?: string[];
}

function promptsOf({ initialMessage, initialImages }: InteractiveModeOptions, later: string[] = []) {
  const first = initialMessage ? [{ text: initialMessage, images: initialImages }] : [];
  return [...first, ...later.map((text) => ({ text, images: undefined }))];
}

/** Answers some prompts on standard output, disposes of the runtime, and gives the exit code. The process goes on. */
export async function runPrintMode(runtime: AgentSessionRuntime, options: PrintModeOptions): Promise<number> {
  const mode = options.mode === "json" ? "json" : "print";
  const { stdout } = process;
  const printer = createPrinter({ mode }, { isTerminal: stdout.isTTY, write: (text) => stdout.write(text) });
  async function follow(session: AgentSession): Promise<void> {
    await session.bindExtensions({ mode });
    session.subscribe(printer.follow);
  }
  try {
    if (mode === "json") printer.showHeader(runtime.session.sessionManager.getHeader());
    runtime.setRebindSession(follow);
    await follow(runtime.session);
    return await printer.answer(promptsOf(options, options.messages), async ({ text, images }) => {
      await runtime.session.prompt(text, { images });
      await runtime.session.waitForIdle();
    });
  } catch (error) {
    process.stderr.write(`Error: ${printable(messageOf(error))}\n`);
    return 1;
  } finally {
    await runtime.dispose();
    await new Promise((flushed) => stdout.write("", flushed));
  }
}
