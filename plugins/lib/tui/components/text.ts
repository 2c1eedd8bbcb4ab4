import { paintLine, truncateToWidth } from "../text/columns.ts";
import { spaces } from "../text/width.ts";
import { wrapTextWithAnsi } from "../text/wrap.ts";
import { type Component, clamp } from "./component.ts";

export type Paint = (text: string) => string;

/** The side padding that leaves at least one column. */
export function fitPadding(paddingX: number, width: number): number {
  return clamp(paddingX, 0, Math.floor((width - 1) / 2));
}

/** Puts lines in a padded block of the full width. */
export function padLines(
  lines: readonly string[],
  width: number,
  paddingX: number,
  paddingY: number,
  paint?: Paint,
): string[] {
  const margin = spaces(paddingX);
  const blank: string[] = paddingY > 0 ? Array(paddingY).fill(paintLine("", width, paint)) : [];
  return blank.concat(
    lines.map((line) => paintLine(margin + line, width, paint)),
    blank,
  );
}

/** A block with padding, which keeps its lines until something changes. */
export abstract class Padded<Drawn = object> {
  protected paddingX: number;
  protected paddingY: number;
  protected drawn: (Drawn & { width: number; lines: string[] }) | undefined;

  constructor(paddingX: number, paddingY: number) {
    this.paddingX = paddingX;
    this.paddingY = paddingY;
  }

  setPaddingX(paddingX: number): void {
    this.paddingX = paddingX;
    this.drawn = undefined;
  }

  invalidate(): void {
    this.drawn = undefined;
  }
}

/** Wrapped text. */
export class Text extends Padded implements Component {
  private text: string;
  private customBgFn: Paint | undefined;

  constructor(text = "", paddingX = 1, paddingY = 1, customBgFn?: Paint) {
    super(paddingX, paddingY);
    this.text = text;
    this.customBgFn = customBgFn;
  }

  setText(text: string): void {
    if (text !== this.text) this.drawn = undefined;
    this.text = text;
  }

  setCustomBgFn(customBgFn?: Paint): void {
    this.customBgFn = customBgFn;
    this.drawn = undefined;
  }

  render(width: number): readonly string[] {
    if (this.drawn?.width !== width) {
      const padding = fitPadding(this.paddingX, width);
      const rows = this.text?.trim() ? wrapTextWithAnsi(this.text, width - 2 * padding) : undefined;
      this.drawn = { width, lines: rows ? padLines(rows, width, padding, this.paddingY, this.customBgFn) : [] };
    }
    return this.drawn.lines;
  }
}

/** The first line of a text, cut to fit. */
export class TruncatedText implements Component {
  private text: string;
  private paddingX: number;
  private paddingY: number;

  constructor(text: string, paddingX = 0, paddingY = 0) {
    this.text = text;
    this.paddingX = paddingX;
    this.paddingY = paddingY;
  }

  invalidate(): void {}

  render(width: number): string[] {
    const padding = fitPadding(this.paddingX, width);
    const line = truncateToWidth(this.text.split(/\r?\n/, 1)[0] ?? "", width - 2 * padding);
    return padLines([line], width, padding, this.paddingY);
  }
}

/** Empty lines. */
export class Spacer implements Component {
  private blank: string[] = [];

  constructor(lines = 1) {
    this.setLines(lines);
  }

  setLines(lines: number): void {
    this.blank = Array.from({ length: lines }, () => "");
  }

  invalidate(): void {}

  render(_width: number): readonly string[] {
    return this.blank;
  }
}
