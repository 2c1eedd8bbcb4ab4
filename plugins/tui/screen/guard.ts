import {
  type Component,
  isFocusable,
  type TuiMouseEvent,
  type TuiMouseEventResult,
  truncateToWidth,
  visibleWidth,
} from "pi-lib/tui";
import { oneLine, theme } from "pi-lib/tui-parts";
import type { Guarded } from "../../contracts/tui-screen.ts";

/** Calls into a plugin. A throw has been reported, and gives undefined. */
type Attempt = <T>(work: () => T) => T | undefined;

function drawEach(component: Component, width: number): void {
  for (const child of (component as { children?: Component[] }).children ?? []) {
    child.render(width);
    drawEach(child, width);
  }
}

export class Guard implements Guarded {
  hasFailed = false;
  declare handleInput?: (data: string) => void;
  #drawn: { given: readonly unknown[]; width: number; lines: readonly string[] } | undefined;

  constructor(
    readonly inner: Component,
    private readonly what: string,
    private readonly attempt: Attempt,
  ) {
    if (inner?.handleInput) this.handleInput = (data) => this.call(() => inner.handleInput?.(data));
  }

  get focused(): boolean {
    return isFocusable(this.inner) && this.inner.focused;
  }

  set focused(value: boolean) {
    if (isFocusable(this.inner)) this.inner.focused = value;
  }

  get wantsKeyRelease(): boolean | undefined {
    return this.inner.wantsKeyRelease;
  }

  call<T>(work: () => T): T | undefined {
    const outcome = this.attempt(() => ({ value: work() }));
    this.hasFailed ||= !outcome;
    return outcome?.value;
  }

  render(width: number): readonly string[] {
    const given = this.call(() => {
      const lines = this.inner.render(width);
      if (!Array.isArray(lines)) throw new TypeError("render(width) must return an array of lines.");
      return lines;
    });
    if (!given) return [truncateToWidth(theme.fg("error", `Could not draw ${oneLine(this.what)}.`), width)];
    const known = this.#drawn?.width === width ? this.#drawn : undefined;
    // Compared line by line, because some components change the array that they gave before.
    if (known?.given.length === given.length && given.every((line, row) => line === known.given[row]))
      return known.lines;
    const lines = given.map(
      (line, row) => (line === known?.given[row] && known?.lines[row]) || this.#fit(String(line ?? ""), width),
    );
    this.#drawn = { given: [...given], width, lines };
    return lines;
  }

  #fit(line: string, width: number): string {
    // A container draws this in place of a child that throws. Drawing each child again gets hold of the error.
    if (line.includes(" failed to draw")) this.attempt(() => drawEach(this.inner, width));
    const size = visibleWidth(line);
    if (size <= width) return line;
    this.attempt(() => {
      throw new RangeError(`A line of ${size} columns was cut to the ${width} that there are. Use truncateToWidth().`);
    });
    return truncateToWidth(line, width, "");
  }

  invalidate(): void {
    this.call(() => this.inner.invalidate?.());
  }

  handleMouse(event: TuiMouseEvent): TuiMouseEventResult | undefined {
    return this.call(() => this.inner.handleMouse?.(event));
  }
}
