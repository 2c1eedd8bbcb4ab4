import { createPrinter, type PrintState } from "pi-lib/print";
import type { Pi } from "pi-microkernel/plugin";

export default function print(pi: Pi): void {
  const host = pi.use("host");
  const sessions = pi.use("sessions");
  const state = pi.keep<PrintState & { hasCommandFailed?: boolean }>("state", () => ({}));
  const printer = createPrinter(state, pi.use("stdout"));

  // Sessions that plugins open in this process have modes of their own, and their events are not ours to print.
  pi.on("session_event", ({ event }, ctx) => (ctx.mode === state.mode ? printer.follow(event) : undefined));
  pi.on("session_start", ({ reason }, ctx) =>
    ctx.mode === "json" && reason === "startup" ? printer.showHeader(ctx.sessionManager.getHeader()) : undefined,
  );
  pi.on("exit_requested", () => {
    state.isExiting = true;
  });
  pi.on("plugin_error", ({ during }) => {
    state.hasCommandFailed ||= during.startsWith("/") || during.startsWith("send");
  });

  async function run(mode: "print" | "json"): Promise<number> {
    state.mode = mode;
    const session = await sessions.open({ mode, argv: host.argv });
    const prompts = await (await session.scope.load("initial-prompts"))();
    await session.use("conversation").waitForIdle();
    if (prompts.length === 0 && !state.reply) {
      session.use("model-choice").assertReady();
      throw new Error(`There is no prompt. Give one, as in: ${host.name} -p "Explain this repository"`);
    }
    const exitCode = await printer.answer(prompts, async ({ text, images }) => {
      await (await session.use("conversation").submit(text, { images })).settled;
      await session.use("conversation").waitForIdle();
    });
    return state.hasCommandFailed ? 1 : exitCode;
  }

  pi.provide("mode:print", () => run("print"));
  pi.provide("mode:json", () => run("json"));
}
