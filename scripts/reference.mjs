// Prints docs/reference.md from the manifests and from the comments on the hooks. Run after a build.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (path) => readFileSync(join(root, path), "utf8");
const { plugins } = JSON.parse(read("dist/index.json"));
const code = (text) => (text === undefined ? "" : `\`${text}\``);
const nameIn = ([cell]) => cell.replace(/[`[\]]/g, " ");
const byFirstCell = (a, b) => (nameIn(a) < nameIn(b) ? -1 : 1);
const table = (heads, rows) =>
  [heads, heads.map(() => "---"), ...rows.sort(byFirstCell)]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");
const each = (key, row) =>
  plugins.flatMap(({ manifest }) =>
    Object.entries(manifest[key] ?? {}).map((entry) => [...row(...entry), code(manifest.name)]),
  );

function fail(message) {
  throw new Error(message);
}

const sourcesIn = (dir) => readdirSync(join(root, dir), { recursive: true }).filter((name) => name.endsWith(".ts"));
const contracts = sourcesIn("plugins/contracts");

function hooksIn(dir, owner, files = sourcesIn(dir)) {
  return files.flatMap((file) => {
    const blocks = read(join(dir, file)).matchAll(/^( *)(?:export )?interface Hooks \{\n(.*?)^\1\}/gms);
    return [...blocks].flatMap(([, indent, body]) =>
      [...body.matchAll(new RegExp(`^${indent}  (?:/\\*\\*(.*?)\\*/\\n *)?(\\w+):`, "gms"))].map(
        ([, comment, name]) => [
          code(name),
          (comment ?? fail(`The hook ${name} in ${dir}/${file} needs a comment.`)).replace(/\n *\*?/g, "").trim(),
          `[${owner}](../${dir}/${file})`,
        ],
      ),
    );
  });
}

const hooks = [
  ...hooksIn("registry", "registry"),
  ...plugins.flatMap(({ dir, manifest }) => hooksIn(dir, manifest.name)),
  ...contracts.flatMap((file) => hooksIn("plugins/contracts", file.replace(/\.ts$/, ""), [file])),
];
const services = plugins.flatMap(({ manifest: { name, provides, verbs = {} } }) =>
  provides
    .filter((service) => !service.includes(":") || verbs[service])
    .map((service) => [code(service), (verbs[service] ?? []).map(code).join(", "), code(name)]),
);

function valuesOf({ anyOf, enum: choices, type, minimum, maximum }) {
  if (anyOf) return anyOf.map(valuesOf).join(", ");
  if (choices) return choices.map((choice) => code(JSON.stringify(choice))).join(", ");
  return minimum !== undefined && maximum !== undefined ? `${minimum} to ${maximum}` : [type].flat().join(", ");
}

const commands = plugins.flatMap(({ manifest: { name, data } }) =>
  (data?.usage ?? []).map(([words, description]) => [code(`pi ${words}`), description, code(name)]),
);
const settings = each("settings", (key, spec) => [
  code(key),
  spec.description + (spec.userOnly ? " (user's file only)" : ""),
  valuesOf(spec),
  code(JSON.stringify(spec.default)),
]);
const flags = each("flags", (name, { short, type, value = "value", description, choices }) => [
  code(`--${name}${{ boolean: "", optional: ` [${value}]` }[type] ?? ` <${value}>`}`) +
    (short ? `, ${code(`-${short}`)}` : ""),
  choices ? `${description}: ${choices.map(code).join(", ")}` : description,
]);
const rows = plugins.map(({ dir, manifest }) => [
  `[${manifest.name}](../${dir})`,
  manifest.description,
  manifest.scope,
  manifest.start,
]);

console.log(`# Reference

Generated from the source by \`npm run docs\`. Links lead to the types.

## Subcommands

${table(["Command", "Does", "Plugin"], commands)}

## Flags

${table(["Flag", "Meaning", "Plugin"], flags)}

## Settings

${table(["Key", "Meaning", "Values", "Default", "Plugin"], settings)}

## Hooks

Notify, transform and guard are [kinds of hook](plugins.md#the-core-verbs). The \`setup_\` hooks are the steps of
[opening a session](architecture.md#opening-a-session).

${table(["Hook", "When it fires, and how results combine", "Declared by"], hooks)}

## Services

Services with a colon in their name belong to [families](plugins.md#families), and are listed only if they add verbs.

${table(["Service", "Verbs that it adds to `pi`", "Plugin"], services)}

## Plugins

${table(["Plugin", "Does", "Scope", "Starts"], rows)}`);
