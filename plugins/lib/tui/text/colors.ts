/** Colour values, and conversions between colour spaces. */
import { convertOkhslToOklab, convertOklabToOkhsl, convertOklabToRgb, convertRgbToOklab } from "culori/fn";

export interface RgbColor {
  r: number;
  g: number;
  b: number;
}
export interface OklchChannels {
  l: number;
  c: number;
  h: number;
}
export interface OkhslChannels {
  h: number;
  s: number;
  l: number;
}
export type IndexedColor = { readonly kind: "indexed"; readonly index: number };
export type RgbColorValue = Readonly<{ kind: "rgb" } & RgbColor>;
export type OklchColorValue = Readonly<{ kind: "oklch" } & OklchChannels>;
export type Color = IndexedColor | RgbColorValue | OklchColorValue;
export type TerminalColorMode = "256color" | "truecolor";
export type ColorMixSpace = "oklch" | "srgb";

const CUBE_LEVELS = [0, 95, 135, 175, 215, 255];

function within(name: string, value: number, max: number): number {
  if (value >= 0 && value <= max) return value;
  throw new RangeError(`The ${name} of a colour must be between 0 and ${max}, not ${value}.`);
}

function degrees(hue: number): number {
  return within("hue", ((hue % 360) + 360) % 360, 360);
}

export function indexedColor(index: number): IndexedColor {
  if (!Number.isInteger(index)) throw new RangeError(`The index of a colour must be a whole number, not ${index}.`);
  return { kind: "indexed", index: within("index", index, 255) };
}

export function rgbColor(r: number, g: number, b: number): RgbColorValue {
  return { kind: "rgb", r: within("red", r, 255), g: within("green", g, 255), b: within("blue", b, 255) };
}

export function oklchColor(l: number, c: number, h: number): OklchColorValue {
  return {
    kind: "oklch",
    l: within("lightness", l, 1),
    c: within("chroma", c, Number.POSITIVE_INFINITY),
    h: degrees(h),
  };
}

/** From hue in degrees, and saturation and lightness between 0 and 1. */
export function okhslColor(h: number, s: number, l: number): RgbColorValue {
  const lab = convertOkhslToOklab({ h: degrees(h), s: within("saturation", s, 1), l: within("lightness", l, 1) });
  return { kind: "rgb", ...toBytes(convertOklabToRgb(lab)) };
}

function toBytes({ r, g, b }: RgbColor): RgbColor {
  const byte = (value: number) => Math.round(Math.min(1, Math.max(0, value || 0)) * 255);
  return { r: byte(r), g: byte(g), b: byte(b) };
}

function toOklab(color: Color) {
  const { r, g, b } = colorToRgb(color);
  return convertRgbToOklab({ r: r / 255, g: g / 255, b: b / 255 });
}

/** Reads a palette index, `#rgb`, `#rrggbb`, `oklch(L C H)` or `okhsl(H S L)`. */
export function parseColor(value: string | number): Color {
  if (typeof value === "number") return indexedColor(value);
  const text = value.trim().toLowerCase();
  if (/^#([\da-f]{3}){1,2}$/.test(text)) {
    const bits = Number.parseInt((text.length === 4 ? text.replace(/\w/g, "$&$&") : text).slice(1), 16);
    return rgbColor(bits >> 16, (bits >> 8) & 255, bits & 255);
  }
  const [, space, list = ""] = /^(oklch|okhsl)\((.*)\)$/.exec(text) ?? [];
  const numbers = list
    .trim()
    .split(/\s+/)
    .map((part) => (part.endsWith("%") ? Number(part.slice(0, -1)) / 100 : Number(part.replace(/deg$/, ""))));
  if (numbers.length !== 3 || numbers.some(Number.isNaN)) {
    throw new Error(
      `"${value}" is not a colour. Write "#rrggbb", "oklch(62% 0.1 200)", "okhsl(250 60% 55%)" or 0 to 255.`,
    );
  }
  const [first = 0, second = 0, third = 0] = numbers;
  return (space === "oklch" ? oklchColor : okhslColor)(first, second, third);
}

function paletteRgb(index: number): RgbColor {
  if (index < 16 && index !== 7 && index !== 8) {
    const level = index < 8 ? 128 : 255;
    return { r: index & 1 ? level : 0, g: index & 2 ? level : 0, b: index & 4 ? level : 0 };
  }
  if (index < 16 || index >= 232) {
    const grey = index === 7 ? 192 : index === 8 ? 128 : 8 + (index - 232) * 10;
    return { r: grey, g: grey, b: grey };
  }
  const level = (step: number) => CUBE_LEVELS[Math.floor((index - 16) / step) % 6] ?? 0;
  return { r: level(36), g: level(6), b: level(1) };
}

/** A colour outside sRGB keeps its lightness and hue, and loses chroma until it fits. */
export function colorToRgb(color: Color): RgbColor {
  if (color.kind === "rgb") return { r: color.r, g: color.g, b: color.b };
  if (color.kind === "indexed") return paletteRgb(color.index);
  const angle = (color.h * Math.PI) / 180;
  const at = (c: number) => convertOklabToRgb({ l: color.l, a: c * Math.cos(angle), b: c * Math.sin(angle) });
  const fits = ({ r, g, b }: RgbColor) => Math.min(r, g, b) > -1e-4 && Math.max(r, g, b) < 1 + 1e-4;
  let [low, high] = [fits(at(color.c)) ? color.c : 0, Math.min(color.c, 0.5)];
  while (high - low > 1e-4) {
    const middle = (low + high) / 2;
    if (fits(at(middle))) low = middle;
    else high = middle;
  }
  return toBytes(at(low));
}

export function colorToOklch(color: Color): OklchChannels {
  if (color.kind === "oklch") return { l: color.l, c: color.c, h: color.h };
  const { l, a, b } = toOklab(color);
  return { l: Math.min(1, l), c: Math.hypot(a, b), h: degrees((Math.atan2(b, a) * 180) / Math.PI) };
}

export function colorToOkhsl(color: Color): OkhslChannels {
  const { h = 0, s, l } = convertOklabToOkhsl(toOklab(color));
  return { h, s: Math.min(1, s), l: Math.min(1, l) };
}

export function oklabToOkhslLightness(lightness: number): number {
  return convertOklabToOkhsl({ l: lightness, a: 0, b: 0 }).l;
}

export function colorToHex(color: Color): string {
  const { r, g, b } = colorToRgb(color);
  return `#${[r, g, b].map((value) => Math.round(value).toString(16).padStart(2, "0")).join("")}`;
}

/** The colour that lies `amount` (0 to 1) of the way from the first to the second. */
export function mixColors(first: Color, second: Color, amount: number, space: ColorMixSpace = "oklch"): Color {
  within("share", amount, 1);
  const mix = (from: number, to: number) => from + (to - from) * amount;
  if (space === "srgb") {
    const [a, b] = [colorToRgb(first), colorToRgb(second)];
    return rgbColor(mix(a.r, b.r), mix(a.g, b.g), mix(a.b, b.b));
  }
  const [a, b] = [colorToOklch(first), colorToOklch(second)];
  // A grey has no hue of its own.
  const [from, to] = [a.c < 1e-4 ? b.h : a.h, b.c < 1e-4 ? a.h : b.h];
  return oklchColor(mix(a.l, b.l), mix(a.c, b.c), mix(from, from + (((to - from + 540) % 360) - 180)));
}

/** The nearest of the 256 colours of the palette. */
export function nearestIndex({ r, g, b }: RgbColor): number {
  const step = (value: number) => (value < 48 ? 0 : value < 115 ? 1 : Math.floor((value - 35) / 40));
  const cube = 16 + 36 * step(r) + 6 * step(g) + step(b);
  const grey = 232 + Math.min(23, Math.max(0, Math.round(((r + g + b) / 3 - 8) / 10)));
  const distance = (index: number) => {
    const other = paletteRgb(index);
    return (other.r - r) ** 2 + (other.g - g) ** 2 + (other.b - b) ** 2;
  };
  return distance(grey) < distance(cube) ? grey : cube;
}
