import { formatCommand } from "pi-lib/args";
import { isInside } from "pi-lib/paths";
import { keyText, oneLine, theme } from "pi-lib/tui-parts";
import type { Pi } from "pi-microkernel/plugin";

declare module "pi-microkernel/plugin" {
  interface Services {
    "tui:exit": true;
  }
  interface Settings {
    fullscreenExitOutput: "transcript" | "resume-hint";
  }
}

const SECOND_PRESS_MS = 1000;

export default function exitPlugin(pi: Pi): void {
  const host = pi.use("host");
  const screen = pi.use("screen");
  const exit = pi.use("exit");
  const editor = pi.use("tui:editor");
  let clearedAt = 0;

  function resumeCommand(): string | undefined {
    const log = pi.use("session-log").current;
    const file = log.stored && log.getSessionFile();
    if (!file) return undefined;
    const isFoundById =
      log.usesDefaultSessionDir() &&
      isInside(log.getSessionDir(), file) &&
      log.getCwd() === host.cwd &&
      !pi.use("flags").isSet("storage");
    return formatCommand([host.name, "--session", oneLine(isFoundById ? log.getSessionId() : file)]);
  }

  pi.on("session_shutdown", async ({ reason }) => {
    if (reason !== "quit" || !screen.isOpen) return;
    const { terminal } = screen.tui;
    // The release of the key that ended it would otherwise reach the shell.
    if (terminal.kittyProtocolActive) await terminal.drainInput();
    const command = resumeCommand();
    const hasContent = pi.use("session-log").current.countOfType("message") > 0;
    screen.end({ keepsTranscript: hasContent && pi.use("settings").get("fullscreenExitOutput") === "transcript" });
    if (command) terminal.write(`\n${theme.fg("muted", "To resume:")} ${command}\n`);
  });
  pi.on(
    "shutdown_requested",
    () =>
      void pi
        .use("conversation")
        .waitForIdle()
        .then(() => exit(0)),
  );

  pi.registerCommand("quit", { description: "Leave", handler: () => exit(0) });
  pi.registerAction("app.clear", {
    description: "Clear the editor; twice, leave",
    keys: ["ctrl+c"],
    handler() {
      if (Date.now() - clearedAt < SECOND_PRESS_MS && !editor.getText()) return exit(0);
      clearedAt = Date.now();
      if (!editor.getText())
        pi.use("tui:status")?.flash(`Press ${keyText("app.clear")} again to leave`, SECOND_PRESS_MS);
      editor.setText("");
    },
  });
  pi.registerAction("app.exit", {
    description: "Leave, if the editor is empty",
    keys: ["ctrl+d"],
    handler: () => !editor.getText() && exit(0),
  });
  pi.registerAction("app.suspend", {
    description: "Suspend; fg comes back",
    keys: process.platform === "win32" ? [] : ["ctrl+z"],
    handler: () => screen.tui.suspend(),
  });
  pi.provide("tui:exit", true);
}
