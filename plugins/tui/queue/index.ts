import { isKeyRelease, isKeyRepeat, truncateToWidth } from "pi-lib/tui";
import { hintLine, oneLine, theme } from "pi-lib/tui-parts";
import type { Pi } from "pi-microkernel/plugin";

const MAX_ROWS = 5;
/** So many presses stop the run whatever has the focus: on one component, or in quick succession on several. */
const FORCING_PRESSES = 3;
const IN_A_ROW_MS = 700;

export default function queue(pi: Pi): void {
  const { tui } = pi.use("screen");
  const editor = pi.use("tui:editor");
  const conversation = pi.use("conversation");
  const { bindings } = pi.use("tui:keys");
  const forced = pi.hook("forced_stop", "notify");
  let queued = conversation.queued();
  let presses = { count: 0, at: 0, target: tui.getFocusedComponent() };

  function takeBack(): boolean {
    const { steering, followUp } = conversation.queued();
    if (steering.length + followUp.length === 0) return false;
    conversation.clearQueue();
    editor.restore([...steering, ...followUp]);
    return true;
  }

  function stop(): boolean {
    if (!conversation.activity()) return false;
    takeBack();
    void conversation.abort();
    return true;
  }

  pi.fillSlot("pending", {
    invalidate() {},
    render(width) {
      const rows = [
        ...queued.steering.map((text) => ["Steering", text]),
        ...queued.followUp.map((text) => ["Follow-up", text]),
      ];
      if (rows.length === 0) return [""];
      const more = rows.length > MAX_ROWS ? theme.fg("dim", `and ${rows.length - MAX_ROWS} more · `) : "";
      const lines = rows
        .slice(0, MAX_ROWS)
        .map(([kind, text = ""]) => `${theme.fg("muted", `${kind}:`)} ${oneLine(text.slice(0, 4 * width))}`);
      return ["", ...lines, more + hintLine({ "app.message.dequeue": "to edit" })].map((line) =>
        truncateToWidth(` ${line}`, width, "…"),
      );
    },
  });
  pi.on("session_event", ({ event }) => {
    if (event.type === "agent_settled" && event.aborted) takeBack();
    if (event.type !== "queue_update") return;
    queued = event;
    tui.requestRender();
  });
  pi.on("session_shutdown", ({ reason }) => void (reason !== "reload" && takeBack()));
  pi.defer(
    tui.addInputListener((data) => {
      if (isKeyRelease(data) || isKeyRepeat(data) || data.startsWith("\x1b[<")) return undefined;
      const target = tui.getFocusedComponent();
      const counts = conversation.activity() && bindings.matches(data, "app.interrupt");
      const isInRow = target === presses.target || Date.now() - presses.at < IN_A_ROW_MS;
      presses = { target, at: Date.now(), count: counts ? (isInRow ? presses.count : 0) + 1 : 0 };
      if (presses.count < FORCING_PRESSES) return undefined;
      stop();
      void forced({});
      return { consume: true };
    }),
  );

  pi.registerAction("app.interrupt", { description: "Stop the agent", keys: ["escape"], handler: stop });
  const isWindows = process.platform === "win32" || Boolean(pi.use("host").env.WSL_DISTRO_NAME);
  pi.registerAction("app.message.followUp", {
    description: "Send after the agent has finished",
    keys: [isWindows ? "ctrl+q" : "alt+enter"],
    handler: () => editor.submit(editor.getText(), "followUp"),
  });
  pi.registerAction("app.message.dequeue", {
    description: "Take queued messages back to edit",
    keys: [isWindows ? "alt+q" : "alt+up"],
    handler: takeBack,
  });
  pi.provide("tui:queue", true);
}
