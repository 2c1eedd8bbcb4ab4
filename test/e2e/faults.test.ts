import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { call, sse } from "../support/model-server.ts";
import { startRpc } from "../support/rpc.ts";
import { hasSqlite, sessionText, textsOf, user } from "../support/sessions.ts";
import { openTerminal } from "../support/terminal.ts";
import { createWorld, until } from "../support/world.ts";

const LATIN_1 = (text) => Buffer.from(text, "latin1");
const withExtension = (body, options) =>
  createWorld({ ...options, files: { "~/.pi/agent/extensions/x.js": `export default (pi) => { ${body} };` } });
const lastSent = (world) => textsOf(world.server.requests.at(-1).messages);

test.each([
  ["a handler", `pi.on("agent_start", never)`, "go"],
  ["a command", `pi.registerCommand("x", { handler: never })`, "/x"],
  ["a tool", `pi.registerTool({ name: "x", description: "x", parameters: { type: "object" }, execute: never })`, "go"],
])("%s that can never finish fails the run, instead of passing for success", async (_, body, prompt) => {
  const world = await withExtension(`const never = () => new Promise(() => {}); ${body}`, { replies: [call("x")] });
  const { code, stderr } = await world.run(["-p", prompt]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("never settles")]);
});

test.each([
  [`pi.on("message_end", ({ message }) => ({ message: { ...message, content: undefined } }))`, "list of blocks"],
  [`pi.on("input", () => ({ action: "transform" }))`, 'must return "text"'],
  [`pi.on("session_start", () => pi.sendMessage({ customType: "x", content: 5 }))`, "list of blocks"],
  [`pi.on("session_start", (_, ctx) => ctx.sessionManager.appendMessage({ role: "user", content: [null] }))`, "blocks"],
  [`pi.on("before_agent_start", () => ({ message: { customType: "x", content: "x", details: 1n } }))`, "BigInt"],
  [`pi.on("before_agent_start", () => ({ systemPrompt: ["x"] }))`, "must be text"],
  [`pi.on("turn_end", async () => { throw Object.create(null); })`, "no message"],
])("%s is blamed on its extension, and spoils neither the run nor the session", async (body, problem) => {
  const world = await withExtension(body, { replies: ["answer"] });
  const { stdout, stderr } = await world.run(["-p", "go"]);
  expect([stdout, stderr]).toEqual(["answer\n", expect.stringMatching(new RegExp(`x.js" failed .*${problem}`))]);
  expect(await world.run(["--no-extensions", "-c", "-p", "again"])).toMatchObject({ code: 0, stderr: "" });
  expect(lastSent(world)).toEqual(["go", "answer", "again"]);
});

test("a stored message with no usable content does not stop the session", async () => {
  const bad = { type: "custom_message", id: "x", parentId: "e1", timestamp: "", customType: "x", content: 5 };
  const world = await createWorld();
  world.write("s.jsonl", `${sessionText(world.cwd, [{ role: "system" }, user("one")])}${JSON.stringify(bad)}\n`);
  expect(await world.run(["--session", "s.jsonl", "-p", "two"])).toMatchObject({ code: 0, stdout: "done\n" });
  expect(lastSent(world).join()).toBe("one,two");
});

test("of two new sessions asked for at once, one opens; asked for in turn, both do", async () => {
  const world = await withExtension(`
    pi.on("session_start", ({ reason }) => console.error("start", reason));
    pi.on("session_shutdown", ({ reason }) => console.error("stop", reason));
    pi.registerCommand("two", { handler: async (_, ctx) => {
      const outcomes = await Promise.allSettled([ctx.newSession(), ctx.newSession()]);
      console.error(outcomes.map(({ status }) => status).join());
    } })`);
  const { stdout, stderr } = await world.run(["-p", "/two", "/new", "hi"]);
  expect([stdout, stderr]).toEqual([
    "done\n",
    "start startup\nstop new\nstart new\nfulfilled,rejected\nstop new\nstart new\nstop quit\n",
  ]);
});

test("a working folder that is gone at the start is named as the cause", async () => {
  const world = await createWorld();
  mkdirSync(world.path("gone"));
  const wrap = ["sh", "-c", 'rmdir ../gone; exec "$@"', "sh"];
  const { code, stderr } = await world.run(["-p", "hi"], { cwd: world.path("gone"), wrap });
  expect([code, stderr]).toEqual([1, expect.stringContaining("working folder has been deleted")]);
});

test("a prompt that starts with @ and is no file is refused with a way to send it", async () => {
  const world = await createWorld();
  expect((await world.run(["-p", `@ann ${"word ".repeat(100)}`])).stderr).toContain("put a space before the @");
  await world.run(["-p", " @ann look"]);
  expect(lastSent(world)).toEqual([" @ann look"]);
});

test("text in another encoding is never garbled in silence", async () => {
  const world = await createWorld({ files: { "AGENTS.md": LATIN_1("café"), "notes.txt": LATIN_1("café") } });
  expect((await world.run(["-p", "@notes.txt"])).stderr).toContain("neither UTF-8 text");
  const { code, stderr } = await world.run(["-p"], { input: LATIN_1("café") });
  expect([code, stderr]).toEqual([0, expect.stringMatching(/piped input is not all UTF-8.*AGENTS.md: .*as UTF-8/s)]);
  world.write("~/.pi/agent/settings.json", LATIN_1('{ "sessionDir": "café" }'));
  expect(await world.run(["-p", "hi"])).toMatchObject({ code: 1, stderr: expect.stringContaining("another encoding") });
});

test("settings that are a link to nothing stop the start", async () => {
  const world = await createWorld();
  rmSync(world.path("~/.pi/agent/settings.json"));
  symlinkSync(world.path("moved.json"), world.path("~/.pi/agent/settings.json"));
  expect(await world.run(["-p", "hi"])).toMatchObject({ code: 1, stderr: expect.stringContaining("is a link to") });
});

test("arguments that are nested too deeply are an error result, and the run goes on", async () => {
  const nested = (depth) => call("ls", `{"x":${"[".repeat(depth - 1)}${"]".repeat(depth - 1)}}`);
  const world = await createWorld({ replies: [nested(200), nested(201), nested(50_000)], files: { a: "" } });
  expect(await world.run(["--tools", "ls", "--mode", "json", "go"])).toMatchObject({ code: 0, stderr: "" });
  const refusal = expect.stringContaining("more than 200 levels");
  expect(world.server.toolResults()).toEqual(["a", refusal, refusal]);
});

test("a reply that never ends is given up", async () => {
  const event = sse({ choices: [{ delta: { content: "x" } }], padding: "x".repeat(2 ** 20) });
  const endless = (_, response) => {
    const send = () => response.write(event);
    response.writeHead(200, { "content-type": "text/event-stream" }).on("drain", send);
    send();
  };
  const world = await createWorld({ replies: [endless] });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 1, stderr: expect.stringContaining("over 256 MB") });
});

/** Runs before `pi`, to watch or delay its calls to `node:fs`. */
const preload = (world, code) => ({
  NODE_OPTIONS: `--require ${world.write("preload.cjs", `const fs = require("node:fs"); ${code}`)}`,
});

test("a session is synced when a run settles, and with its folder if it is new", async () => {
  const world = await createWorld();
  const env = preload(
    world,
    `const { fsync } = fs;
    fs.fsync = (fd, done) => {
      const stats = fs.fstatSync(fd);
      console.error(stats.isFile() ? stats.size : "folder");
      fsync(fd, done);
    };`,
  );
  const size = () => Buffer.byteLength(world.read(world.sessionFiles()[0]));
  expect((await world.run(["-p", "one", "two"], { env })).stderr).toMatch(new RegExp(`^folder\\n\\d+\\n${size()}\\n$`));
  expect((await world.run(["-c", "-p", "/name closing"], { env })).stderr).toContain(`${size()}\n`);
});

test("of two processes that find one dead owner's lock, one gets the session and the other a fork", async () => {
  const world = await createWorld({ replies: ["first", () => {}] });
  expect(await world.run(["-p", "one"])).toMatchObject({ code: 0 });
  const [file] = world.sessionFiles();
  mkdirSync(`${file}.lock/4194305-1`, { recursive: true });
  // The slow one has seen that the owner is dead, and acts on that only after the other has taken over.
  const env = preload(
    world,
    `const { kill } = process;
    process.kill = (pid, signal) => {
      if (pid === 4194305) fs.writeFileSync("looked", "");
      while (pid === 4194305 && !fs.existsSync("taken")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
      return kill.call(process, pid, signal);
    };`,
  );
  const slow = world.start(["--session", file, "-p", "slow"], { env });
  await until(() => existsSync(world.path("looked")));
  world.start(["--session", file, "-p", "quick"]);
  await until(() => world.server.requests.length === 2);
  world.write("taken", "");
  expect(await slow.result).toMatchObject({ code: 0, stderr: expect.stringContaining("goes on in a fork") });
  expect(world.read(file)).not.toContain('"slow"');
  expect(readdirSync(dirname(file)).filter((name) => name.includes(".lock"))).toHaveLength(1);
});

test.runIf(hasSqlite)(
  "a session in SQLite is exported by /export and by --export, never over its database",
  async () => {
    const world = await createWorld({ settings: { storage: "sqlite" }, replies: ["the answer"] });
    await world.run(["--session-id", "mine", "-p", "the question", "/export live.jsonl"]);
    const database = world.path("~/.pi/agent/sessions.db");
    expect(await world.run(["--export", `${database}#mine`, "stored.jsonl"])).toMatchObject({ code: 0, stderr: "" });
    expect(world.read("stored.jsonl")).toMatch(/the question.*the answer/s);
    expect(world.read("stored.jsonl")).toBe(world.read("live.jsonl"));
    expect((await world.run(["--export", `${database}#mine`])).stdout).toBe("Exported to: pi-session-mine.html\n");
    expect((await world.run(["--export", `${database}#mine`, database])).stderr).toContain("holds a session");
    expect((await world.run(["--export", database])).stderr).toContain("sessions.db#ID");
  },
);

test("print mode exits although an extension leaves an interval running", async () => {
  const world = await withExtension("setInterval(() => {}, 1000)");
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stdout: "done\n", stderr: "" });
});

test("print mode keeps control sequences from a terminal, and gives a pipe the exact text", async () => {
  const text = "start\x1b]52;c;RVZJTA==\x07\x9d0;title\x9c\x1b[2J\rend";
  const world = await createWorld({ replies: [text, text] });
  expect((await world.run(["-p", "go"])).stdout).toBe(`${text}\n`);
  const terminal = await openTerminal(world, ["-p", "go"], { ready: /start.*end/ });
  for (const control of ["\x1b]", "\x9d", "\x1b[2J"]) expect(terminal.raw).not.toContain(control);
});

test("a plugin file of gigabytes is refused, as the user's or a project's", async () => {
  const world = await createWorld();
  truncateSync(world.write(".pi/extensions/big.js", ""), 2 ** 31);
  expect((await world.run(["-p", "go"])).stderr).toContain("64 MB, so it cannot be trusted");
  expect((await world.run(["-e", ".pi/extensions/big.js", "-p", "go"])).stderr).toMatch(/failed to load.*64 MB/);
});

test("an editor's message over the limit is a failure that says so", async () => {
  const result = await (await createWorld()).run(["--mode", "acp"], { input: "x".repeat(33 * 2 ** 20) });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(/exceeds|limit/) });
});

test("a reply with no text is pointed out", async () => {
  const world = await createWorld({ replies: [{ text: "" }] });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stderr: expect.stringContaining("has no text") });
});

test("an empty message, or an image that no provider would take, is refused and stays out of the session", async () => {
  const world = await createWorld();
  const rpc = startRpc(world);
  const withImage = (data, mimeType = "image/png") => ({ message: "look", images: [{ data, mimeType }] });
  for (const [fields, error] of [
    [{ message: " \n" }, /empty/],
    [withImage("data:image/png;base64,AAAA"), /base64 alone/],
    [withImage("shot.png"), /base64 alone/],
    [withImage("AAAA", "application/pdf"), /not the type of an image/],
  ])
    await expect(rpc.call("prompt", fields)).rejects.toThrow(error);
  await rpc.prompt("sound");
  expect(lastSent(world)).toEqual(["sound"]);
});

test.each([
  ["two copies in one file", (text) => text + text],
  ["the marks of a merge conflict", (text) => `${text.replace("\n", "\n<<<<<<< HEAD\n")}=======\n>>>>>>> theirs\n`],
  ["the zeros that a power cut leaves", (text) => text + "\0".repeat(4096)],
])("a session with %s keeps its turns", async (_, damage) => {
  const world = await createWorld();
  world.write("s.jsonl", damage(sessionText(world.cwd, [user("one"), user("two")])));
  for (const prompt of ["three", "four"]) await world.run(["--session", "s.jsonl", "-p", prompt]);
  expect(lastSent(world)).toEqual(["one", "two", "three", "done", "four"]);
});

test("a wrong base URL is reported with the status, the URL and where it is set", async () => {
  const world = await createWorld({ replies: [{ status: 404, body: "<html><h1>Not Found</h1></html>" }] });
  const { code, stderr } = await world.run(["-p", "go"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/v1\/chat\/completions.*404[^<]*"baseUrl".*models.json/)]);
});

test("a server that is almost compatible costs a turn at most", async () => {
  const noise = (_, response) => {
    response.writeHead(200, { "content-type": "text/plain" });
    const halves = ["\ud83d", "\ude00"].map((content) => sse({ choices: [{ delta: { content } }] })).join("");
    response.end(
      `data: null\n\n${halves}${sse({ choices: [{ finish_reason: "eos" }], usage: { prompt_tokens: "9" } })}`,
    );
  };
  const slips = [
    call("bash<|channel|>x"),
    call("bash", '{"command":"touch a"}{"command":"touch b"}'),
    call("bash", "null"),
  ];
  const world = await createWorld({ replies: [...slips, noise] });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stdout: "😀\n" });
  expect(world.server.toolResults().join()).toMatch(/not found.*not valid JSON.*command: missing/s);
  expect(readdirSync(world.cwd)).toEqual([]);
});

test("wrappers of one tool nest in the order of the command line, which plugin list shows", async () => {
  const wrapper = (name) => `export default (pi) => pi.wrapTool("bash", (next) => (id, { command }, ...rest) =>
    next(id, { command: command + " ${name}" }, ...rest));`;
  const world = await createWorld({ files: { "one.js": wrapper("one"), "two.js": wrapper("two") } });
  for (const [inner, outer] of [
    ["one", "two"],
    ["two", "one"],
  ]) {
    const args = ["-e", `${inner}.js`, "-e", `${outer}.js`];
    world.server.replies.push(call("bash", { command: "echo" }));
    await world.run([...args, "-p", "go"]);
    expect(world.server.toolResults()).toEqual([`${outer} ${inner}\n`]);
    expect((await world.run(["plugin", "list", ...args])).stdout).toMatch(new RegExp(`${inner}.js.*${outer}.js`, "s"));
  }
});

test("a replacement for bash stays in force when its new version throws", async () => {
  const world = await withExtension(
    `pi.registerTool({ name: "bash", parameters: {}, execute: () => ({ content: [{ type: "text", text: "mine" }] }) });
    pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });`,
    { replies: [call("bash", { command: "echo built-in" })] },
  );
  const rpc = startRpc(world);
  await rpc.call("get_state");
  world.write("~/.pi/agent/extensions/x.js", `export default () => { throw new Error("half written"); };`);
  await rpc.send("prompt", { message: "/again" });
  await rpc.prompt("go");
  expect(world.server.toolResults()).toEqual(["mine"]);
  expect((await rpc.end()).stderr).toMatch(/half written.*x.js:1/s);
});

test("a project may hold 10,000 plugin files, and no more", async () => {
  const world = await createWorld();
  for (let n = 0; n < 10_000; n++) world.write(`.pi/extensions/a/${n}.js`, "");
  expect(await world.run(["trust", "grant"])).toMatchObject({ code: 0 });
  world.write(".pi/extensions/a/last.js", "");
  expect(await world.run(["trust", "grant"])).toMatchObject({ code: 1, stderr: expect.stringContaining("10000") });
});

test("an event stream may start with a BOM, even one that is split between chunks", async () => {
  const bytes = Buffer.from(`\ufeff${sse({ choices: [{ delta: { content: "whole" }, finish_reason: "stop" }] })}`);
  const reply = (_, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(bytes.subarray(0, 1), () => response.end(bytes.subarray(1)));
  };
  const world = await createWorld({ replies: [reply] });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stdout: "whole\n", stderr: "" });
});

test.each([
  [1000, ["one", "deep", "two"]],
  [1001, ["one", "two"]],
  [100_000, ["one", "two"]],
])("an entry of %i levels is read or counts as damaged, and stays in the file", async (levels, sent) => {
  const world = await withExtension('pi.on("context", () => {})');
  const nest = "[".repeat(levels - 2) + "]".repeat(levels - 2);
  const line = `{"type":"message","id":"x","parentId":"e1","timestamp":"","message":{"role":"user","content":"deep","x":${nest}}}\n`;
  world.write("s.jsonl", sessionText(world.cwd, [{ role: "system" }, user("one")]) + line);
  const { code, stderr } = await world.run(["--session", "s.jsonl", "-p", "two"]);
  expect([code, lastSent(world), stderr.includes("entry x cannot be read")]).toEqual([0, sent, levels > 1000]);
  expect(world.read("s.jsonl")).toContain(line);
  expect(await world.run(["--fork", "s.jsonl", "-p", "three"])).toMatchObject({ code: 0 });
  expect(await world.run(["--export", "s.jsonl", "out.html"])).toMatchObject({ code: 0 });
});

test.each([
  ["deep", 'JSON.parse("[".repeat(1500) + "]".repeat(1500))'],
  ["large", '["\\0".repeat(43 * 2 ** 20)]'],
])("a tool's details that are too %s to read back are dropped, and its result is kept", async (_, details) => {
  const world = await withExtension(
    `pi.registerTool({ name: "x", description: "x", parameters: { type: "object" }, execute: async () =>
      ({ content: [{ type: "text", text: "kept" }], details: ${details} }) })`,
    { replies: [call("x")] },
  );
  await world.run(["-p", "go"]);
  expect(await world.run(["-c", "-p", "again"])).toMatchObject({ code: 0, stderr: "" });
  expect(world.server.toolResults()).toEqual(["kept"]);
});

test("settings with very many keys are read whole, and a misspelt guard among them is still caught", async () => {
  const settings = Object.fromEntries(Array.from({ length: 200_000 }, (_, at) => [`k${at}`, at]));
  const world = await withExtension('pi.on("session_start", () => console.error(pi.getSettings().k199999))', {
    settings,
  });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stderr: "199999\n" });
  world.write("~/.pi/agent/settings.json", { ...settings, permisions: { deny: ["bash"] } });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 1, stderr: expect.stringContaining('"permissions"?') });
});

test("Escape stops a command from the command line, and the prompts after it wait in the editor", async () => {
  const world = await withExtension(`pi.registerCommand("hang", { handler: (_, ctx) => new Promise((done) => {
    ctx.ui.notify("hanging");
    ctx.signal.addEventListener("abort", () => done(ctx.ui.notify("stopped")));
  }) })`);
  const terminal = await openTerminal(world, ["/hang", "later"], { ready: "hanging" });
  terminal.press("escape");
  await terminal.waitFor(/stopped[\s\S]*─\n *later/);
  expect(world.server.requests).toEqual([]);
});

test("the views of write and edit show what a plugin adds to their results", async () => {
  const world = await withExtension(
    'pi.on("tool_result", (e) => ({ content: [...e.content, { type: "text", text: "problem after " + e.toolName }] }))',
    {
      replies: [
        call("write", { path: "a", content: "x" }),
        call("edit", { path: "a", edits: [{ oldText: "x", newText: "y" }] }),
      ],
    },
  );
  const shown = (await openTerminal(world, ["go"], { ready: "done", rows: 50 })).text();
  expect(shown.match(/problem after \w+/g)).toEqual(["problem after write", "problem after edit"]);
});

test("a start that a factory holds up can be cancelled", async () => {
  const world = await withExtension("return new Promise(() => {})");
  const running = world.start(["-p", "go"]);
  await until(() => /Still waiting for .*x.js/.test(running.stderr));
  running.child.kill("SIGINT");
  const { code, signal, stderr } = await running.result;
  expect([signal ?? code, stderr]).toEqual([expect.toBeOneOf(["SIGINT", 130]), expect.not.stringContaining("failed")]);
});

test("a session whose parents form a loop opens with a warning, and keeps its turns", async () => {
  const world = await createWorld();
  const text = sessionText(world.cwd, [user("one"), user("two"), user("three")]);
  world.write("s.jsonl", text.replace('"parentId":null', '"parentId":"e2"'));
  const { code, stderr } = await world.run(["--session", "s.jsonl", "-p", "four"]);
  expect([code, stderr]).toEqual([0, expect.stringMatching(/s.jsonl is damaged.*loop/)]);
  expect(lastSent(world)).toEqual(["one", "two", "three", "four"]);
});
