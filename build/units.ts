import { existsSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, relative, resolve, sep } from "node:path";
import { type BuildOptions, build, type Plugin as EsbuildPlugin } from "esbuild";
import { type Unit, withoutSharedHelpers } from "../plugins/lib/distro-builder/packs.ts";
import { type BuildIndex, UNIT_PREFIX } from "../registry/linker/bundles.ts";
import { withLazyExports } from "./lazy-exports.ts";

export interface Project {
  root: string;
  plugins: BuildIndex["plugins"];
  /** Packages that are installed beside the build rather than bundled into it. */
  externals: string[];
}

export const COMMON: BuildOptions = {
  bundle: true,
  write: false,
  format: "cjs",
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  legalComments: "none",
  logLevel: "silent",
  // Packs run through `node:vm`, where `import()` is not available.
  supported: { "dynamic-import": false },
};

/** The libraries of which the registry, and so every start, takes only the few functions that it calls. */
const REGISTRY_INLINE = ["@sinclair/typebox", "jsonc-parser"];

export function packageOf(specifier: string): string {
  return specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
}

/**
 * Bundles the given source files, and every file that they load with `import("./…")`, each into a unit of its own.
 * Returns the units, the import names of the libraries that they leave out, and the library files that they took in.
 */
export async function bundleSources(
  project: Project,
  entries: string[],
): Promise<{ units: Unit[]; libraries: Set<string>; inputs: string[] }> {
  const units: Unit[] = [];
  const inputs: string[] = [];
  const libraries = new Set<string>();
  const known = new Set(entries);
  const modules = new Map(
    project.plugins.flatMap(({ dir, manifest }) =>
      Object.entries(manifest.modules ?? {}).map(([name, file]) => [name, `${dir}/${file}`]),
    ),
  );
  for (let round = entries; round.length > 0; ) {
    const found: string[] = [];
    const onUnit = (id: string): void => {
      if (id.startsWith("npm:")) libraries.add(id.slice("npm:".length));
      else if (!known.has(id) && known.add(id)) found.push(id);
    };
    const { outputFiles = [], metafile } = await build({
      ...COMMON,
      absWorkingDir: project.root,
      entryPoints: round.map((id) => ({ in: join(project.root, id), out: id })),
      outdir: "out",
      metafile: true,
      minifyWhitespace: true,
      lineLimit: 200,
      define: { "import.meta.dirname": "__dirname", "import.meta.filename": "__filename" },
      plugins: [importRules(project, modules, onUnit)],
    });
    for (const { path, text } of outputFiles) {
      const name = posix(relative(project.root, path));
      const imports = metafile.outputs[name]?.imports ?? [];
      const loads = imports.flatMap(({ path }) =>
        path.startsWith(UNIT_PREFIX) ? path.slice(UNIT_PREFIX.length).replace(LAZY, "") : [],
      );
      const inlined = Object.keys(metafile.outputs[name]?.inputs ?? {})
        .filter((input) => !input.includes("node_modules/"))
        .flatMap((input) => metafile.inputs[input]?.imports ?? [])
        .flatMap(({ path, original }) => (path.includes("node_modules/") ? `npm:${original}` : []));
      const needs = imports
        .filter(({ path }) => !path.endsWith(LAZY))
        .flatMap(({ path }) =>
          path.startsWith(UNIT_PREFIX) ? path.slice(UNIT_PREFIX.length) : (modules.get(path) ?? []),
        );
      units.push({
        id: name.slice("out/".length, -".js".length),
        code: withoutSharedHelpers(text.replaceAll(`${LAZY}"`, '"')),
        needs,
        loads: [...loads, ...inlined],
      });
    }
    inputs.push(...Object.keys(metafile.inputs));
    round = found;
  }
  return { units, libraries, inputs };
}

/** Marks an `import()` or `require()`, which esbuild's report no longer tells from an import statement. */
const LAZY = "?lazy";

function posix(path: string): string {
  return path.replaceAll(sep, "/");
}

/** Decides what each import becomes, and refuses those that would tie a plugin to its place in this repository. */
function importRules(project: Project, modules: Map<string, string>, onUnit: (id: string) => void): EsbuildPlugin {
  return {
    name: "import-rules",
    setup(esbuild) {
      for (const { dir } of project.plugins.filter(({ manifest }) => manifest.build?.split)) {
        esbuild.onLoad({ filter: new RegExp(dir.replace(/\W/g, ".")) }, ({ path }) => {
          const contents = withLazyExports(readFileSync(path, "utf8"));
          return contents ? { contents } : undefined;
        });
      }
      esbuild.onResolve({ filter: /./ }, ({ path, importer, kind }) => {
        // A path given here, rather than found by esbuild, gets Babel's rules for default imports, as linked source does.
        if (kind === "entry-point") return { path };
        if (isBuiltin(path)) return { external: true };
        // The formatter of jsonc-parser fills a table as it loads, which would keep it in a bundle that only parses.
        if (/jsonc-parser.lib.esm/.test(importer))
          return { path: resolve(dirname(importer), `${path}.js`), sideEffects: false };
        if (importer.includes(`${sep}node_modules${sep}`)) return undefined;
        const from = posix(relative(project.root, importer));
        const plugin = project.plugins.find(({ dir }) => from.startsWith(`${dir}/`));
        const lazy = kind === "import-statement" ? "" : LAZY;
        const asUnit = (id: string) => {
          onUnit(id);
          return { path: UNIT_PREFIX + id + lazy, external: true };
        };
        if (path.startsWith(".")) {
          const file = resolve(dirname(importer), path);
          const id = posix(relative(project.root, file));
          if (!existsSync(file)) return { errors: [{ text: `There is no file "${path}".` }] };
          if (plugin && !id.startsWith(`${plugin.dir}/`)) {
            return {
              errors: [
                { text: `"${path}" leaves the plugin's folder. Import types only, or use a service or a module.` },
              ],
            };
          }
          return lazy || plugin?.manifest.build?.split ? asUnit(id) : { path: file };
        }
        const { requires = [], optional = [], provides = [], build } = plugin?.manifest ?? {};
        if ([...requires, ...optional, ...provides].includes(`module:${path}`))
          return { path: path + lazy, external: true };
        if (modules.has(path) && path.startsWith("pi-")) {
          return { errors: [{ text: `Add "module:${path}" to "requires" in ${plugin?.dir}/plugin.json.` }] };
        }
        if (["pi-microkernel", ...project.externals].includes(packageOf(path))) return { external: true };
        // A library that is inlined still gets its unit, for a copy of the plugin that runs from source.
        const library = asUnit(`npm:${path}`);
        return (plugin ? build?.inline : REGISTRY_INLINE)?.includes(packageOf(path)) ? undefined : library;
      });
    },
  };
}
