import { BashExecutionComponent } from "pi-lib/tui-parts";
import type { Pi } from "pi-microkernel/plugin";

declare module "pi-microkernel/plugin" {
  interface Services {
    "tui:shell": true;
  }
}

export default function shell(pi: Pi): void {
  const { tui } = pi.use("screen");
  const scope = pi.use("scope");
  /** A command shows above the editor until its message is in the transcript, which waits for the agent's turn to end. */
  const shown = new Set<() => void>();

  pi.on("editor_submit", async ({ text }) => {
    const [, marks, command] = /^(!!?)\s*(.*)$/s.exec(text.trimEnd()) ?? [];
    if (!command) return undefined;
    const excludeFromContext = marks === "!!";
    const bash = await pi.load("user-bash");
    if (bash.isRunning()) throw new Error("Another command is still running. Wait for it, or stop it first.");
    const view = new BashExecutionComponent(command, tui, excludeFromContext);
    const remove = pi.fillSlot("pending", view, { order: 0 });
    shown.add(remove);
    const onChunk = (chunk: string): void => {
      view.appendOutput(chunk);
      tui.requestRender();
    };
    try {
      const result = await bash.run(command, { excludeFromContext, onChunk });
      view.setComplete(result.exitCode, result.cancelled, result, result.fullOutputPath);
      tui.requestRender();
    } catch (error) {
      shown.delete(remove);
      remove();
      throw error;
    }
    return true;
  });
  pi.on("session_event", ({ event }) => {
    if (event.type !== "message_end" || event.message.role !== "bashExecution") return;
    const [oldest] = shown;
    oldest?.();
    if (oldest) shown.delete(oldest);
  });
  pi.registerAction("app.interrupt", {
    handler() {
      const bash = scope.get("user-bash");
      if (!bash?.isRunning()) return false;
      bash.abort();
      // A run goes on to be stopped by the same key.
      return !scope.get("conversation")?.activity();
    },
  });
  pi.provide("tui:shell", true);
}
