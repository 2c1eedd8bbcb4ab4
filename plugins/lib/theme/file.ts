/** Theme files, in Pi's format. */
import { firstFew } from "pi-lib/shapes";
import { colorToHex, parseColor } from "pi-lib/tui";
import { readJsonFile, suggest } from "pi-microkernel/plugin";
import type { ThemeAppearance } from "./appearance.ts";
import { type ColorValue, type ExportColors, Theme, type ThemeOptions } from "./theme.ts";
import { BACKGROUND_TOKENS, FOREGROUND_TOKENS, STAND_INS, type ThemeToken } from "./tokens.ts";

export interface ThemeJson {
  name: string;
  appearance?: ThemeAppearance;
  vars?: Record<string, ColorValue>;
  colors: Partial<Record<ThemeToken, ColorValue>>;
  export?: Partial<Record<keyof ExportColors, ColorValue>>;
}

const VALUES = { type: "object", additionalProperties: { type: ["string", "integer"] } };
const SCHEMA = {
  type: "object",
  required: ["name", "colors"],
  properties: {
    $schema: {},
    name: { type: "string" },
    appearance: { enum: ["dark", "light"] },
    vars: VALUES,
    colors: VALUES,
    export: VALUES,
  },
};

/** Among more variables than a person would type, no near name is looked for. */
const MAX_TYPED_VARS = 1000;

const isName = (value: string): boolean => value !== "" && !/^\s*(#|ok(lch|hsl)\()/i.test(value);

/** Follows variables to a colour, and checks it. Those on the way are pointed at their end, so none is followed twice. */
function resolve(value: ColorValue, vars: Map<string, ColorValue>): ColorValue {
  const seen = new Set<string>();
  let current = value;
  while (typeof current === "string" && isName(current) && vars.has(current) && !seen.has(current)) {
    seen.add(current);
    current = vars.get(current) as ColorValue; // it has it
  }
  for (const name of seen) vars.set(name, current);
  if (typeof current === "string" && isName(current)) {
    if (seen.has(current)) throw new Error(`The variable "${current}" refers to itself.`);
    const hint = vars.size > MAX_TYPED_VARS ? "" : suggest(current, vars.keys());
    throw new Error(`"${current}" is neither a colour nor a name in "vars".${hint}`);
  }
  if (current !== "") parseColor(current);
  return current;
}

export function loadThemeFromPath(path: string, options?: ThemeOptions): Theme {
  return readThemeFile(path)(options);
}

/** Gives the function that makes a file's theme for a terminal. If the file is faulty, the error lists the faults. */
export function readThemeFile(path: string): (options?: ThemeOptions) => Theme {
  const json = readJsonFile<ThemeJson>(path, SCHEMA);
  if (!json) throw new Error(`The theme file ${path} is missing or empty. Check the path.`);
  const problems: string[] = [];
  const vars = new Map(Object.entries(json.vars ?? {}));
  const knownEntries = <Value>(record: Record<string, Value>, section: string, known: string[]) => {
    const names = new Set(known);
    const unknown = Object.keys(record).filter((key) => !names.has(key));
    const describe = (key: string): string => `"${section && `${section}.`}${key}" is not known.${suggest(key, known)}`;
    problems.push(...firstFew(unknown, section ? `"${section}"` : "The file", describe));
    return known.filter((key) => Object.hasOwn(record, key)).map((key) => [key, record[key] as Value] as const);
  };
  const resolveAll = (section: "colors" | "export", known: string[]) =>
    knownEntries(json[section] ?? {}, section, known).flatMap(([key, value]) => {
      try {
        return [[key, resolve(value, vars)] as const];
      } catch (error) {
        problems.push(`"${section}.${key}": ${(error as Error).message}`);
        return [];
      }
    });
  const tokens = [...FOREGROUND_TOKENS, ...BACKGROUND_TOKENS];
  knownEntries({ ...json }, "", Object.keys(SCHEMA.properties));
  const colors = Object.fromEntries(resolveAll("colors", tokens));
  const exported = resolveAll("export", ["pageBg", "cardBg", "infoBg"]).filter(([, value]) => value !== "");
  const missing = tokens.filter((token) => json.colors[token] === undefined && !STAND_INS[token]);
  if (missing.length > 0) problems.push(`"colors" lacks ${missing.join(", ")}.`);
  if (!json.name.trim() || json.name.includes("/") || json.name === "system")
    problems.push('"name" cannot be empty, be "system" or hold a "/".');
  if (problems.length > 0)
    throw new Error(`${path} needs correcting:\n${problems.map((line) => `  ${line}`).join("\n")}`);
  const exportColors = Object.fromEntries(exported.map(([key, value]) => [key, colorToHex(parseColor(value))]));
  const { name, appearance } = json;
  return (options = {}) =>
    new Theme(colors, colors, options.mode ?? "truecolor", {
      ...options,
      name,
      appearance,
      sourcePath: path,
      exportColors,
    });
}
