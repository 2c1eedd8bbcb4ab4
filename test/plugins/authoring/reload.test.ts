import { renameSync, rmSync } from "node:fs";
import { BACKGROUND_TOKENS, FOREGROUND_TOKENS } from "pi-lib/theme";
import { expect, test } from "vitest";
import { call } from "../../support/model-server.ts";
import { probe, SAY, said, userPlugin } from "../../support/plugins.ts";
import { startRpc } from "../../support/rpc.ts";
import { openTerminal } from "../../support/terminal.ts";
import { createWorld, until } from "../../support/world.ts";

const DIR = "~/.pi/agent/extensions";
const saying = (value, top = "") => `${SAY}${top}\nexport default () => say(${value});`;

async function watching(files) {
  const world = await createWorld({ files });
  const rpc = startRpc(world, ["--watch"]);
  await rpc.call("get_state");
  const hears = (value) =>
    until(() => JSON.stringify(said(rpc.running).at(-1)) === JSON.stringify(value), JSON.stringify(value));
  const commands = async () => (await rpc.call("get_commands")).commands.map(({ name }) => name);
  return { world, rpc, hears, commands };
}

test("saving any file of a plugin restarts that plugin alone", async () => {
  const helpers = {
    "a.ts": "export default N",
    "b.js": "export default N",
    "c.mjs": "export default N",
    "d.cjs": "module.exports = N",
    "e.json": "N",
  };
  const imports = Object.keys(helpers).map((file) => `import ${file[0]} from "../../../../elsewhere/${file}";`);
  const { world, rpc, hears } = await watching({
    [`${DIR}/a-bystander.ts`]: saying('"bystander"'),
    [`${DIR}/x/index.ts`]: saying("a + b + c + d + e", imports.join("")),
    ...Object.fromEntries(
      Object.entries(helpers).map(([file, text]) => [`~/elsewhere/${file}`, text.replace("N", "0")]),
    ),
  });
  for (const [index, [file, text]] of Object.entries(helpers).entries()) {
    world.write(`~/elsewhere/${file}`, text.replace("N", "1"));
    await hears(index + 1);
  }
  for (const word of ["renamed", "renamed again"]) {
    renameSync(world.write(`${DIR}/x/.index.swp`, saying(`"${word}"`)), world.path(`${DIR}/x/index.ts`));
    await hears(word);
  }
  expect(said(rpc.running).filter((value) => value === "bystander")).toHaveLength(1);
});

test("plugins, manifests, skills, prompts and settings come and go with their files", async () => {
  const { world, rpc, hears, commands } = await watching({});
  const body = `pi.registerCommand("fresh", { handler() {} }); say(pi.use("scope").list().at(-1).spec.manifest.description);`;
  for (const description of ["one", "two"]) {
    for (const [name, content] of Object.entries(userPlugin("p", { description, requires: ["commands"] }, body, SAY)))
      world.write(name, content);
    await hears(description);
  }
  expect(await commands()).toEqual(["fresh"]);
  rmSync(world.path(`${DIR}/p`), { recursive: true });
  world.write("~/.pi/agent/prompts/review.md", "Review it");
  world.write("~/.pi/agent/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nTidy up");
  await until(async () => (await commands()).join() === "review,skill:tidy");
  world.write("~/.pi/agent/settings.json", { steeringMode: "all" });
  await until(async () => (await rpc.call("get_state")).steeringMode === "all");
  world.write("~/.pi/agent/models.json", world.read("~/.pi/agent/models.json").replace('"id":"m"', '"id":"new"'));
  await until(async () => (await rpc.call("get_available_models")).models.some(({ id }) => id === "new"));
});

test("a broken save shows its line and keeps the old version, until it is mended", async () => {
  const source = (word) =>
    `${SAY}\nexport default (pi) => pi.registerCommand("word", { handler: () => say(${word}) });`;
  const { world, rpc, hears } = await watching({ [`${DIR}/x.ts`]: source('"old"') });
  const shown = () => rpc.running.stderr + rpc.ofType("extension_ui_request").map(({ message }) => message);
  world.write(`${DIR}/x.ts`, source('"unfinished'));
  await until(() => /x.ts:2[\s\S]*old version is still running/.test(shown()));
  await rpc.prompt("/word");
  await hears("old");
  world.write(`${DIR}/x.ts`, source('"new"'));
  await until(() => shown().includes("Reloaded x.ts"));
  await rpc.prompt("/word");
  await hears("new");
});

test("the user is told whether a plugin was added, removed or reloaded", async () => {
  const { world, rpc } = await watching({});
  const told = (text) => rpc.waitFor(({ message }) => message === text);
  world.write(`${DIR}/x.ts`, "export default () => {};");
  await told("Added x.ts");
  rmSync(world.path(`${DIR}/x.ts`));
  await told("Removed x.ts");
  await rpc.prompt("/reload");
  await told("Reloaded settings and resources");
});

test("a tool that the agent writes for itself is callable on its next turn", async () => {
  const content = `export default (pi) => pi.registerTool({ name: "mine", description: "", parameters: {}, execute: () => ({ content: [{ type: "text", text: "it works" }] }) });`;
  const world = await createWorld({
    replies: [call("write", { path: ".pi/extensions/mine.ts", content }), call("mine")],
  });
  await world.run(["--watch", "-a", "-p", "write yourself a tool"]);
  expect([world.server.toolNames(1).at(-1), world.server.toolResults()[1]]).toEqual(["mine", "it works"]);
});

test("/reload restarts what has changed, or else every extension, as ctx.reload() always does", async () => {
  const world = await createWorld({
    files: { [`${DIR}/a.ts`]: saying('"a"'), [`${DIR}/b.ts`]: saying('"b"'), ...probe("await ctx.reload();") },
  });
  const rpc = startRpc(world);
  await rpc.call("get_state");
  world.write(`${DIR}/b.ts`, saying('"B"'));
  for (const command of ["/reload", "/reload", "/probe"]) await rpc.prompt(command);
  expect(said(await rpc.end()).join("")).toBe("abBaBaB");
});

test("in the terminal, a broken save shows its line, and skills, prompts, themes and keys follow their files", async () => {
  const command = (text) =>
    `export default (pi) => {\n  pi.registerCommand("hi", { handler: (_, ctx) => ctx.ui.notify(${text}) });\n};`;
  const theme = (color) => ({
    name: "mine",
    colors: Object.fromEntries([...FOREGROUND_TOKENS, ...BACKGROUND_TOKENS].map((token) => [token, color])),
  });
  const world = await createWorld({
    settings: { theme: "mine" },
    files: { [`${DIR}/hi.ts`]: command('"old version speaks"'), "~/.pi/agent/themes/mine.json": theme(34) },
  });
  const terminal = await openTerminal(world, [], { rows: 50 });
  world.write(`${DIR}/hi.ts`, command("= oops"));
  await terminal.waitFor(/hi\.ts:2\n.*notify\(= oops\)[\s\S]*old version is still running/);
  terminal.submit("/hi");
  await terminal.waitFor("old version speaks");

  world.write("~/.pi/agent/prompts/review.md", "Review it all");
  world.write("~/.pi/agent/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nTidy up");
  world.write("~/.pi/agent/keybindings.json", { "app.exit": "ctrl+q" });
  world.write("~/.pi/agent/themes/mine.json", theme(201));
  await terminal.waitFor(() => terminal.cellOf("──────────").getFgColor() === 201);
  terminal.submit("/review");
  await terminal.waitFor("done");
  expect(JSON.stringify(world.server.requests[0])).toContain("Review it all");
  expect(world.server.systemPrompt()).toContain("Tidies");
  terminal.press("ctrl+q");
  expect((await terminal.exited).exitCode).toBe(0);
});

test("a save that first moves the file away, or empties it, neither drops the plugin nor shows an error", async () => {
  const counting = `${SAY}\nexport default (pi) => say(++pi.keep("count", () => ({ n: 0 })).n);`;
  const { world, rpc, hears } = await watching({ [`${DIR}/x.ts`]: counting });
  world.write(`${DIR}/x.ts`, `${counting} // watched`);
  await hears(2);
  const beginnings = [(path) => renameSync(path, `${path}~`), (path) => world.write(path, "")];
  for (const [index, begin] of beginnings.entries()) {
    begin(world.path(`${DIR}/x.ts`));
    await new Promise((wake) => setTimeout(wake, 30));
    world.write(`${DIR}/x.ts`, `${counting} // ${index}`);
    await hears(index + 3);
  }
  expect(rpc.running.stdout + rpc.running.stderr).not.toContain("failed");
});

test("the modules of a session plugin follow its eject, its saves and its removal", async () => {
  const { world, hears } = await watching({
    [`${DIR}/user.ts`]: saying(
      'createReadTool(".").name',
      'import { createReadTool } from "@earendil-works/pi-coding-agent";',
    ),
  });
  await hears("read");
  await world.run(["--agent-dir", "../other", "plugin", "eject", "tool-read"]);
  const rename = (file, from, to) => world.write(file, world.read(file).replace(`name: "${from}"`, `name: "${to}"`));
  rename("../other/extensions/tool-read/tool.ts", "read", "peek");
  renameSync(world.path("../other/extensions/tool-read"), world.path(`${DIR}/tool-read`));
  await hears("peek");
  expect(said(await world.run(["-p", "hi"])).at(-1)).toBe("peek");
  rename(`${DIR}/tool-read/tool.ts`, "peek", "glance");
  await hears("glance");
  rmSync(world.path(`${DIR}/tool-read`), { recursive: true });
  await hears("read");
});

test("a module that only others import is reloaded, with what it imports, and a broken save keeps the old one", async () => {
  const { world, rpc, hears } = await watching({
    [`${DIR}/base/plugin.json`]: { name: "base", modules: { base: "base.ts" } },
    [`${DIR}/base/base.ts`]: "export default 1;",
    ...userPlugin("server", { main: "index.ts", requires: ["module:base"], modules: { sum: "sum.ts" } }),
    [`${DIR}/server/sum.ts`]: 'import base from "base"; export default base + 10;',
    ...userPlugin(
      "user",
      { requires: ["module:sum"] },
      'if (sum < 0) throw new Error("Negative"); say(sum);',
      `${SAY} import sum from "sum";`,
    ),
  });
  await hears(11);
  world.write(`${DIR}/server/sum.ts`, 'import base from "base"; export default base + 20;');
  await hears(21);
  world.write(`${DIR}/base/base.ts`, "export default 2;");
  await hears(22);
  world.write(`${DIR}/server/sum.ts`, "export default -1;");
  await until(() => /Negative.*old version is still running/s.test(rpc.running.stdout + rpc.running.stderr));
  await hears(22);
  world.write(`${DIR}/server/sum.ts`, "export default 3;");
  await hears(3);
});

test("a plugin that has not started is not taken for changed because its module was imported", async () => {
  const manifest = { scope: "host", start: "on-demand", main: "index.ts", modules: { word: "word.ts" } };
  const world = await createWorld({
    files: {
      ...userPlugin("idle", manifest),
      [`${DIR}/idle/word.ts`]: "export default 1;",
      ...probe(`await import("word"); say(scope.list().filter((each) => each.isStale()).length);`),
    },
  });
  expect(said(await world.run(["-p", "/probe"]))).toEqual([0]);
});

test("ctx.reload() reads every kind of file that an extension imports afresh, and runs its packages only once", async () => {
  const helpers = ["a.ts", "b.js", "c.mjs", "d.cjs"];
  const imports = helpers.map((file) => `import ${file[0]} from "./${file}";`).join("");
  const world = await createWorld({
    files: {
      [`${DIR}/x/index.ts`]: saying("[a, b, c, d]", `import "dependency"; ${imports}`),
      [`${DIR}/x/node_modules/dependency/index.js`]: `${SAY} say("dependency");`,
      ...probe("await ctx.reload();"),
    },
  });
  const save = (value) => {
    for (const file of helpers)
      world.write(`${DIR}/x/${file}`, `${file === "d.cjs" ? "module.exports =" : "export default"} ${value}`);
  };
  save(1);
  const rpc = startRpc(world);
  await rpc.call("get_state");
  save(2);
  await rpc.prompt("/probe");
  expect(said(await rpc.end())).toEqual(["dependency", [1, 1, 1, 1], [2, 2, 2, 2]]);
});
