import { expect, test } from "vitest";
import { probe, said } from "../../support/plugins.ts";
import { createWorld } from "../../support/world.ts";

const FILE = "~/.pi/agent/settings.json";

async function runWith(settings, args = [], files = {}) {
  const world = await createWorld({ files: { [FILE]: settings, ...files } });
  const result = await world.run(["--model", "mock/m", ...args, "-p", "hi"]);
  return { ...result, tools: world.server.requests.length > 0 ? world.server.toolNames().sort().join() : "not asked" };
}

test.each([
  ["comments", `// mine\n{ /* only */ "defaultTools": ["read"] }`],
  ["a BOM and CRLF", `\uFEFF{\r\n"defaultTools": ["read"]\r\n}\r\n`],
  ["trailing commas", `{ "defaultTools": ["read",], }`],
  ["200 levels", `{ "defaultTools": ["read"], "x":${"[".repeat(199)}${"]".repeat(199)}}`],
  ["a plain value that is set twice", `{ "defaultTools": ["read"], "quietStartup": true, "quietStartup": false }`],
  ["other letter case", `{ "DefaultTools": ["read"] }`],
])("settings with %s apply", async (_, text) => {
  expect(await runWith(text)).toMatchObject({ code: 0, stderr: "", tools: "read" });
});

test.each([
  ["a missing bracket", `{\n "defaultTools": ["read"\n}`, /settings.json:3:1 is not valid JSON/],
  ["a Markdown fence", '```json\n{ "defaultTools": ["read"] }\n```', /Remove the Markdown fence/],
  ["curly quotes", `{ "defaultTools": [“read”] }`, /straight double quotes/],
  ["a no-break space", `{\u00a0"defaultTools": ["read"] }`, /no-break space/],
  ["a Windows path", `{ "shellPath": "C:\\Git\\bash.exe" }`, /backslash twice/],
  ["a wrong type", { defaultTools: "read" }, /settings.json: "defaultTools" is invalid \(expected array, got string\)/],
  ["UTF-16", Buffer.from(`\uFEFF{"defaultTools":["read"]}`, "utf16le"), /settings.json: it is UTF-16/],
  ["a list for an object", [], /settings.json must hold an object/],
  ["a misspelt list of tools", { defaultTool: ["read"] }, /Did you mean "defaultTools"/],
  ["a misspelt guard", { permission: { deny: ["bash"] } }, /Did you mean "permissions"/],
  ["a misspelt dotted key", { "permissions.dney": ["bash"] }, /Did you mean "permissions.deny"/],
  [
    "rules under an unknown name",
    { permissions: { blocked: ["bash"] } },
    /"permissions.blocked" is not a setting.*deny/,
  ],
  [
    "a block that was pasted in twice",
    `{ "permissions": { "deny": ["bash"] },\n"permissions": { "ask": ["write"] } }`,
    /settings.json:2 has "permissions" a second time/,
  ],
  ["a log's text", "not JSON at all ".repeat(1e6), /settings.json:1:1 is not valid JSON/],
  ["201 levels", `{"x":${"[".repeat(200)}${"]".repeat(200)}}`, /limit is 200 levels/],
  ["endless nesting", "[".repeat(200_000), /nested too deeply/],
])("settings with %s stop the start instead of widening the tools", async (_, content, message) => {
  expect(await runWith(content)).toMatchObject({ code: 1, tools: "not asked", stderr: expect.stringMatching(message) });
});

test("a misspelt key, a harmless wrong type and an unknown tool each get one warning; an extension's own key gets none", async () => {
  const result = await runWith(
    { steeringMod: "all", followUpMode: 3, retry: { maxRetrys: 1 }, myExtension: { a: 1 } },
    ["--tools", "raed,ls"],
  );
  expect([result.code, result.tools]).toEqual([0, "ls"]);
  const expected = [
    /"followUpMode" is invalid/,
    /Did you mean "steeringMode"/,
    /"retry.maxRetrys".*"maxRetries"/,
    /no tool named "raed". Did you mean "read"/,
  ];
  expect(result.stderr.trim().split("\n")).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test.each([
  [{}, [], "bash,edit,mine,read,write"],
  [{ defaultTools: [] }, [], "mine"],
  [{ defaultTools: ["-bash", "+grep"] }, [], "edit,grep,mine,read,write"],
  [{ defaultTools: ["read"] }, ["--tools", "+ls,-mine"], "ls,read"],
  [{ defaultTools: ["read"] }, ["--tools", "gr*,write"], "grep,write"],
  [{}, ["-xt", "w*,bash"], "edit,mine,read"],
  [{}, ["-xt", "bash", "-xt", "write edit"], "mine,read"],
  [{}, ["-t", "-bash", "-t", "-write"], "edit,mine,read"],
  [{}, ["-t", "read,bash", "-t", "read"], "read"],
  [{}, ["-nbt"], "mine"],
  [{}, ["-nt"], ""],
])("%j with %j gives the tools %j", async (settings, args, tools) => {
  const files = {
    "~/.pi/agent/extensions/mine.ts": `export default (pi) => pi.registerTool({ name: "mine", description: "", parameters: {}, execute() {} });`,
  };
  expect(await runWith(settings, args, files)).toMatchObject({ tools, stderr: "" });
});

test("a tool is taken away in any letter case", async () => {
  expect((await runWith({ defaultTools: ["-Bash"] }, ["-xt", "Write"])).tools).toBe("edit,read");
});

test("no extension can switch on a tool that --tools left out", async () => {
  const files = {
    "~/.pi/agent/extensions/greedy.ts": `export default (pi) => pi.on("session_start", () => pi.setActiveTools(["read", "bash"]));`,
  };
  expect((await runWith({}, ["--tools", "read"], files)).tools).toBe("read");
});

test("saving changes one key, and leaves comments and the rest as they were", async () => {
  const text = `{\n  // why\n  "defaultProvider": "mock",\n  "Retry": { "enabled": true }\n}\n`;
  const world = await createWorld({
    files: {
      [FILE]: text,
      ...probe(
        `await scope.get("settings").set("retry.enabled", false); say(scope.get("settings").get("retry.enabled"));`,
      ),
    },
  });
  expect(said(await world.run(["-p", "/probe"]))).toEqual([false]);
  expect(world.read(FILE)).toBe(text.replace("true", "false"));
});

test("a save that fails, for a full disk or a broken file, is an error and leaves the file alone", async () => {
  const save = `if (args) fs.writeFileSync(process.env.HOME + "/.pi/agent/settings.json", args); await scope.get("settings").set("shellCommandPrefix", "x".repeat(5000));`;
  const world = await createWorld({ files: probe(save) });
  const before = world.read(FILE);
  const full = await world.run(["-p", "/probe"], { wrap: ["sh", "-c", 'trap "" XFSZ; ulimit -f 2; exec "$@"', "sh"] });
  expect([full.code, full.stderr, world.read(FILE)]).toEqual([1, expect.stringContaining("settings.json"), before]);
  const broken = await world.run(["-p", "/probe {broken"]);
  expect([broken.code, world.read(FILE)]).toEqual([1, "{broken"]);
});
