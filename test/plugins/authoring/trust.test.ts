import { execFileSync } from "node:child_process";
import { existsSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { call } from "../../support/model-server.ts";
import { SAY, said } from "../../support/plugins.ts";
import { createWorld } from "../../support/world.ts";

const saying = (word) => `${SAY}\nexport default () => say(${word});`;
const PROJECT = {
  ".pi/extensions/a.ts": `import { word } from "../../lib/word.ts";\n${saying("word")}`,
  "lib/word.ts": `export const word = "first";`,
  ".pi/settings.json": { defaultTools: ["read"], sessionDir: "logs" },
  ".pi/SYSTEM.md": "project prompt",
};

async function trustedWorld(files = PROJECT, replies = []) {
  const world = await createWorld({ files, replies });
  world.write("~/.pi/agent/trust.json", { [world.root]: true });
  return world;
}

test("nothing of an untrusted project takes effect until it is approved", async () => {
  const world = await createWorld({ files: PROJECT });
  const effects = async (...args) => {
    const result = await world.run([...args, "-p", "hi"]);
    return [
      said(result),
      world.server.toolNames().length,
      world.server.systemPrompt().includes("project prompt"),
      existsSync(world.path("logs")),
      /not trusted/.test(result.stderr),
    ];
  };
  expect(await effects()).toEqual([[], 4, false, false, true]);
  expect(await effects("-a")).toEqual([["first"], 1, true, true, false]);
  expect(existsSync(world.path("~/.pi/agent/trust.json"))).toBe(false);
});

test("a project cannot trust itself, and a user's extension can decide", async () => {
  const world = await createWorld({ files: { ...PROJECT, ".pi/settings.json": { defaultProjectTrust: "always" } } });
  expect(said(await world.run(["-p", "hi"]))).toEqual([]);
  world.write(
    "decide.ts",
    `export default (pi) => pi.on("project_trust", () => ({ trusted: "yes", remember: true }));`,
  );
  expect(said(await world.run(["-p", "-e", "decide.ts", "hi"]))).toEqual(["first"]);
  expect(said(await world.run(["-p", "hi"]))).toEqual(["first"]);
  expect(said(await world.run(["-p", "--no-approve", "hi"]))).toEqual([]);
});

test.each([
  ["a changed plugin", (world) => world.write(".pi/extensions/a.ts", saying('"second"')), /a.ts \(changed\)/],
  [
    "a changed import outside .pi",
    (world) => world.write("lib/word.ts", `export const word = "second";`),
    /word.ts \(changed\)/,
  ],
  ["a new plugin", (world) => world.write(".pi/extensions/b.ts", saying('"second"')), /b.ts \(new\)/],
  ["a removed plugin", (world) => rmSync(world.path(".pi/extensions/a.ts")), /a.ts \(removed\)/],
  ["changed settings", (world) => world.write(".pi/settings.json", {}), /settings.json \(changed\)/],
  ["a new MCP server", (world) => world.write(".pi/mcp.json", {}), /mcp.json \(new\)/],
  [
    "a new link",
    (world) => symlinkSync(world.write("elsewhere.ts", saying('"second"')), world.path(".pi/extensions/link.ts")),
    /elsewhere.ts \(new\)/,
  ],
  [
    "an import that has become a link",
    (world) => {
      rmSync(world.path("lib/word.ts"));
      symlinkSync(world.write("other.ts", `export const word = "second";`), world.path("lib/word.ts"));
    },
    /other.ts \(new\)/,
  ],
])("after %s, a headless run stops until the user accepts it", async (_, change, message) => {
  const world = await trustedWorld();
  expect(said(await world.run(["-p", "hi"]))).toEqual(["first"]);
  change(world);
  const stopped = await world.run(["-p", "hi"]);
  expect([stopped.code, said(stopped), world.server.requests.length]).toEqual([1, [], 1]);
  expect(stopped.stderr).toMatch(message);
  expect((await world.run(["trust", "grant"])).code).toBe(0);
  expect(await world.run(["-p", "hi"])).toMatchObject({ code: 0, stdout: "done\n" });
});

test("a file that would be imported in place of a trusted one does not run", async () => {
  const world = await trustedWorld({
    ".pi/extensions/a.ts": `import "../../lib/word";\n${saying('"first"')}`,
    "lib/word.js": "",
  });
  await world.run(["-p", "hi"]);
  world.write("lib/word.ts", `${SAY} say("second");`);
  const result = await world.run(["-p", "hi"]);
  expect([result.code, said(result), result.stderr]).toEqual([
    1,
    [],
    expect.stringMatching(/word.ts has changed since you trusted/),
  ]);
});

test("a git checkout while pi runs neither runs new code nor drops the guard", async () => {
  const guard = `export default (pi) => pi.on("tool_call", ({ toolName }) => toolName === "write" ? { block: true, reason: "guarded" } : undefined);`;
  const world = await trustedWorld({ ".pi/extensions/guard.ts": guard }, [
    call("bash", { command: "git checkout -q other" }),
    call("write", { path: "x", content: "" }),
  ]);
  const git = (line) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...line.split(" ")], {
      cwd: world.cwd,
      env: world.env,
    });
  for (const line of [
    "init -qb main",
    "add .",
    "commit -qm one",
    "checkout -qb other",
    "rm -q .pi/extensions/guard.ts",
  ])
    git(line);
  world.write(".pi/extensions/new.ts", saying('"new code"'));
  for (const line of ["add .", "commit -qm two", "checkout -q main"]) git(line);
  const result = await world.run(["--watch", "-p", "go"]);
  expect([said(result), world.server.toolResults()[1]]).toEqual([[], "guarded"]);
  expect(result.stderr.match(/guard.ts \(removed\)\n.*new.ts \(new\)/g)).toHaveLength(1);
});

test("pi trust lists, grants and revokes", async () => {
  const world = await createWorld({ files: PROJECT });
  const list = async () => JSON.parse((await world.run(["trust", "list", "--json"])).stdout);
  expect(said(await world.run(["trust", "grant", "."]))).toEqual([]);
  expect(said(await world.run(["-p", "hi"]))).toEqual(["first"]);
  world.write("lib/word.ts", "");
  expect(await list()).toEqual([
    { path: world.cwd, isTrusted: true, changed: [`${world.path("lib/word.ts")} (changed)`] },
  ]);
  await world.run(["trust", "revoke"]);
  expect([await list(), said(await world.run(["-p", "hi"]))]).toEqual([[], []]);
});

test("a decision holds however its path was typed, but only a refusal follows a link", async () => {
  const world = await createWorld({ files: PROJECT });
  const link = world.path("~/link");
  symlinkSync(world.cwd, link);
  for (const [decisions, loaded] of [
    [{ [world.root]: true, [`${world.cwd}/`]: false }, []],
    [{ [world.root]: true, [link]: false }, []],
    [{ [link]: true }, []],
    [{ "~/../project/": true }, ["first"]],
  ]) {
    world.write("~/.pi/agent/trust.json", decisions);
    expect(said(await world.run(["-p", "hi"])), JSON.stringify(decisions)).toEqual(loaded);
  }
});

test("the library's trust store also follows a refusal through a link", async () => {
  const probe = `import { ProjectTrustStore, getAgentDir } from "@earendil-works/pi-coding-agent";
    export default () => console.error("SAY " + JSON.stringify(new ProjectTrustStore(getAgentDir()).getEntry(process.cwd())));`;
  const world = await createWorld({ files: { "~/.pi/agent/extensions/probe.ts": probe } });
  symlinkSync(world.cwd, world.path("~/link"));
  world.write("~/.pi/agent/trust.json", { [world.root]: true, [world.path("~/link")]: false });
  expect(said(await world.run(["-p", "hi"]))).toEqual([{ path: world.cwd, decision: false }]);
});
