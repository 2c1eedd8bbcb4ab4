/** Tells a dark terminal from a light one, and finds the theme that a setting names for each. */
import type { RgbColor, TerminalColors } from "pi-lib/tui";

export type ThemeAppearance = "dark" | "light";

/** WCAG's contrast ratio, from 1 to 21. */
export function contrast(a: RgbColor, b: RgbColor): number {
  const linear = (byte: number) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = ({ r, g, b }: RgbColor) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const ratio = luminance(a) / luminance(b);
  return Math.max(ratio, 1 / ratio);
}

/** A background is dark if white reads better on it than black does. */
export function appearanceOf(background: RgbColor): ThemeAppearance {
  return contrast(background, { r: 255, g: 255, b: 255 }) > contrast(background, { r: 0, g: 0, b: 0 })
    ? "dark"
    : "light";
}

/** Goes by the terminal's background, then its own report, then `COLORFGBG`; else it is dark. */
export function detectTerminalTheme(
  colors?: TerminalColors,
  reportedScheme?: ThemeAppearance,
  env: NodeJS.ProcessEnv = {},
): ThemeAppearance {
  if (colors?.background) return appearanceOf(colors.background);
  return reportedScheme ?? (/;(7|9|1[0-5])$/.test(env.COLORFGBG ?? "") ? "light" : "dark");
}

/** Reads a setting of the form `LIGHT/DARK`. */
function parseAutoThemeSetting(setting: string | undefined): { lightTheme: string; darkTheme: string } | undefined {
  const [lightTheme, darkTheme, ...more] = setting?.split("/").map((name) => name.trim()) ?? [];
  return lightTheme && darkTheme && more.length === 0 ? { lightTheme, darkTheme } : undefined;
}

export function resolveThemeSetting(setting: string | undefined, appearance: ThemeAppearance): string | undefined {
  return parseAutoThemeSetting(setting)?.[`${appearance}Theme`] ?? setting;
}
