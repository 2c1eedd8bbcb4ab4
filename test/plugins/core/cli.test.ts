import { existsSync } from "node:fs";
import fc from "fast-check";
import { parseArguments } from "pi-lib/args";
import { expect, test } from "vitest";
import { call, sse } from "../../support/model-server.ts";
import { createWorld, parseLines, until } from "../../support/world.ts";

const lastPrompt = (world) => JSON.stringify(world.server.requests.at(-1).messages.at(-1).content);

test("the first prompt carries piped input and @files, and further prompts follow in turn", async () => {
  const world = await createWorld({ replies: ["one", "two"], files: { "notes.txt": "\uFEFFfrom the file" } });
  const result = await world.run(["-p", "@notes.txt", "first", "--", "-second"], { input: "from the pipe\n" });
  expect(result).toMatchObject({ code: 0, stdout: "two\n", stderr: "" });
  expect(JSON.stringify(world.server.requests[0].messages[1])).toMatch(
    /from the pipe.*notes.txt\\">\\nfrom the file.*first/,
  );
  expect(lastPrompt(world)).toContain("-second");
});

test.each([
  [["--provder", "x", "hi"], /Unknown option --provder. Did you mean "--provider"/],
  [["—no-tools", "hi"], /long dash.*--no-tools/],
  [["-z"], /Unknown option -z/],
  [["--model"], /--model needs a value/],
  [["--mode", "jsn", "hi"], /no mode "jsn".*json/],
  [["-p", "@missing.txt"], /there is no file .*missing.txt/],
  [["-p", "@."], /not a regular file/],
  [["-p", "@data.bin"], /neither UTF-8 text nor an image/],
  [["-p"], /There is no prompt/],
  [["-p", "-e", "nowhere.ts", "hi"], /no plugin at .*nowhere.ts/],
  [["-p", "--tools", "read,+ls", "hi"], /either plain names, or only/],
])("%j is refused before the model is asked", async (args, message) => {
  const world = await createWorld({ files: { "data.bin": Buffer.from([1, 0, 2, 0]) } });
  const result = await world.run(args);
  expect([result.code, result.stdout, world.server.requests.length, world.sessionFiles()]).toEqual([1, "", 0, []]);
  expect(result.stderr).toMatch(message);
});

test("with no model, it says once how to get one", async () => {
  const result = await (await createWorld({ hasModel: false })).run(["-p", "hi"]);
  expect(result.code).toBe(1);
  expect(result.stderr.match(/ANTHROPIC_API_KEY/g)).toHaveLength(1);
  expect(result.stderr).toMatch(/local/);
});

test("a slip for a subcommand gets a hint", async () => {
  const world = await createWorld();
  expect((await world.run(["plugn", "list"])).stderr).toMatch(/Did you mean "plugin"/);
  expect((await world.run(["help"])).stderr).toMatch(/Did you mean "--help"/);
  expect((await world.run(["instal", "./x"])).stderr).toMatch(/Did you mean "install"/);
});

test("JSON mode writes the header and Pi's events in Pi's order, and only those", async () => {
  const noisy = `export default (pi) => { console.log("loading"); pi.on("turn_start", () => process.stdout.write("turn\\n")); };`;
  const world = await createWorld({
    replies: [call("read", { path: "a.txt" }), "hi"],
    files: { "a.txt": "hello", "noisy.ts": noisy },
  });
  const result = await world.run(["--mode", "json", "-e", "noisy.ts", "go"]);
  const events = parseLines(result.stdout);
  const message = (role, ...steps) => [`message_start ${role}`, ...steps, `message_end ${role}`];
  expect(
    events.map(
      ({ type, message, assistantMessageEvent: step }) =>
        step?.type ?? (type.startsWith("message") ? `${type} ${message.role}` : type),
    ),
  ).toEqual([
    "session",
    "agent_start",
    "turn_start",
    ...message("system"),
    ...message("user"),
    ...message("assistant", "toolcall_start", "toolcall_delta", "toolcall_end"),
    "tool_execution_start",
    "tool_execution_end",
    ...message("toolResult"),
    "turn_end",
    "turn_start",
    ...message("assistant", "text_start", "text_delta", "text_end"),
    "turn_end",
    "agent_end",
    "agent_settled",
  ]);
  const steps = events.flatMap(({ assistantMessageEvent }) => assistantMessageEvent ?? []);
  expect(steps[0]).toEqual({ type: "toolcall_start", contentIndex: 0, id: "call_1_0", toolName: "read" });
  expect(steps[4]).toEqual({ type: "text_delta", contentIndex: 0, delta: "hi" });
  expect([result.code, result.stderr]).toEqual([0, "loading\nturn\nturn\n"]);
});

test("a failed or cut-off reply is a non-zero exit in both modes", async () => {
  const denied = { status: 401, body: { error: { message: "bad key" } } };
  const world = await createWorld({ replies: [denied, denied, { text: "half", finish: "length" }] });
  const [text, json, cut] = [
    await world.run(["-p", "a", "never sent"]),
    await world.run(["--mode", "json", "a"]),
    await world.run(["-p", "a"]),
  ];
  expect([text.code, json.code, cut.code, text.stdout, cut.stdout, world.server.requests.length]).toEqual([
    1,
    1,
    1,
    "",
    "half\n",
    3,
  ]);
  expect([text.stderr, json.stdout, cut.stderr]).toEqual(
    [/bad key/, /bad key/, /cut off/].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("when the reader of its output goes away, it stops quietly with the session saved", async () => {
  const endless = (_, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    const timer = setInterval(() => response.write(sse({ choices: [{ delta: { content: "more " } }] })), 5);
    response.on("close", () => clearInterval(timer));
  };
  const world = await createWorld({ replies: [endless] });
  const running = world.start(["--mode", "json", "remember me"]);
  await until(() => running.stdout.includes("text_delta"));
  running.child.stdout.destroy();
  expect(await running.result).toMatchObject({ code: 141, stderr: "" });
  expect(world.read(world.sessionFiles()[0])).toContain("remember me");
});

test.each(["exec >/dev/full", "ulimit -f 2; exec >out"])("an answer with no room (%s) is a failure", async (setup) => {
  const world = await createWorld({ replies: ["x".repeat(5000)] });
  const result = await world.run(["--no-session", "-p", "hi"], { wrap: ["sh", "-c", `${setup}; exec "$@"`, "sh"] });
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("Cannot write the output") });
});

test("SIGTERM stops the run, lets extensions shut down, and leaves a session that continues", async () => {
  const bye = `export default (pi) => pi.on("session_shutdown", ({ reason }) => console.error(reason));`;
  const world = await createWorld({
    replies: [call("bash", { command: "touch started; sleep 60" })],
    files: { "bye.ts": bye },
  });
  const running = world.start(["-p", "-e", "bye.ts", "go", "never sent"]);
  await until(() => existsSync(world.path("started")));
  running.child.kill("SIGTERM");
  expect(await running.result).toMatchObject({ code: 143, stderr: expect.stringMatching(/^quit$/m) });
  expect(await world.run(["-c", "-p", "again"])).toMatchObject({ code: 0 });
  expect([world.server.requests.length, world.server.toolResults().length]).toEqual([2, 1]);
});

test("--agent-dir moves the configuration, and --help shows the flags of extensions", async () => {
  const flag = `export default (pi) => pi.registerFlag("plan", { type: "boolean", description: "Plan first" });`;
  const world = await createWorld({ files: { "other/extensions/flag.ts": flag } });
  expect((await world.run(["--agent-dir", "other", "--help"])).stdout).toMatch(/--plan +Plan first/);
  expect((await world.run(["--version"])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});

test("every subcommand answers --help, and does nothing else", async () => {
  const world = await createWorld();
  const words = [...(await world.run(["--help"])).stdout.matchAll(/^ {2}pi ([a-z]+)/gm)].map(([, word]) => word);
  expect(words).toContain("plugin");
  for (const args of [...[...new Set(words)].map((word) => [word]), ["trust", "grant"], ["plugin", "new", "x"]]) {
    expect(await world.run([...args, "--help"]), String(args)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`pi ${args.slice(0, 2).join(" ")}`),
    });
  }
  expect((await world.run(["trust", "list"])).stdout).toContain("No decisions");
});

test("any values and prompts come back from a command line as they went in", () => {
  const specs = { name: { type: "string", short: "nm" }, list: { type: "strings" }, on: { type: "boolean" } };
  const property = fc.property(
    fc.string(),
    fc.array(fc.string(), { minLength: 1 }),
    fc.array(fc.string()),
    (name, list, prompts) => {
      const argv = ["-nm", name, ...list.map((value) => `--list=${value}`), "--on", "--", ...prompts];
      expect(parseArguments(argv, specs)).toEqual({ flags: { name, list, on: true }, positionals: prompts });
    },
  );
  fc.assert(property, { seed: 1 });
});
