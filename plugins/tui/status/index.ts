import { type LoaderIndicatorOptions, truncateToWidth } from "pi-lib/tui";
import {
  type CustomEditor,
  formatDuration,
  hintLine,
  OwnedValues,
  oneLine,
  printableStyled,
  theme,
} from "pi-lib/tui-parts";
import type { Pi } from "pi-microkernel/plugin";

const SPINNER = [..."⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"];
const FRAME_MS = 100;
const FLASH_MS = 2000;
const LABELS: Record<string, string> = { run: "Working", compaction: "Compacting" };

export default function status(pi: Pi): void {
  const screen = pi.use("screen");
  const { tui } = screen;
  const { name: app } = pi.use("host");
  const editor = pi.use("tui:editor");
  const conversation = pi.use("conversation");
  const custom = pi.keep("custom", () => ({
    message: new OwnedValues<string>(),
    visible: new OwnedValues<boolean>(),
    indicator: new OwnedValues<LoaderIndicatorOptions>(),
  }));
  const state = pi.keep<{
    since?: number;
    isCompacting?: boolean;
    retry?: { at: number; count: string };
  }>("state", () => ({}));
  let flash: { text: string; timer: NodeJS.Timeout } | undefined;
  let ticker: NodeJS.Timeout | undefined;
  let reported = "idle";
  let reportedWait: object | undefined;

  function label(activity: string): string {
    const { retry, isCompacting } = state;
    if (conversation.signal()?.aborted) return "Stopping";
    if (retry && retry.at > Date.now()) return `Retry ${retry.count} in ${Math.ceil((retry.at - Date.now()) / 1000)}s`;
    if (isCompacting) return "Compacting";
    return (activity === "run" && custom.message.values.get("")) || LABELS[activity] || `Working: ${oneLine(activity)}`;
  }

  function text(): string {
    const activity = conversation.activity();
    if (flash) return theme.fg("muted", flash.text);
    if (!activity || (custom.visible.values.get("") === false && !state.isCompacting && !state.retry)) return "";
    const { frames, intervalMs } = custom.indicator.values.get("") ?? {};
    const elapsedMs = Date.now() - (state.since ?? Date.now());
    const step = Math.floor(elapsedMs / (intervalMs || FRAME_MS));
    const mark = frames ? frames[step % frames.length] : theme.fg("accent", SPINNER[step % SPINNER.length] ?? "");
    const time = elapsedMs >= 2000 ? `${formatDuration(elapsedMs)} · ` : "";
    return `${mark ? `${mark} ` : ""}${theme.fg("muted", label(activity))}  ${theme.fg("dim", time)}${hintLine({ "app.interrupt": "to stop" })}`;
  }

  /** The timer runs only while something moves, so an idle screen costs nothing. */
  function update(): void {
    const isBusy = conversation.activity() !== undefined;
    state.since = isBusy ? (state.since ?? Date.now()) : undefined;
    if (!isBusy) state.retry = undefined;
    const blocked = pi.use("scope").get("tui:dialogs")?.blocked();
    const now = blocked ? "blocked" : isBusy ? "working" : "idle";
    if (now === reported && blocked === reportedWait) return;
    reported = now;
    reportedWait = blocked;
    clearInterval(ticker);
    if (now === "working") tick();
    tui.terminal.setProgramStatus({ state: now, app, ...blocked });
    if (pi.use("settings").get("terminal.showTerminalProgress")) tui.terminal.setProgress(now === "working");
    tui.requestRender();
  }

  function tick(): void {
    clearInterval(ticker);
    ticker = setInterval(() => screen.drawLater(), custom.indicator.values.get("")?.intervalMs || FRAME_MS);
  }

  for (const values of Object.values(custom)) values.onChange = () => tui.requestRender();
  pi.defer(() => {
    clearInterval(ticker);
    clearTimeout(flash?.timer);
  });
  // Any frame notices a change, so work that sends no event shows too.
  pi.fillSlot(
    "aboveEditor",
    {
      invalidate() {},
      render(width) {
        update();
        const host = editor.component as Partial<CustomEditor>;
        host.setWorkingStatusIndicator?.(text);
        const line = host.embedWorkingStatus ? "" : text();
        return line ? [truncateToWidth(` ${line}`, width, "…")] : [];
      },
    },
    { order: -1 },
  );
  pi.on("session_event", ({ event }) => {
    if (event.type === "compaction_start" || event.type === "compaction_end")
      state.isCompacting = event.type === "compaction_start";
    if ("delayMs" in event)
      state.retry = { at: Date.now() + event.delayMs, count: `${event.attempt} of ${event.maxAttempts}` };
  });

  pi.provide("tui:status", {
    flash(message, durationMs = FLASH_MS) {
      clearTimeout(flash?.timer);
      const end = (): void => {
        flash = undefined;
        tui.requestRender();
      };
      flash = { text: oneLine(message), timer: setTimeout(end, durationMs) };
      tui.requestRender();
    },
  });
  pi.attachUI({
    setWorkingMessage: (caller) => (message) =>
      custom.message.set(caller, "", message && oneLine(message, printableStyled)),
    setWorkingVisible: (caller) => (visible) => custom.visible.set(caller, "", visible),
    setWorkingIndicator: (caller) => (options) => {
      custom.indicator.set(caller, "", options);
      if (reported === "working") tick();
    },
  });
}
