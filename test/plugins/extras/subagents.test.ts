import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { call } from "../../support/model-server.ts";
import { startRpc } from "../../support/rpc.ts";
import { openTerminal } from "../../support/terminal.ts";
import { createWorld, parseLines, until } from "../../support/world.ts";

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const EXTENSION = "~/.pi/agent/extensions/x.ts";
const NO_RM = `export default (pi) => pi.on("tool_call", ({ toolName, input }) => ({ block: toolName === "bash" && input.command.includes("rm "), reason: "no rm" }));`;
const isAlive = (pid) => existsSync(`/proc/${pid}/exe`);

/** Plays `scripts[prompt]` to whichever agent has that first prompt, and notes how many children are at work at once. */
function cast(scripts) {
  const seen = { requests: {}, working: new Set(), peak: 0 };
  const answer = async (body) => {
    const name = body.messages[1].content[0].text;
    seen.requests[name] = [...(seen.requests[name] ?? []), body];
    if (name !== "parent") seen.peak = Math.max(seen.peak, seen.working.add(name).size);
    const step = scripts[name].shift() ?? `${name} is done`;
    const reply = typeof step === "function" ? await step(seen) : step;
    if (typeof reply === "string") seen.working.delete(name);
    return reply;
  };
  const results = (name) =>
    seen.requests[name]
      .at(-1)
      .messages.filter(({ role }) => role === "tool")
      .map(({ content }) => content);
  return { seen, results, replies: Array(50).fill(answer) };
}
const delegate = (...tasks) => call("subagent", { tasks });

test("subagents work side by side under the limit, each with its own model and tools, and their cost is counted", async () => {
  const together = async (seen) => (await until(() => seen.peak === 2)) && call("read", { path: "a.txt" });
  const { seen, results, replies } = cast({
    parent: [delegate({ prompt: "a", tools: ["read"] }, { prompt: "b", model: "mock/cheap:high" }, { prompt: "c" })],
    a: [together],
    b: [together],
    c: [],
  });
  const world = await createWorld({
    replies,
    settings: { subagents: { maxConcurrency: 2 } },
    files: { "a.txt": "hello", "AGENTS.md": "house rules" },
  });
  const cheap = { id: "cheap", reasoning: true, cost: { input: 0, output: 1e6, cacheRead: 0, cacheWrite: 0 } };
  world.write(
    "~/.pi/agent/models.json",
    world.read("~/.pi/agent/models.json").replace('"models":[', `"models":[${JSON.stringify(cheap)},`),
  );
  const rpc = startRpc(world, ["--tools", "+subagent"]);
  const events = await rpc.prompt("parent");
  expect(results("parent")).toEqual(
    matching(
      /Task 1: done \(2 turns.*\na is done\n\n## Task 2: done \(2 turns, \$10.0000\)\nb is done\n\n## Task 3: done.*\nc is done$/,
    ),
  );
  const toolsOf = (name) =>
    seen.requests[name][0].tools
      .map((tool) => tool.function.name)
      .sort()
      .join();
  expect([seen.peak, toolsOf("a"), toolsOf("b"), results("a")]).toEqual([2, "read", "bash,edit,read,write", ["hello"]]);
  expect(seen.requests.b[0]).toMatchObject({
    model: "cheap",
    reasoning_effort: "high",
    messages: [{ content: expect.stringContaining("house rules") }, {}],
  });
  expect(
    events.some(({ partialResult }) => /Task 1: thinking.*Task 3: waiting/s.test(partialResult?.content[0].text)),
  ).toBe(true);
  expect((await rpc.call("get_session_stats")).cost).toBe(10);
  expect([
    (await rpc.call("get_messages")).messages.length,
    world.sessionFiles().length,
    (await rpc.end()).stderr,
  ]).toEqual([5, 1, ""]);
});

test("a subagent meets its parent's guards, cannot have a tool that its parent lacks, and stops at its budget", async () => {
  const endless = () => Array(9).fill(call("read", { path: "a.txt" }));
  const tasks = [
    { prompt: "a" },
    { prompt: "b", tools: ["write"] },
    { prompt: "c", tools: ["subagent"] },
    { prompt: "d", maxTurns: 2 },
    { prompt: "e", timeoutSeconds: 0.3 },
    { prompt: "f" },
  ];
  const { seen, results, replies } = cast({
    parent: [delegate(...tasks)],
    a: [call("bash", { command: "rm a.txt" }), call("write", { path: "a.txt", content: "" })],
    d: endless(),
    e: [() => undefined],
    f: [{ status: 401 }],
  });
  const world = await createWorld({ replies, files: { [EXTENSION]: NO_RM, "a.txt": "hello" } });
  const { code, stdout } = await world.run(["--mode", "json", "--tools", "read,bash,subagent", "parent"]);
  expect([code, results("a"), world.read("a.txt"), seen.requests.d.length]).toEqual([
    0,
    matching(/^no rm$/, /write not found/),
    "hello",
    2,
  ]);
  expect(results("parent")).toEqual(
    matching(
      /2: failed.*cannot have the tool "write".*3: failed.*"subagent".*4: out of turns.*5: out of time.*6: failed.*401/s,
    ),
  );
  expect(parseLines(stdout).filter(({ type }) => type === "agent_start")).toHaveLength(1);
});

test("in the terminal a subagent's progress shows, and Escape stops it and its command", async () => {
  const { seen, replies } = cast({
    parent: [delegate({ prompt: "a" })],
    a: [call("bash", { command: "echo $$ > pid; sleep 60" })],
  });
  const world = await createWorld({ replies });
  const terminal = await openTerminal(world, ["--tools", "+subagent,+job"]);
  await terminal.submit("parent");
  await terminal.waitFor("Task 1: running bash");
  const pid = await until(() => existsSync(world.path("pid")) && world.read("pid").trim());
  terminal.press("escape");
  await until(() => !isAlive(pid));
  await terminal.waitFor("Task 1: aborted");
  await terminal.submit("/jobs");
  await terminal.waitFor("There are no jobs.");
  expect(seen.requests.a).toHaveLength(1);
});

test("tools that settings switch on bring no warning from a subagent, and commands answer under -p", async () => {
  const world = await createWorld({
    settings: { defaultTools: ["+subagent", "+job"] },
    replies: [delegate({ prompt: "a", tools: ["read"] })],
  });
  expect(await world.run(["-p", "go", "/jobs"])).toMatchObject({ code: 0, stderr: "There are no jobs.\n" });
  expect(world.server.toolNames(1)).toEqual(["read"]);
});
