/** Deleting a feature's folder leaves source that compiles. `test/registry/removal.test.ts` runs what is left. */
import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { createWorld, ROOT } from "../support/world.ts";

/** What every session needs, and the libraries. */
const BASE = /^plugins\/(contracts|core|lib|models\/(auth|config-values|model-choice|models)|session\/log)\//;
/** Plugins that are parts of one feature, and are deleted together. */
const WHOLES = /^plugins\/(mcp|review|sdk|server|modes\/acp|modes\/rpc(?=\/|-bridge))/;

const read = (file) => readFileSync(join(ROOT, file), "utf8");
const { plugins } = JSON.parse(read("dist/index.json"));
const isUnder = (dirs, path) => dirs.some((dir) => `${path}/`.startsWith(`${dir}/`));
const featureOf = ({ dir }) => WHOLES.exec(`${dir}/`)?.[0] ?? dir;

/** These plugins, and all that require them. */
function withDependents(gone) {
  const provided = gone.flatMap(({ manifest }) => manifest.provides);
  const more = plugins.filter(
    (plugin) => !gone.includes(plugin) && plugin.manifest.requires.some((name) => provided.includes(name)),
  );
  return more.length > 0 ? withDependents([...gone, ...more]) : gone;
}

/** How each kind of merged member looks where it is used. */
const USES = {
  Services: (name) => `(use|load|get|canLoad|provide)\\("${name}"`,
  Hooks: (name) => `(on|hook)\\("${name}"`,
  Settings: (name) => `settings.get\\("${name}"`,
  SessionEvents: (name) => `(case|===) "${name}"`,
  Pi: (name) => `pi.${name}\\b`,
  Context: (name) => `ctx.${name}\\b`,
  CommandContext: (name) => `ctx.${name}\\b`,
  UI: (name) => `ui.${name}\\b`,
};

function usesOfDeclarations(text) {
  return [...text.matchAll(/^ {2}interface (\w+) \{\n(.*?)^ {2}\}/gms)].flatMap(([, kind, body]) =>
    [...body.matchAll(/^ {4}(?:readonly )?"?([\w.:-]+?)"?[?(<:][ (\w)]/gm)].flatMap(
      ([, name]) => USES[kind]?.(name) ?? [],
    ),
  );
}

const sources = readdirSync(join(ROOT, "plugins"), { recursive: true })
  .filter((name) => name.endsWith(".ts") && !name.endsWith("scaffold.ts"))
  .map((name) => {
    const [file, text] = [`plugins/${name}`, read(`plugins/${name}`)];
    const imports = [...text.matchAll(/(?:from |import\(|declare module )"((?:\.\.|pi-)[^"]+)"/g)].map(([, id]) =>
      id.startsWith(".") ? join(dirname(file), id) : id,
    );
    return { file, text, imports, declared: usesOfDeclarations(text) };
  });

/** What the source that would be left takes from a feature's folders. */
function tiesTo(feature) {
  const own = plugins.filter((plugin) => featureOf(plugin) === feature);
  const [dirs, gone] = [own, withDependents(own)].map((list) => list.map(({ dir }) => dir));
  const modules = own.flatMap(({ manifest }) => Object.keys(manifest.modules ?? {}));
  const left = sources.filter(({ file }) => !isUnder(gone, file));
  const uses = sources
    .flatMap(({ file, declared }) => (isUnder(dirs, file) ? declared : []))
    .filter((use) => !left.some(({ declared }) => declared.includes(use)));
  const use = uses.length > 0 && new RegExp(uses.join("|"), "g");
  return left.flatMap(({ file, text, imports }) => {
    const taken = imports.filter((id) => modules.includes(id) || isUnder(dirs, id));
    return [...taken, ...((use && text.match(use)) || [])].map((tie) => `${file}: ${tie}`);
  });
}

test("only plugins that require a feature import from its folder, or use what is declared there", () => {
  const features = new Set(plugins.filter(({ dir }) => !BASE.test(`${dir}/`)).map(featureOf));
  expect([...features].flatMap(tiesTo)).toEqual([]);
});

test("the source compiles without compaction, MCP, bash and the terminal UI", async () => {
  const world = await createWorld();
  for (const path of ["kernel", "registry", "plugins", "build", "package.json", "tsconfig.json"])
    cpSync(join(ROOT, path), world.path(path), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), world.path("node_modules"));
  const folders = ["session/compaction", "mcp", "tools/bash", "tui"].map((dir) => `plugins/${dir}`);
  for (const { dir } of withDependents(plugins.filter(({ dir }) => isUnder(folders, dir))))
    rmSync(world.path(dir), { recursive: true });
  const tsc = [join(ROOT, "node_modules/typescript/bin/tsc"), "-p", world.path("tsconfig.json")];
  expect(spawnSync(process.execPath, tsc, { encoding: "utf8" })).toMatchObject({ stdout: "", status: 0 });
});
