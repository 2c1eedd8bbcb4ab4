import { existsSync, rmSync } from "node:fs";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { createRepository, startRegistry } from "../../support/registry.ts";
import { createWorld } from "../../support/world.ts";
import { announcing, loaded, settingsOf } from "./support.ts";

vi.setConfig({ testTimeout: 180_000, hookTimeout: 180_000 });

let registry = undefined as Awaited<ReturnType<typeof startRegistry>>;
beforeAll(async () => {
  registry = await startRegistry();
  await registry.publish({ name: "tools" }, { "extensions/a.ts": announcing("one"), "prompts/go.md": "Go" });
});
afterAll(() => registry.close());

async function online(options) {
  const world = await createWorld(options);
  Object.assign(world.env, registry.env);
  return world;
}

const LOCK = "~/.pi/agent/packages-lock.json";

test("an npm package is installed, pinned, restored at its pin, updated and removed", async () => {
  const world = await online();
  await registry.publish({ name: "@me/moving" }, { "extensions/a.ts": announcing("one") });
  expect(await world.run(["install", "npm:@me/moving"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("(1.0.0)"),
  });
  expect(settingsOf(world, LOCK)["npm:@me/moving"].integrity).toMatch(/^sha512-/);
  expect((await loaded(world, [], { env: { PATH: "" } })).extensions).toEqual(["one"]);

  await registry.publish({ name: "@me/moving", version: "2.0.0" }, { "extensions/a.ts": announcing("two") });
  rmSync(world.path("~/.pi/agent/npm"), { recursive: true });
  expect((await loaded(world)).extensions).toEqual(["one"]);
  expect((await world.run(["update", "--extensions"])).stdout).toContain("Updated npm:@me/moving (2.0.0)");
  expect((await loaded(world)).extensions).toEqual(["two"]);
  expect((await world.run(["list"])).stdout).toContain("npm/node_modules/@me/moving (2.0.0)");

  expect((await world.run(["uninstall", "npm:@me/moving"])).code).toBe(0);
  expect(settingsOf(world).packages).toEqual([]);
  expect(existsSync(world.path("~/.pi/agent/npm/node_modules/@me/moving"))).toBe(false);
});

test("a package whose hash is not the pinned one does not load", async () => {
  const files = { [LOCK]: { "npm:tools": { source: "npm:tools", version: "1.0.0", integrity: "sha512-other" } } };
  const result = await loaded(await online({ files, settings: { packages: ["npm:tools"] } }));
  expect(result.extensions).toEqual([]);
  expect(result.said).toContain("is not what was pinned");
});

test("install scripts run only when they are allowed", async () => {
  const world = await online();
  await registry.publish({ name: "scripted", scripts: { postinstall: 'touch "$HOME/ran"' } }, { "prompts/p.md": "P" });
  expect((await world.run(["install", "npm:scripted"])).stdout).toMatch(
    /scripts of scripted were not run.*--allow-scripts/,
  );
  expect((await loaded(world)).resources).toEqual(["p"]);
  expect(existsSync(world.path("~/ran"))).toBe(false);
  await world.run(["install", "npm:scripted", "--allow-scripts"]);
  expect(existsSync(world.path("~/ran"))).toBe(true);
});

test("a plugin brings the plugin that it depends on, or uses one that is installed", async () => {
  const world = await online();
  const user = (name) => ({
    "plugin.json": { name, requires: ["greeting"] },
    "index.ts": `export default (pi) => console.error("loaded ${name}-" + pi.use("greeting"));`,
  });
  await registry.publish(
    { name: "base" },
    {
      "plugin.json": { name: "base", provides: ["greeting"] },
      "index.ts": 'export default (pi) => pi.provide("greeting", "hi");',
    },
  );
  await registry.publish({ name: "top", dependencies: { base: "1" } }, user("top"));
  for (const [name, content] of Object.entries(user("local"))) world.write(`local/${name}`, content);
  expect((await world.run(["install", "./local"])).stderr).toContain("greeting");
  expect((await world.run(["install", "npm:top", "./local"])).code).toBe(0);
  expect((await loaded(world)).extensions).toEqual(["top-hi", "local-hi"]);
});

test("-e tries a package without saving it, and has it offline afterwards", async () => {
  const world = await online();
  expect(await loaded(world, ["-e", "npm:tools"])).toMatchObject({ extensions: ["one"], resources: ["go"] });
  expect((await loaded(world, ["-e", "npm:tools", "--offline"], { env: { PATH: "" } })).extensions).toEqual(["one"]);
  expect(settingsOf(world).packages).toBeUndefined();
});

test("a git package follows its ref, and an update that fails or is killed leaves the old version", async () => {
  const world = await online();
  const repository = await createRepository(world);
  const first = await repository.commit({ "extensions/a.ts": announcing("one") }, "v1");
  await repository.commit({ "extensions/a.ts": announcing("two") });
  await world.run(["install", `${repository.source}@v1`]);
  expect(Object.values(settingsOf(world, LOCK))).toMatchObject([{ commit: first }]);
  expect((await loaded(world)).extensions).toEqual(["one"]);
  expect((await world.run(["install", `${repository.source}@v9`])).stderr).toContain('no branch, tag or commit "v9"');
  await world.run(["install", repository.source]);
  expect(settingsOf(world).packages).toEqual([repository.source]);

  await repository.commit({ "extensions/a.ts": "export default (" });
  expect(await world.run(["update", repository.source])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/does not load.*a\.ts/s),
  });
  await repository.commit({ "extensions/a.ts": 'export default () => { process.kill(process.ppid, "SIGKILL"); };' });
  expect((await world.run(["update", repository.source])).signal).toBe("SIGKILL");
  expect((await loaded(world)).extensions).toEqual(["two"]);
});

test("a project's package is installed only once the project is trusted, and -l keeps that trust", async () => {
  const world = await online();
  const repository = await createRepository(world);
  await repository.commit({ "extensions/a.ts": announcing("git") });
  world.write(".pi/settings.json", { packages: [repository.source] });
  expect((await loaded(world)).extensions).toEqual([]);
  expect(existsSync(world.path(".pi/git"))).toBe(false);
  expect((await world.run(["install", "-l", "npm:tools"])).code).toBe(1);
  await world.run(["trust", "grant"]);
  expect((await loaded(world)).extensions).toEqual(["git"]);
  await world.run(["install", "-l", "npm:tools"]);
  expect((await loaded(world)).extensions).toEqual(["git", "one"]);
});

test("what cannot work is refused with the reason, and nothing is saved", async () => {
  const world = await online({
    files: { "bad.ts": "export default (", "empty/README.md": "", "good.ts": announcing("good") },
  });
  const before = world.read("~/.pi/agent/settings.json");
  const reasons = {
    "./bad.ts": "does not load",
    "./empty": "nothing to load",
    "some-tools": "npm:some-tools",
    "npm:absent": "404",
    "npm:--global": "does not name an npm package",
    "git:file:///repo@--upload-pack=x": "is not a branch",
    "git:file:///a/../../b": "does not name a git repository",
  };
  for (const [source, reason] of Object.entries(reasons))
    expect(await world.run(["install", source])).toMatchObject({ code: 1, stderr: expect.stringContaining(reason) });
  expect(world.read("~/.pi/agent/settings.json")).toBe(before);

  world.write("~/.pi/agent/settings.json", "{ broken");
  expect(await world.run(["install", "./good.ts"])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("settings.json"),
  });
  expect(world.read("~/.pi/agent/settings.json")).toBe("{ broken");
});

test("pi update says how to update the program, or runs the user's command", async () => {
  const world = await createWorld();
  const { stdout } = await world.run(["update"]);
  expect(stdout).toMatch(/the way that you installed it.*README/);
  expect(stdout).not.toContain("@latest");
  await world.run(["update"], { env: { PI_SELF_UPDATE_COMMAND: "touch {installSpec}" } });
  expect(existsSync(world.path("pi-microkernel@latest"))).toBe(true);
});

test("an update takes the place of what Pi installed", async () => {
  const files = { "~/.pi/agent/npm/node_modules/tools/extensions/a.ts": announcing("from-pi") };
  const world = await online({ files, settings: { packages: [{ source: "npm:tools", prompts: [] }] } });
  expect((await world.run(["update", "tools"])).code).toBe(0);
  expect(await loaded(world)).toMatchObject({ extensions: ["one"], resources: [] });
  expect((await loaded(world, ["-e", "npm:tools@1.0.0"])).extensions).toEqual(["one"]);
});

test("a git package gets its dependencies, and none of its scripts runs", async () => {
  const world = await online();
  await registry.publish({ name: "word" }, { "index.js": 'module.exports = "dependency";' });
  const repository = await createRepository(world);
  await repository.commit({
    "package.json": {
      dependencies: { word: "1" },
      devDependencies: { tools: "1" },
      peerDependencies: { absent: "*" },
      scripts: { prepare: 'touch "$HOME/ran"' },
    },
    "extensions/a.ts": 'import word from "word";\nexport default () => console.error("loaded " + word);',
  });
  expect((await world.run(["install", repository.source])).stdout).toContain("--allow-scripts");
  expect(existsSync(world.path("~/ran"))).toBe(false);
  expect((await loaded(world)).extensions).toEqual(["dependency"]);
});

test("settings that cannot be written stay whole, and the install fails", async () => {
  const world = await createWorld({ files: { "pack/prompts/a.md": "A" }, settings: { padding: "x".repeat(4000) } });
  const before = world.read("~/.pi/agent/settings.json");
  const result = await world.run(["install", "./pack"], { wrap: ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh"] });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("settings.json") });
  expect(world.read("~/.pi/agent/settings.json")).toBe(before);
});

test.each(["npm", "git"])("the dependencies of a package from %s stay at their pins until an update", async (kind) => {
  const world = await online();
  const [deep, middle, top] = ["deep", "middle", "top"].map((name) => `${kind}-${name}`);
  const publishDeep = (version) =>
    registry.publish({ name: deep, version }, { "index.js": `module.exports = "${version}";` });
  await publishDeep("1.0.0");
  await registry.publish(
    { name: middle, dependencies: { [deep]: "1" } },
    { "index.js": `module.exports = require("${deep}");` },
  );
  const manifest = { name: top, dependencies: { [middle]: "1" } };
  const files = {
    "extensions/a.ts": `import word from "${middle}";\nexport default () => console.error("loaded " + word);`,
  };
  const repository = await createRepository(world);
  await (kind === "npm"
    ? registry.publish(manifest, files)
    : repository.commit({ "package.json": manifest, ...files }));
  const source = kind === "npm" ? `npm:${top}@1.0.0` : repository.source;
  await world.run(["install", source]);
  world.write("team.json", { name: "team", extends: "default", add: [source] });
  await world.run(["distro", "lock", "team.json"], { env: { PI_CACHE_DIR: world.path("~/cache") } });
  const lock = world.read(LOCK);
  expect(lock).not.toContain(registry.url);
  await publishDeep("1.1.0");

  /** Starts on a machine that has only the settings and this lock file. */
  async function elsewhere(text) {
    const other = await online({ files: { [LOCK]: text }, settings: { packages: [source] } });
    return loaded(other);
  }
  expect((await elsewhere(lock)).extensions).toEqual(["1.0.0"]);
  const distro = await loaded(world, ["--distro", "team.json", "-ne"], {
    env: { PI_CACHE_DIR: world.path("~/empty") },
  });
  expect(distro.extensions).toEqual(["1.0.0"]);
  const { integrity } = Object.values(JSON.parse(lock))[0].tree[`node_modules/${deep}`];
  const [changed, partial] = [
    await elsewhere(lock.replace(integrity, `sha512-${"A".repeat(86)}==`)),
    await elsewhere(lock.replace(`node_modules/${deep}`, "node_modules/unused")),
  ];
  expect(changed).toMatchObject({ extensions: [], said: expect.stringMatching(/integrity/i) });
  expect(partial).toMatchObject({
    extensions: [],
    said: expect.stringContaining(`${deep}@1.1.0 is not what was pinned`),
  });

  await world.run(["update", source]);
  expect((await loaded(world, [], { env: { PATH: "" } })).extensions).toEqual(["1.1.0"]);
  world.write(LOCK, lock);
  expect((await loaded(world)).extensions).toEqual(["1.0.0"]);
});
