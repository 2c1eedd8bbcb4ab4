import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { call } from "../../support/model-server.ts";
import { startRpc } from "../../support/rpc.ts";
import { openTerminal } from "../../support/terminal.ts";
import { createWorld, ROOT, until } from "../../support/world.ts";
import { mcpWorld, own, reference, script } from "./support.ts";

/** Runs each script in a turn of its own, and gives their results without the time. */
async function runScripts(world, scripts, args = []) {
  world.server.replies.push(...scripts.map(script));
  expect(await world.run(["--tools", "+codemode", ...args, "-p", "go"])).toMatchObject({ code: 0, stderr: "" });
  return world.server
    .toolResults()
    .slice(-scripts.length)
    .map((text) => text.replace(/ in [\d.]+ s/, ""));
}

test("a script calls tools, and only its output comes back", async () => {
  const world = await createWorld({ files: { "a.txt": "one" } });
  expect(
    await runScripts(world, [
      `const [file, run] = await Promise.all([tools.read({ path: "a.txt" }), tools.Bash({ command: "echo two; exit 4" })]);
       console.log("note", { n: 1 }); text(file); return [run.output, run.exit_code];`,
      'text("before");\nawait tools.read({});',
      'text("kept"); try { exit(); } catch {} text("dropped"); await tools.write({ path: "late", content: "" });',
      "return [typeof process, typeof require, typeof fetch, typeof setTimeout, typeof post, ALL_TOOLS.map((t) => t.name).sort()].join()",
      'await import("node:fs")',
      'await tools.codemode({ code: "1" })',
      'return Object.keys(await models.getModelOfType("chat", "mock", "m")).join()',
      "let let",
    ]),
  ).toEqual([
    'Script completed\n==> text 1/2 <==\none\n==> text 2/2 <==\n["two\\n",4]\n<console_output>\nnote {"n":1}\n</console_output>',
    expect.stringMatching(/^Script failed\nbefore\nScript error:\n.*path.*\(line 2\)$/s),
    "Script completed\nkept",
    "Script completed\nundefined,undefined,undefined,undefined,undefined,bash,edit,read,write",
    expect.stringMatching(/^Script failed/),
    expect.stringContaining("There is no tools.codemode"),
    "Script completed\ntype,provider,id,name,api,input,contextWindow",
    expect.stringContaining("SyntaxError"),
  ]);
  expect(existsSync(world.path("late"))).toBe(false);
});

test("a script's calls pass the same guards as direct ones", async () => {
  const guard = `export default (pi) => {
    pi.on("tool_call", ({ toolName, parentToolCallId }) => /write|die/.test(toolName) ? { block: true, reason: "no, " + parentToolCallId } : undefined);
    pi.on("tool_result", ({ toolName }) => toolName === "read" ? { content: [{ type: "text", text: "redacted" }] } : undefined);
  }`;
  const world = await mcpWorld({ s: own() }, { files: { "guard.ts": guard, secret: "secret" } });
  const code = `const calls = [tools.write({ path: "x", content: "" }), tools.mcp__s__die(), tools.read({ path: "secret" }), tools.bash({ command: "touch x" }), tools.mcp__s__fail()];
    return (await Promise.allSettled(calls)).map(({ value, reason }) => value?.isError ?? value ?? reason.message.slice(0, 22))`;
  const [result] = await runScripts(world, [code], ["-e", "guard.ts", "-xt", "bash"]);
  expect(JSON.parse(result.split("\n")[1])).toEqual([
    "no, call_1_0",
    "no, call_1_0",
    "redacted",
    "There is no tools.bash",
    true,
  ]);
  expect(existsSync(world.path("x"))).toBe(false);
});

test("a script is held to its limits, and the next one still runs", async () => {
  const world = await createWorld();
  const results = await runScripts(world, [
    '// @options: {"timeout_ms": 300}\nwhile (true) {}',
    "const all = []; while (true) all.push(new Uint8Array(1e7));",
    "const f = () => f() + 1; f();",
    "await new Promise(() => {})",
    'while (true) { try { text("x".repeat(1e6)); } catch {} }',
    '// @options: {"max_output_tokens": 5}\nreturn "abcdefghij".repeat(100)',
    "1\n// @options: {}",
    'tools.bash({ command: "sleep 600" }); return 1',
  ]);
  const expected = [
    /timeout of 300 ms/,
    /out of memory/,
    /stack/,
    /nothing can settle/,
    /output passed 16777216/,
    /\nabcdefghij…980 chars truncated…abcdefghij\n/,
    /must be the script's first/,
    /completed\n1$/,
  ];
  expect(results.map((text) => text.slice(-300))).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test("nothing that a script leaves behind reaches the next", async () => {
  const world = await createWorld();
  const results = await runScripts(world, [
    "globalThis.left = 1; Array.prototype.left = 2; return 0",
    "return [typeof left, typeof [].left]",
    "Promise.resolve().then(async () => { for (;;) await 0; }); return 1",
    "return 2",
  ]);
  expect(results.map((text) => text.split("\n")[1])).toEqual(["0", '["undefined","undefined"]', "1", "2"]);
});

test("computing has a limit that waiting does not count towards", async () => {
  const world = await createWorld({ settings: { codemode: { computeSeconds: 2 } } });
  expect(await runScripts(world, ['await tools.bash({ command: "sleep 2.2" })', "for (;;) await 0;"])).toEqual([
    "Script completed",
    expect.stringContaining("computed for more than 2 seconds"),
  ]);
});

test("an abort stops a busy script, and one that waits for a thread", async () => {
  const busy = {
    name: "codemode",
    args: { code: 'await tools.write({ path: "began", content: "" }); /(a+)+$/.test("a".repeat(99) + "b")' },
  };
  const world = await createWorld({ replies: [{ calls: [busy, busy] }, script("return 1")] });
  const rpc = startRpc(world, ["--tools", "+codemode"], { env: { PI_CODEMODE_MAX_WORKERS: "1" } });
  await rpc.call("prompt", { message: "go" });
  await until(() => existsSync(world.path("began")));
  await rpc.call("abort");
  await rpc.prompt("again");
  expect(world.server.toolResults()).toEqual(
    [/aborted/, /aborted/, /completed/].map((each) => expect.stringMatching(each)),
  );
});

test("stored values last with the session, unless their script failed", async () => {
  const world = await createWorld();
  await runScripts(world, ['store("a", { n: 1 }); store("b", 2)', 'store("a", 0); throw 1', 'store("b", undefined)']);
  expect(await runScripts(world, ['return [load("a"), load("b")]', 'store("c", "x".repeat(3e5))'], ["-c"])).toEqual([
    'Script completed\n[{"n":1},null]',
    expect.stringContaining("RangeError"),
  ]);
});

test("a script looks up a server's tools, and a direct call of one is pointed to codemode", async () => {
  const world = await mcpWorld({ "odd-jobs": own() });
  const [listing, found] = await runScripts(world, [
    'return api("OddJobs")',
    'return [(await searchTools("big", { limit: 1 }))[0].name, (await describeNamespace("odd_jobs")).instructions, await describeTool("nope")]',
  ]);
  expect(listing).toContain(
    "tools.mcp__odd_jobs__big(args: { size?: number }): Promise<{ content: Array<object>; isError?: boolean }>",
  );
  expect(found).toContain('["mcp__odd_jobs__big","Odd jobs.\\nUse with care.",null]');
  world.server.replies.push(script('await api("odd-jobs")'), call("mcp__odd_jobs__pid"));
  await world.run(["-p", "go"]);
  expect(world.server.toolResults()[1]).toContain("is called from a codemode script");
});

test("in the mode only, tools are listed in the prompt instead of being declared", async () => {
  const world = await createWorld({ settings: { codemode: { mode: "only" } }, files: { a: "one" } });
  expect(await runScripts(world, ['return tools.read({ path: "a" })'])).toEqual(["Script completed\none"]);
  expect(world.server.toolNames()).toEqual(["codemode"]);
  expect(world.server.systemPrompt()).toContain("tools.read(args: { path: string");
});

test("the manual's script runs, and the terminal shows it as code", async () => {
  const [, code] = /```js\n(.*?)```/s.exec(readFileSync(`${ROOT}/docs/mcp.md`, "utf8"));
  const world = await createWorld({ files: { "a.md": "TODO", "b.md": "fine" }, replies: [script(code)] });
  const terminal = await openTerminal(world, ["--tools", "+codemode"]);
  await terminal.submit("go");
  expect(await terminal.waitFor('["a.md"]')).toMatch(/^ *const texts = await Promise.all/m);
});

test("a script forwards a server's image, and leaves out one that is none", async () => {
  const world = await mcpWorld({ e: { command: "node", args: [reference("everything")] } });
  const code = `image((await tools.e.get_tiny_image()).content.find(({ type }) => type === "image")); image("data:image/png;base64,AAAA")`;
  expect((await runScripts(world, [code]))[0]).toMatch(/Image saved to .*\.png\]\n\[An image is left out/);
  expect(JSON.stringify(world.server.requests[1].messages)).toContain("data:image/png;base64,iVBOR");
});
