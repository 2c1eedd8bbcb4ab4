/** Builds `dist/`: the binary, the packs of bundled code, and the index of manifests. */
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { build } from "esbuild";
import { assemble, entriesOf } from "../plugins/lib/distro-builder/index.ts";
import { resolveDistribution } from "../registry/distribution.ts";
import type { BuildIndex } from "../registry/linker/bundles.ts";
import { readManifest } from "../registry/manifest.ts";
import { bundleLibraries } from "./libraries.ts";
import { buildLibrary } from "./library.ts";
import { licenceNotices } from "./notices.ts";
import { bundleSources, COMMON, packageOf } from "./units.ts";

const root = dirname(import.meta.dirname);
const dist = join(root, "dist");
const readJson = (path: string) => JSON.parse(readFileSync(join(root, path), "utf8"));

function findPlugins(dir: string): BuildIndex["plugins"] {
  const manifest = readManifest(join(root, dir));
  if (manifest) return [{ dir, manifest }];
  const folders = readdirSync(join(root, dir), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return folders.flatMap(({ name }) => findPlugins(`${dir}/${name}`));
}

const { version, dependencies, optionalDependencies } = readJson("package.json");
const plugins = findPlugins("plugins").sort((a, b) => (a.manifest.name < b.manifest.name ? -1 : 1));
const project = { root, plugins, externals: Object.keys({ ...dependencies, ...optionalDependencies }) };

const distributions: BuildIndex["distributions"] = Object.fromEntries(
  readdirSync(join(root, "registry/distributions")).map((file) => [
    basename(file, ".json"),
    readJson(`registry/distributions/${file}`),
  ]),
);

const sources = await bundleSources(project, entriesOf(plugins));
const libraries = await bundleLibraries(project, sources.libraries);
const { specs } = await resolveDistribution("default", root, { packageDir: root, index: { plugins, distributions } });
const verbs = plugins.flatMap(({ manifest }) => (manifest.verbs ? [manifest.verbs] : []));
const enforcers = plugins.flatMap(({ manifest: { name, enforces } }) => (enforces ? { name, enforces } : []));
const stock = { version, verbs, enforcers, plugins, units: [...sources.units, ...libraries.units] };

rmSync(dist, { recursive: true, force: true });
mkdirSync(dist);
for (const name of new Set(plugins.flatMap(({ manifest }) => manifest.build?.browser ?? []))) {
  const target = { outfile: join(dist, "browser", `${name}.js`), globalName: packageOf(name).replace(/\W/g, "_") };
  const options = { absWorkingDir: root, bundle: true, minify: true, metafile: true, logLevel: "silent" } as const;
  libraries.inputs.push(...Object.keys((await build({ ...options, ...target, entryPoints: [name] })).metafile.inputs));
}
const binary = await build({
  ...COMMON,
  entryPoints: [join(root, "registry/bin.ts")],
  supported: {},
  define: { "import.meta.dirname": "__dirname" },
  banner: { js: "#!/usr/bin/env node" },
});
writeFileSync(join(dist, "pi.cjs"), binary.outputFiles?.[0]?.text ?? "", { mode: 0o755 });
writeFileSync(join(dist, "LICENSES.txt"), licenceNotices(root, [...sources.inputs, ...libraries.inputs]));
await buildLibrary(project);
// Last, since the date of the index tells whether the build is complete and current.
assemble(dist, stock, { specs, distributions });
