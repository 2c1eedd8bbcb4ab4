import { type FlagSpec, type PluginSpec, suggest } from "pi-microkernel/plugin";

export type FlagValues = Record<string, string | string[] | boolean | undefined>;

export interface Arguments {
  /** By long name. */
  flags: FlagValues;
  positionals: string[];
}

/** The flags that the manifests of these plugins declare. */
export function declaredFlags(specs: readonly PluginSpec[]): Record<string, FlagSpec> {
  return Object.assign({}, ...specs.map(({ manifest }) => manifest.flags));
}

/**
 * Parses a command line. `util.parseArgs` cannot: Pi's has short flags of several letters, and optional values.
 * With `isLenient`, an unknown long flag, or a switch with a value, is passed over: an extension may yet take the name.
 */
export function parseArguments(argv: readonly string[], specs: Record<string, FlagSpec>, isLenient = false): Arguments {
  const flags: FlagValues = {};
  const positionals: string[] = [];
  for (let at = 0; at < argv.length; at++) {
    const argument = argv[at] ?? "";
    if (argument === "--") return { flags, positionals: [...positionals, ...argv.slice(at + 1)] };
    const [, dashes, typed = "", inline] = /^(--?)([a-z][\w.:-]*)(?:=(.*))?$/is.exec(argument) ?? [];
    if (!dashes) {
      // Editors and web pages turn `--` into a dash, and the option would go to the model as a prompt.
      const meant = /^[–—]-?([a-z][\w-]*)(=|$)/.exec(argument)?.[1];
      if (meant && Object.hasOwn(specs, meant))
        throw new Error(`${argument} starts with a long dash. Type two hyphens: --${meant}`);
      positionals.push(argument);
      continue;
    }
    const name = dashes === "--" ? typed : Object.keys(specs).find((key) => specs[key]?.short === typed);
    const spec = name && Object.hasOwn(specs, name) ? specs[name] : undefined;
    if (!name || !spec) {
      if (isLenient && dashes === "--") continue;
      const hint = suggest(
        `--${typed}`,
        Object.keys(specs).map((key) => `--${key}`),
      );
      throw new Error(
        `Unknown option ${dashes}${typed}.${hint} --help lists the options, and a prompt that starts with a dash goes after --.`,
      );
    }
    if (spec.type === "boolean") {
      if (inline !== undefined && !/^(true|false)$/.test(inline)) {
        if (isLenient) continue;
        throw new Error(`--${name} takes no value.`);
      }
      flags[name] = inline !== "false";
      continue;
    }
    const value = inline ?? (spec.type === "optional" && /^[-@]/.test(argv[at + 1] ?? "-") ? true : argv[++at]);
    if (value === undefined) throw new Error(`--${name} needs a value.`);
    if (spec.choices && value !== true && !spec.choices.includes(value)) {
      throw new Error(`--${name} cannot be "${value}". Use one of: ${spec.choices.join(", ")}.`);
    }
    flags[name] = spec.type === "strings" ? [...((flags[name] as string[] | undefined) ?? []), String(value)] : value;
  }
  return { flags, positionals };
}

/** A command line to show, which a POSIX shell would split into these words. */
export function formatCommand(words: readonly string[]): string {
  return words.map((word) => (/^[\w./:=-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}

/** Rows as aligned columns, two spaces apart. */
export function formatColumns(rows: readonly (readonly string[])[], indent = ""): string {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  return rows
    .map(
      (row) =>
        `${indent}${row
          .map((cell, column) => cell.padEnd(widths[column] ?? 0))
          .join("  ")
          .trimEnd()}\n`,
    )
    .join("");
}

/** The help for some flags, one line each. */
export function describeFlags(specs: Record<string, FlagSpec>): string {
  const rows = Object.entries(specs)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, { short, type, value = "value", description, choices }]) => {
      const argument = type === "boolean" ? "" : type === "optional" ? ` [${value}]` : ` <${value}>`;
      return [
        `--${name}${short ? `, -${short}` : ""}${argument}`,
        choices ? `${description}: ${choices.join(", ")}` : description,
      ];
    });
  return formatColumns(rows, "  ");
}
