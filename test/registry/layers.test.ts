import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/world.ts";

const sourcesOf = (dir) =>
  readdirSync(join(ROOT, dir), { recursive: true })
    .filter((name) => name.endsWith(".ts"))
    .map((name) => join(dir, name));
const read = (file) => readFileSync(join(ROOT, file), "utf8");
const importsOf = (file, pattern = /(?:from |import\(|require\()"([^"]+)"/g) =>
  [...read(file).matchAll(pattern)].map(([, id]) =>
    id.startsWith(".") ? relative(ROOT, join(ROOT, dirname(file), id)) : id,
  );
const { plugins } = JSON.parse(read("dist/index.json"));

test("the kernel imports only itself, tapable and async_hooks", () => {
  const outside = sourcesOf("kernel")
    .flatMap((file) => importsOf(file))
    .filter((id) => !id.startsWith("kernel/"));
  expect([...new Set(outside)].sort()).toEqual(["node:async_hooks", "tapable"]);
});

test("neither the kernel nor the registry imports or names a plugin", () => {
  const names = plugins.map(({ manifest }) => manifest.name).filter((name) => name.includes("-"));
  for (const file of [...sourcesOf("kernel"), ...sourcesOf("registry")]) {
    expect(
      importsOf(file).filter((id) => /^(plugins|pi-)/.test(id)),
      file,
    ).toEqual([]);
    expect(
      names.filter((name) => read(file).includes(`"${name}"`)),
      file,
    ).toEqual([]);
  }
});

test("no plugin imports code from outside its folder by path, or reads the process's folder", () => {
  expect(plugins.length).toBeGreaterThan(20);
  for (const { dir } of plugins) {
    for (const file of sourcesOf(dir)) {
      const values = importsOf(file, /^(?:import|export) (?!type )[^;]*?from "(\.[^"]+)"/gm);
      expect(
        values.filter((id) => !id.startsWith(`${dir}/`)),
        file,
      ).toEqual([]);
      if (!dir.startsWith("plugins/sdk")) expect(read(file), file).not.toContain("process.cwd()");
    }
  }
});

test("no plugin outside the adapter uses it", () => {
  const isAdapter = ({ dir }) => dir.startsWith("plugins/sdk/");
  const offered = plugins.filter(isAdapter).flatMap(({ manifest }) => manifest.provides);
  for (const { dir, manifest } of plugins.filter((plugin) => !isAdapter(plugin))) {
    const imports = sourcesOf(dir)
      .filter((file) => !file.endsWith("scaffold.ts"))
      .flatMap((file) => importsOf(file));
    const used = [...manifest.requires, ...manifest.optional, ...imports.map((id) => `module:${id}`)];
    const isOfAdapter = (name) => /^module:(pi-|@earendil)/.test(name) && offered.includes(name);
    expect([...used.filter(isOfAdapter), ...imports.filter((id) => id.startsWith("plugins/sdk/"))], dir).toEqual([]);
  }
});

test("every built-in has a description, and every service that one requires has a provider", () => {
  const provided = new Set(["session", "host", "scope", ...plugins.flatMap(({ manifest }) => manifest.provides)]);
  for (const { manifest } of plugins) {
    expect(manifest.description, manifest.name).toBeTruthy();
    expect(
      manifest.requires.filter((service) => !provided.has(service)),
      manifest.name,
    ).toEqual([]);
  }
});

test("the shipped distributions name only plugins that exist", () => {
  const names = plugins.map(({ manifest }) => manifest.name);
  const { distributions } = JSON.parse(read("dist/index.json"));
  const listed = Object.values(distributions).flatMap(({ add = [], remove = [] }) => [...add, ...remove]);
  expect(listed.filter((name) => !name.includes("*") && !names.includes(name))).toEqual([]);
});
