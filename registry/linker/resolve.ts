import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

const ENDINGS = [".ts", ".tsx", ".mts", ".cts", ".js", ".mjs", ".cjs", ".json"];

export function isPath(id: string): boolean {
  return id.startsWith(".") || id.startsWith("file:") || isAbsolute(id);
}

/** The file that a relative import means: it may lack its ending, say `.js` for `.ts`, or name a folder. */
export function resolvePath(id: string, from: string): string {
  const base = id.startsWith("file:") ? fileURLToPath(id) : resolve(dirname(from), id);
  const file = [
    base,
    base.replace(/\.([cm]?)js(x?)$/, ".$1ts$2"),
    ...ENDINGS.map((ending) => base + ending),
    ...ENDINGS.map((ending) => `${base}${sep}index${ending}`),
  ].find((candidate) => existsSync(candidate) && statSync(candidate).isFile());
  if (!file) throw notFound(`Cannot find "${id}", which ${from} imports.`);
  return realpathSync.native(file);
}

/** The file of an installed package, by Node's rules. */
export function resolvePackage(id: string, from: string, condition: "import" | "require"): string | undefined {
  const { resolveModulePath } = require("exsolve") as typeof import("exsolve");
  const options = { from, try: true, cache: false, extensions: ENDINGS, suffixes: ["", "/index"] } as const;
  const attempt = (name: string) =>
    resolveModulePath(id, { ...options, suffixes: [...options.suffixes], conditions: ["node", name] });
  return attempt(condition) ?? attempt(condition === "import" ? "require" : "import");
}

export function notFound(message: string): Error {
  return Object.assign(new Error(message), { code: "MODULE_NOT_FOUND" });
}
