/** Packages under `node_modules`. Node runs them, once per process, unless they need the linker. */
import { existsSync, readFileSync } from "node:fs";
import nodeModule from "node:module";
import { join, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { MaybePromise } from "../../kernel/index.ts";
import type { Bundles } from "./bundles.ts";

const MARKER = `${sep}node_modules${sep}`;

export class Installed {
  readonly #dependencies = new Map<string, string[]>();

  constructor(readonly bundles: Bundles) {}

  /** A file's exports. Calls `link` for one that is not installed JavaScript, or imports a name that `isServed`. */
  import(
    file: string,
    canWait: boolean,
    isServed: (name: string) => boolean,
    link: () => unknown,
  ): MaybePromise<unknown> {
    if (/\.[cm]?tsx?$/.test(file) || !file.includes(MARKER)) return link();
    const dependencies = this.#dependencies.get(file) ?? dependenciesOf(file);
    this.#dependencies.set(file, dependencies);
    if (dependencies.some(isServed)) return link();
    const { cacheDir, nativeRequire, nativeImport } = this.bundles;
    // From Node 22 on, an extension's libraries need not be compiled again at every start.
    (nodeModule as { enableCompileCache?(dir: string): unknown }).enableCompileCache?.(join(cacheDir, "node"));
    try {
      return nativeRequire(file);
    } catch (error) {
      const { code = "", message } = error as NodeJS.ErrnoException;
      // One of its other files, or of its own dependencies, imports such a module.
      const missing = code.endsWith("MODULE_NOT_FOUND") && /'([^']+)'/.exec(message)?.[1];
      if (missing && isServed(missing)) return link();
      if (!canWait || !code.startsWith("ERR_REQUIRE_")) throw error;
      return nativeImport(pathToFileURL(file).href).then((exports) => ({ ...exports, __esModule: true }));
    }
  }
}

/** The packages that `file` imports, and those that the installed package holding it says it needs. */
function dependenciesOf(file: string): string[] {
  const start = file.lastIndexOf(MARKER) + MARKER.length;
  const [first = "", second = ""] = file.slice(start).split(sep);
  const path = join(file.slice(0, start), first, first.startsWith("@") ? second : "", "package.json");
  const { dependencies, peerDependencies } = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
  const imports = readFileSync(file, "latin1").matchAll(/(?:from|import|require)\s?\(?["']([@\w][\w./-]*)["']/g);
  return [...Object.keys({ ...dependencies, ...peerDependencies }), ...[...imports].map(([, name = ""]) => name)];
}
