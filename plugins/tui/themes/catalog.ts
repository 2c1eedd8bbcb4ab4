import { readdirSync, statSync } from "node:fs";
import { join, parse } from "node:path";
import { resolveUserPath } from "pi-lib/paths";
import { BUILTIN_THEMES, builtinTheme, readThemeFile, themeOptions } from "pi-lib/theme";
import { messageOf } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import type { Themes } from "../../contracts/themes.ts";

function filesAt(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  const names = readdirSync(path).filter((name) => /^[^.].*\.json$/i.test(name));
  return names.sort().map((name) => join(path, name));
}

/** Reads every theme file. Of two with one name, the later place wins: the user's, the project's, then `--theme`. */
export function createCatalog(pi: Pi, warned: Set<string>): Themes {
  const host = pi.use("host");
  const flags = pi.use("flags");
  const scope = pi.use("scope");
  const orWarn = <T>(work: () => T): T | undefined => {
    try {
      return work();
    } catch (error) {
      if (!warned.has(messageOf(error))) scope.warn(messageOf(error));
      warned.add(messageOf(error));
      return undefined;
    }
  };
  const roots = [
    ...(flags.isSet("no-themes") ? [] : pi.use("resources").roots("themes")),
    ...flags.strings("theme").map((path) => ({ path: resolveUserPath(host.cwd, path), admits: () => true })),
  ];
  const paths = new Map<string, string | undefined>(BUILTIN_THEMES.map((name) => [name, undefined]));
  const makers = new Map<string, ReturnType<typeof readThemeFile>>();
  /** A theme also answers to its name in any letter case, and to its file's name. */
  const aliases = new Map<string, string>(BUILTIN_THEMES.map((name) => [name, name]));
  const loose = (name: string): string => name.trim().toLowerCase();
  for (const file of roots.flatMap(({ path, admits }) => orWarn(() => filesAt(path).filter(admits)) ?? [])) {
    const make = orWarn(() => readThemeFile(file));
    const name = orWarn(() => make?.().name);
    if (!make || !name) continue;
    makers.set(name, make);
    paths.set(name, file);
    aliases.set(loose(parse(file).name), name).set(loose(name), name);
  }
  return {
    list: () => [...paths].map(([name, path]) => ({ name, path })),
    load(given, options = themeOptions(host.env)) {
      const name = paths.has(given) ? given : (aliases.get(loose(given)) ?? given);
      const builtin = BUILTIN_THEMES.find((each) => each === name);
      return makers.get(name)?.(options) ?? (builtin && builtinTheme(builtin, options));
    },
  };
}
