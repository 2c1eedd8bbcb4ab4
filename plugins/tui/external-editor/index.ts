import { editExternally } from "pi-lib/tui-parts";
import type { Pi } from "pi-microkernel/plugin";

export default function externalEditor(pi: Pi): void {
  const { env } = pi.use("host");
  const { tui } = pi.use("screen");
  const scope = pi.use("scope");
  const command = (): string =>
    pi.use("settings").get("externalEditor") ||
    env.VISUAL ||
    env.EDITOR ||
    (process.platform === "win32" ? "notepad" : "nano");

  pi.registerAction("app.editor.external", {
    description: "Write the prompt in your own editor",
    keys: ["ctrl+g"],
    async handler() {
      const text = await editExternally(tui, pi.use("tui:editor").getText(), command());
      scope.get("tui:editor")?.setText(text);
    },
  });
  pi.provide("tui:external-editor", { command });
}
