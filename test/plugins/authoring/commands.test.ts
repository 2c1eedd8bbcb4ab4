import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { blocksOf, shellOf } from "../../support/doc-page.ts";
import { call } from "../../support/model-server.ts";
import { userPlugin } from "../../support/plugins.ts";
import { openTerminal } from "../../support/terminal.ts";
import { createWorld, ROOT } from "../../support/world.ts";

const DIR = "~/.pi/agent/extensions";

test("a new plugin is named after its folder, is well typed, and overwrites nothing", async () => {
  const world = await createWorld();
  expect(await world.run(["plugin", "new", "deep/My Tool.v2"])).toMatchObject({ code: 0, stderr: "" });
  expect(JSON.parse(world.read("deep/My Tool.v2/package.json")).name).toBe("my-tool.v2");
  const types = join(ROOT, "node_modules/@types");
  const tsc = [
    join(ROOT, "node_modules/typescript/bin/tsc"),
    "-p",
    world.path("deep/My Tool.v2"),
    "--typeRoots",
    types,
  ];
  const compile = () => execFileSync(process.execPath, tsc, { encoding: "utf8" });
  expect(compile()).toBe("");
  expect((await world.run(["plugin", "test", "deep/My Tool.v2"])).stdout).toContain("pass 2");
  world.write("deep/My Tool.v2/index.ts", world.read("deep/My Tool.v2/index.ts").replace("tool_call", "tool_cal"));
  expect(compile).toThrow();

  expect((await world.run(["plugin", "new", "deep"])).stderr).toContain("is not empty");
  expect((await world.run(["plugin", "new", "tools"])).stderr).toContain("would replace the built-in");
  expect(readdirSync(world.cwd, { recursive: false })).toEqual(["deep"]);
  expect((await world.run(["--help"])).stdout).toMatch(/pi plugin new <dir> +Make/);
});

test("check names the file and line of each fault and leak, and nothing that is in order", async () => {
  const world = await createWorld({
    files: {
      "p/plugin.json": '{\n"name": "p",\n"optional": [\n"comands"]\n}',
      "p/index.ts": `import fs from "node:fs";
import net from "node:net";
import { spawn } from "node:child_process";
export default function (api) {
  api.on("tool_cal", () => {});
  api.on("agent_end", (_, ctx) => { if (ctx.never) api.use("settings"); });
  api.on("elsewhere_entirely", () => api.registerTool({}));
  setInterval(() => {}, 1000).unref();
  api.on("tool_call", () => void setTimeout(() => {}, 60_000));
  net.createServer().listen(0, "127.0.0.1");
  fs.watch(import.meta.dirname);
  process.on("SIGUSR2", () => {});
  spawn("cat");
  api.on("session_start", (_, ctx) => ctx.never && import("./gone.ts"));
  // api.use("auth") is a comment, and what follows is tidy.
  const timer = setInterval(() => {}, 1000);
  api.defer(() => clearInterval(timer));
  api.keep("server", () => net.createServer().listen(0, "127.0.0.1"), (server) => server.close());
  const child = spawn("cat");
  api.defer(() => child.kill());
  setTimeout(() => {}, 1);
  AbortSignal.timeout(60_000);
  api.on("user_bash", () => 'api.use("auth")');
}`,
    },
  });
  const { code, stdout } = await world.run(["plugin", "check", "p"]);
  expect(code).toBe(1);
  expect(stdout.trimEnd().split("\n").sort()).toEqual(
    [
      /^p\/index.ts:10: error: This server outlives/,
      /^p\/index.ts:11: error: This file watcher outlives/,
      /^p\/index.ts:12: error: This "SIGUSR2" listener outlives/,
      /^p\/index.ts:13: error: This child process outlives/,
      /^p\/index.ts:14: error: There is no file ".\/gone.ts"/,
      /^p\/index.ts:5: error: .*"tool_cal". Did you mean "tool_call"/,
      /^p\/index.ts:6: error: pi.use\("settings"\) needs "settings"/,
      /^p\/index.ts:7: error: pi.registerTool needs "tools"/,
      /^p\/index.ts:7: warning: .*"elsewhere_entirely"/,
      /^p\/index.ts:8: error: This timer outlives/,
      /^p\/index.ts:9: error: This timer outlives/,
      /^p\/plugin.json:4: warning: .*Did you mean "commands"/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test.each([
  ['{\n"name": "p",\n"requirs": []\n}', "", /^p\/plugin.json:3: error: .*Did you mean "requires"/],
  ['{\n"name": "p",\n\n"scope": "world"\n}', "", /^p\/plugin.json:4: error: [\s\S]*scope/],
  ['{\n"name": "p"\n"scope": "host"\n}', "", /^p\/plugin.json:3: error: .*not valid JSON/],
  ['{\n"name": "p",\n"requires": ["tols"]\n}', "", /^p\/plugin.json:3: error: .*Did you mean "tools"/],
  ['{\n"name": "p",\n"provides": ["x"]\n}', "", /^p\/plugin.json:3: error: .*promises "x"/],
  ['{ "name": "p" }', "\nlet = = 1", /^p\/index.ts:2: error: .*Syntax error/],
  ['{ "name": "p" }', '\n\npi.on("turn_end", () => null.x)', /^p\/index.ts:3: error: .*failed in turn_end/],
  ['{ "name": "p" }', '\nrequire("typebox")', /^p\/index.ts:2: error: .*module:typebox/],
])("check refuses the manifest %j with the factory %j", async (manifest, body, expected) => {
  const world = await createWorld({
    files: { "p/plugin.json": manifest, "p/index.ts": `export default (pi) => {${body}\n}` },
  });
  expect(await world.run(["plugin", "check", "p"])).toMatchObject({ code: 1, stdout: expect.stringMatching(expected) });
});

test("check evaluates the modules that a plugin serves", async () => {
  const world = await createWorld({
    files: { "p/plugin.json": { name: "p", modules: { words: "words.ts" } }, "p/words.ts": "export default 1" },
  });
  expect((await world.run(["plugin", "check", "p"])).code).toBe(0);
  world.write("p/words.ts", "\nnull.x");
  expect((await world.run(["plugin", "check", "p"])).stdout).toMatch(/^p\/words.ts:2: error/);
});

test("tests see no key and no real home, answer dialogs, and fail when a plugin throws or a file is broken", async () => {
  const preface = `import assert from "node:assert/strict";
import { test } from "node:test";
import { startSession } from "pi-microkernel/testing";
const plugins = [import.meta.dirname];`;
  const world = await createWorld({
    files: {
      "p/index.ts": `export default (pi) => {
  setInterval(() => {}, 1000);
  pi.registerCommand("ask", { handler: async (_, ctx) => ctx.ui.notify(String(await ctx.ui.confirm("Sure?", ""))) });
  pi.on("input", ({ text }) => { if (text === "boom") throw new Error("It blew up"); });
};`,
      "p/a.test.ts": `${preface}
test("good", async (t) => {
  assert.equal(process.env.OPENAI_API_KEY, undefined);
  assert.match(process.env.HOME, /pi-test-home/);
  const pi = await startSession({ plugins, answers: [true] });
  t.after(pi.close);
  assert.deepEqual((await pi.prompt("/ask")).notices, ["true"]);
  assert.equal((await pi.prompt("one", ["first", "unused"])).text, "first");
  assert.equal((await pi.prompt("two", ["second"])).text, "second");
});
test("bad", async (t) => {
  const pi = await startSession({ plugins });
  t.after(pi.close);
  await pi.prompt("boom");
});`,
    },
  });
  const run = (...args) => world.run(["plugin", "test", ...args], { env: { OPENAI_API_KEY: "made-up-key" } });
  expect(await run("p", "--name", "good")).toMatchObject({ code: 0, stdout: expect.stringContaining("pass 1") });
  world.write("p/b.test.ts", "\nlet = = 1");
  const { code, stdout } = await run("p");
  expect(code).toBe(1);
  for (const text of ["pass 1", "fail 2", "It blew up", "index.ts:4", "b.test.ts:2"]) expect(stdout).toContain(text);
  expect(readdirSync(world.env.TMPDIR)).toEqual([]);
  expect((await run(world.home)).stderr).toContain("There are no tests");
});

test("why and graph explain what needs what", async () => {
  const files = {
    ...userPlugin("top", { requires: ["middle"], optional: ["nothing"] }),
    ...userPlugin("mid", { start: "on-demand", requires: ["low"], provides: ["middle"] }, 'pi.provide("middle", 1)'),
    ...userPlugin("low", { start: "on-demand", provides: ["low"] }, 'pi.provide("low", 1)'),
  };
  const world = await createWorld({ files });
  const output = async (...args) => (await world.run(["plugin", ...args])).stdout;
  expect(await output("why", "low")).toMatch(/Starts +because top → mid → low\n[\s\S]*Needed by:\n {2}mid +low\n/);
  expect(await output("why", "middle")).toMatch(/^mid\n/);
  expect((await world.run(["plugin", "why", "tool-raed"])).stderr).toContain('Did you mean "tool-read"');
  expect(await output("graph")).toContain("\ntop → mid, (no nothing)?\n");
  expect(await output("graph", "--dot")).toContain('"mid" -> "low";');
  const { dependencies } = JSON.parse(await output("graph", "--json"));
  expect(dependencies).toContainEqual({ from: "top", to: "mid", service: "middle", isOptional: false });
});

test("an edit to an ejected tool, mode or subcommand takes effect, and is never overwritten", async () => {
  const world = await createWorld();
  await world.run(["plugin", "eject", "tool-read", "mode-print", "help"]);
  const edit = (file, from, to) => world.write(`${DIR}/${file}`, world.read(`${DIR}/${file}`).replace(from, to));
  edit("mode-print/index.ts", "const exitCode", 'await pi.use("stdout").write("> "); const exitCode');
  edit("help/index.ts", "a coding agent", "my agent");
  edit("tool-read/tool.ts", 'name: "read"', 'name: "peek"');
  expect((await world.run(["plugin", "eject", "tool-ls", "help"])).stderr).toContain("exists, so nothing was copied");
  expect(existsSync(world.path(`${DIR}/tool-ls`))).toBe(false);

  expect((await world.run(["-p", "hi", "--tools", "peek"])).stdout).toBe("> done\n");
  expect(world.server.toolNames()).toEqual(["peek"]);
  expect((await world.run(["--help"])).stdout).toContain("my agent");
  expect((await world.run(["-ne", "-p", "hi"])).stdout).toBe("done\n");
  world.write(`${DIR}/mode-print/index.ts`, "let = = 1");
  expect(await world.run(["-p", "hi"])).toMatchObject({ code: 1, stderr: expect.stringContaining("index.ts:1") });
  rmSync(world.path(`${DIR}/mode-print`), { recursive: true });
  expect((await world.run(["-p", "hi"])).stdout).toBe("done\n");
});

test("a host plugin of the user's that cannot start still ends a headless start", async () => {
  const world = await createWorld({ files: userPlugin("guard", { scope: "host" }, 'throw new Error("No rules")') });
  expect(await world.run(["-p", "hi"])).toMatchObject({ code: 1, stderr: expect.stringContaining("No rules") });
});

test("/plugins switches plugins off and on with arguments, in print mode too", async () => {
  const world = await createWorld();
  const prompts = ["/plugins off tool-write", "one", "/plugins list tool-w", "/plugins on tool-write", "two"];
  const { stderr } = await world.run(["-p", ...prompts]);
  expect([0, 1].map((turn) => world.server.toolNames(turn).includes("write"))).toEqual([false, true]);
  expect(stderr).toMatch(/tool-write +builtin +off/);
  expect((await world.run(["-p", "/plugins off tools"])).stderr).toContain('"tools" must stay');
});

test("/plugins in the terminal shows errors and times, and Enter switches a plugin", async () => {
  const world = await createWorld({
    files: {
      [`${DIR}/broken.ts`]: 'throw new Error("Out of cheese")',
      [`${DIR}/mood.ts`]:
        'export default (pi) => pi.on("session_start", (_, ctx) => ctx.ui.setStatus("m", "cheerful"))',
    },
  });
  const terminal = await openTerminal(world, [], { rows: 50 });
  await terminal.waitFor("cheerful");
  terminal.submit("/plugins");
  await terminal.waitFor(/broken.ts +failed[\s\S]*mood.ts +running +user +[\d.]+ ms[\s\S]*cheese/);
  terminal.type("mood");
  await terminal.waitForNo("builtin");
  terminal.press("enter");
  await terminal.waitFor((text) => /mood.ts +off/.test(text) && !text.includes("cheerful"));
  terminal.press("enter");
  await terminal.waitFor("cheerful");
});

test("the examples in docs/plugins.md run", async () => {
  const replies = [call("count_letters", { word: "kernel" }), call("bash", { command: "git push" })];
  const world = await createWorld({ replies });
  const shell = shellOf(world);
  let output = "";
  for (const { language, label, text } of blocksOf("plugins.md")) {
    if (language === "sh") output += await shell(text);
    else world.write(label, text);
  }
  for (const text of ["HELLO", "with no error", "pass 1", "in place of the built-in"]) expect(output).toContain(text);
  cpSync(world.path("letters.ts"), world.path(`${DIR}/letters.ts`));
  await world.run(["-p", "go"]);
  expect(world.server.toolResults()).toEqual(["kernel has 6", expect.stringContaining("Not here.")]);
});
