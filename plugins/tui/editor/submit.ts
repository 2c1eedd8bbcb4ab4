import { deferred, messageOf } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import type { PromptEditor } from "../../contracts/tui-editor.ts";

/** `giveBack` must work even after the session is replaced, which a command may do before it fails. */
export function createSubmit(pi: Pi, giveBack: (text: string) => void): Pick<PromptEditor, "submit" | "interruption"> {
  const screen = pi.use("screen");
  const conversation = pi.use("conversation");
  const offer = pi.hook("editor_submit", "first", { isStrict: true });
  // Plugins may still be starting when the editor shows, and a prompt must not pass a guard that is not there yet.
  const state = pi.keep("submit", () => ({ ready: deferred(), isOpen: false, stored: 0 }));
  const open = (): void => {
    state.isOpen = true;
    state.ready.resolve();
  };
  pi.on("session_ready", open);
  pi.on("session_start", ({ reason }) => void (reason === "reload" && open()));
  pi.on("session_event", ({ event }) => {
    if (event.type === "message_end" && event.message.role === "user") state.stored++;
  });

  let waiting = new AbortController();
  pi.registerAction("app.interrupt", {
    handler() {
      waiting.abort(new Error("Stopped before a plugin had let the prompt through. It was not sent."));
      waiting = new AbortController();
      return false;
    },
  });

  const submit: PromptEditor["submit"] = async (text, streamingBehavior = "steer") => {
    let isSafe = (): boolean => false;
    const { signal } = waiting;
    try {
      if (!state.isOpen) pi.use("scope").get("tui:status")?.flash("This is sent once every plugin has started");
      await state.ready.promise;
      if (await offer({ text })) return;
      const before = state.stored;
      const { disposition, settled } = await conversation.submit(text, { streamingBehavior, signal });
      // A run can be stopped, or break off, before its prompt is in the log.
      isSafe = () => disposition !== "started" || state.stored > before;
      await settled;
    } catch (error) {
      screen.notify(messageOf(error), "error");
    }
    if (!isSafe()) giveBack(text);
  };
  return { submit, interruption: () => waiting.signal };
}
