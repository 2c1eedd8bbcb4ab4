/** The sequences that draw text in colours and attributes. */
import { type Color, colorToRgb, nearestIndex, type TerminalColorMode } from "./colors.ts";

const ATTRIBUTES = {
  bold: [1, 22],
  dim: [2, 22],
  italic: [3, 23],
  underline: [4, 24],
  inverse: [7, 27],
  strikethrough: [9, 29],
} as const;
export type TextAttributes = { -readonly [Name in keyof typeof ATTRIBUTES]?: boolean };
export interface TextStyle extends TextAttributes {
  fg?: Color;
  bg?: Color;
}

function colorAnsi(slot: number, color: Color, mode: TerminalColorMode): string {
  if (color.kind === "indexed") return `\x1b[${slot};5;${color.index}m`;
  const rgb = colorToRgb(color);
  if (mode === "256color") return `\x1b[${slot};5;${nearestIndex(rgb)}m`;
  return `\x1b[${slot};2;${Math.round(rgb.r)};${Math.round(rgb.g)};${Math.round(rgb.b)}m`;
}

export function foregroundAnsi(color: Color, mode: TerminalColorMode): string {
  return colorAnsi(38, color, mode);
}

export function backgroundAnsi(color: Color, mode: TerminalColorMode): string {
  return colorAnsi(48, color, mode);
}

export function styleText(text: string, options: TextStyle, mode: TerminalColorMode): string {
  const { fg, bg } = options;
  return styleTextWithAnsi(text, fg && foregroundAnsi(fg, mode), bg && backgroundAnsi(bg, mode), options);
}

/** As `styleText`, with the colours' sequences ready made. */
export function styleTextWithAnsi(
  text: string,
  fgAnsi: string | undefined,
  bgAnsi: string | undefined,
  options: TextAttributes,
): string {
  let styled = text;
  for (const [name, [on, off]] of Object.entries(ATTRIBUTES)) {
    if (options[name as keyof TextAttributes]) styled = `\x1b[${on}m${styled}\x1b[${off}m`;
  }
  if (bgAnsi) styled = `${bgAnsi}${styled}\x1b[49m`;
  return fgAnsi ? `${fgAnsi}${styled}\x1b[39m` : styled;
}
