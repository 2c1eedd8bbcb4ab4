import { Text } from "pi-lib/tui";
import { printableStyled, theme } from "pi-lib/tui-parts";
import type { Pi } from "pi-microkernel/plugin";

const MAX_LINES = 10;

function textWidget(lines: string[]): Text {
  const more = lines.length > MAX_LINES ? [theme.fg("dim", `… ${lines.length - MAX_LINES} more`)] : [];
  return new Text([...lines.slice(0, MAX_LINES).map(printableStyled), ...more].join("\n"), 1, 0);
}

export default function widgets(pi: Pi): void {
  const screen = pi.use("screen");
  /** A key keeps its place when its content changes. */
  const places = pi.keep("places", () => new Map<string, number>());

  pi.provide("tui:widgets", true);
  pi.attachUI({
    notify: () => (message, type) => screen.notify(message, type === "warning" || type === "error" ? type : "info"),
    setWidget: (owner) => (key, content, options) => {
      const order = places.get(key) ?? places.size;
      places.set(key, order);
      const create = content && (() => (Array.isArray(content) ? textWidget(content) : content(screen.tui, theme)));
      const slot = options?.placement === "belowEditor" ? "belowEditor" : "aboveEditor";
      screen.put(owner, `the widget "${key}"`, slot, create, { order });
    },
    onTerminalInput: (owner) => (handler) =>
      owner.defer(
        screen.tui.addInputListener((data) => screen.attempt(owner, "its input handler", () => handler(data))),
      ),
  });
}
