import fc from "fast-check";
import { expect, test } from "vitest";
import { readLines } from "../../../plugins/lib/read-lines/index.ts";
import { call, sse } from "../../support/model-server.ts";
import { startRpc } from "../../support/rpc.ts";
import { createWorld, parseLines, until } from "../../support/world.ts";

const hang = () => undefined;
const userTexts = (messages) => messages.filter(({ role }) => role === "user").map(({ content }) => content[0].text);
const isRequest = (method) => (record) => record.type === "extension_ui_request" && record.method === method;

/** RPC mode with one extension, whose factory has this body. */
async function withExtension(body, options = {}) {
  const world = await createWorld({ ...options, files: { "ext.ts": `export default (pi) => { ${body} };` } });
  return { world, rpc: startRpc(world, ["-e", "ext.ts"]) };
}

test("lines are the same however the bytes are cut, and one over the limit costs only itself", async () => {
  const line = fc.string({ unit: fc.constantFrom(..."a\r\u2028é😀"), maxLength: 8 });
  const property = fc.asyncProperty(fc.array(line), fc.integer({ min: 1, max: 9 }), async (lines, step) => {
    const bytes = Buffer.from(`${lines.map((each) => `${each}\n`).join("")}end`);
    const chunks = Array.from({ length: Math.ceil(bytes.length / step) }, (_, n) =>
      bytes.subarray(n * step, (n + 1) * step),
    );
    const read = [];
    for await (const each of readLines(chunks, 12)) read.push(each);
    expect(read).toEqual([...lines.map((each) => (Buffer.byteLength(each) > 12 ? null : each)), "end"]);
  });
  await fc.assert(property, { seed: 5 });
});

test("a prompt is acknowledged, then streamed, and can be read back", async () => {
  const world = await createWorld({ replies: ["Hi\u2028there"] });
  const rpc = startRpc(world);
  expect(await rpc.call("get_last_assistant_text")).toEqual({ text: null });
  const records = await rpc.prompt("Hello\u2029you", { images: null, streamingBehavior: null });
  const types = records.filter(({ message }) => message?.role !== "system").map(({ type }) => type);
  expect(types.join(" ")).toBe(
    "response agent_start turn_start message_start message_end message_start message_update message_update message_update message_end turn_end agent_end agent_settled",
  );
  expect(userTexts((await rpc.call("get_messages")).messages)).toEqual(["Hello\u2029you"]);
  expect(await rpc.call("get_last_assistant_text")).toEqual({ text: "Hi\u2028there" });
  expect(await rpc.call("get_state")).toMatchObject({ isStreaming: false, pendingMessageCount: 0, model: { id: "m" } });
  expect(await rpc.end()).toMatchObject({ code: 0, stderr: "" });
});

test("each line that is no valid command gets one failed response, and all input is answered before the exit", async () => {
  const world = await createWorld();
  const lines = ["\uFEFF{oops", "null", "[]", "", '{"id":"x"}', '{"type":"get_stat"}', '{"type":"prompt"}'];
  lines.push(
    '{"type":"set_steering_mode","mode":"some"}',
    `{"id":${"[".repeat(50_000)}${"]".repeat(50_000)},"type":"abort"}`,
  );
  lines.push('{"type":"extension_ui_response","id":"none"}', '{"id":7,"type":"abort"}');
  const { code, stdout, stderr } = await world.run(["--mode", "rpc"], { input: lines.join("\r\n") });
  expect([code, stderr]).toEqual([0, ""]);
  const responses = parseLines(stdout);
  expect(responses.pop()).toEqual({ id: 7, type: "response", command: "abort", success: true });
  expect(responses.map(({ id, command, success, error }) => [id, command, success, error]).sort()).toEqual(
    [
      ...[undefined, undefined, undefined, undefined, "x"].map((id) => [
        id,
        "parse",
        false,
        expect.stringContaining("Failed to parse"),
      ]),
      [undefined, "get_stat", false, 'Unknown command: get_stat. Did you mean "get_state"?'],
      [undefined, "prompt", false, "Invalid prompt command: message: missing"],
      [undefined, "set_steering_mode", false, expect.stringContaining("one-at-a-time")],
    ].sort(),
  );
});

test("prompts on the command line are refused rather than dropped", async () => {
  const { code, stderr } = await (await createWorld()).run(["--mode", "rpc", "@notes.md"], { input: "" });
  expect([code, stderr]).toEqual([1, expect.stringContaining("prompt command")]);
});

test("a busy agent queues steering and follow-ups, which can be taken back", async () => {
  let release = (_reply) => {};
  const held = new Promise((resolve) => {
    release = resolve;
  });
  const { world, rpc } = await withExtension('pi.registerCommand("now", { handler() {} });', { replies: [() => held] });
  await rpc.call("set_steering_mode", { mode: "all" });
  await rpc.call("prompt", { message: "first" });
  await until(() => world.server.requests.length > 0);
  await expect(rpc.call("prompt", { message: "refused" })).rejects.toThrow("busy");
  await expect(rpc.call("steer", { message: "/now" })).rejects.toThrow("cannot be queued");
  expect(await rpc.call("prompt", { message: "/now" })).toEqual({ disposition: "handled" });
  await rpc.call("steer", { message: "regret" });
  expect(await rpc.call("clear_queue")).toEqual({ steering: ["regret"], followUp: [] });
  expect(await rpc.call("follow_up", { message: "last" })).toEqual({ disposition: "queued" });
  await rpc.call("steer", { message: "left" });
  await rpc.call("prompt", { message: "right", streamingBehavior: "steer" });
  expect(await rpc.call("get_state")).toMatchObject({ isStreaming: true, steeringMode: "all", pendingMessageCount: 3 });
  release("ok");
  await rpc.waitFor("agent_settled");
  expect(userTexts((await rpc.call("get_messages")).messages)).toEqual(["first", "left", "right", "last"]);
  expect(world.server.requests).toHaveLength(3);
});

test("abort ends shell calls and a tool that ignores it, and each call gets one result", async () => {
  const sleep = { name: "bash", args: { command: "echo up; sleep 600" } };
  const { world, rpc } = await withExtension(
    'pi.registerTool({ name: "deaf", description: "x", parameters: { type: "object" }, execute: () => new Promise(() => {}) });',
    { replies: [{ calls: [sleep, sleep, { name: "deaf" }] }] },
  );
  await rpc.call("prompt", { message: "go" });
  await rpc.waitFor("tool_execution_update");
  await rpc.call("abort");
  expect(rpc.ofType("agent_settled")).toEqual([{ type: "agent_settled", aborted: true }]);
  await rpc.prompt("go on");
  const results = world.server.requests[1].messages.filter(({ role }) => role === "tool");
  expect(results).toMatchObject(
    [0, 1, 2].map((n) => ({ tool_call_id: `call_1_${n}`, content: expect.stringMatching(/abort/i) })),
  );
});

test("a slow command holds up no other, and a shell command is not echoed as a message", async () => {
  const rpc = startRpc(await createWorld());
  const slow = rpc.call("bash", { command: "echo up; sleep 600" });
  await rpc.waitFor("bash_execution_update");
  await rpc.call("abort_bash");
  expect(await slow).toMatchObject({ cancelled: true });
  expect(rpc.ofType("message_end")).toEqual([]);
});

test("commands sent together take effect in order, across a new session", async () => {
  const { world, rpc } = await withExtension(
    'pi.on("session_start", () => new Promise((wake) => setTimeout(wake, 30)));',
    { replies: ["one", hang] },
  );
  await rpc.prompt("old");
  const commands = [{ type: "new_session" }, { type: "prompt", message: "new" }, { type: "abort", id: "last" }];
  rpc.write(commands.map((each) => `${JSON.stringify(each)}\n`).join(""));
  await rpc.waitFor(({ id }) => id === "last");
  expect(rpc.ofType("agent_settled").map(({ aborted }) => aborted)).toEqual([false, true]);
  expect(userTexts((await rpc.call("get_messages")).messages)).toEqual(["new"]);
  expect(world.sessionFiles().length).toBeGreaterThan(0);
});

test("dialogs reach the client from session_start on, and end by answer, cancelling, timeout or signal", async () => {
  const { rpc } = await withExtension(`pi.on("session_start", async (_, { ui, hasUI }) => {
    const answers = [hasUI, await ui.select("Pick", ["a", "b"]), await ui.confirm("Sure?", "Really"), await ui.editor("Edit", "x")];
    answers.push(await ui.confirm("Slow", "", { timeout: 1 }), await ui.input("Gone", "", { signal: AbortSignal.timeout(1) }));
    ui.setWidget("drawn", () => {});
    ui.setWidget("plain", ["line"], { placement: "belowEditor" });
    ui.notify(JSON.stringify([...answers, await ui.custom(() => {})]), "warning");
  });`);
  const state = rpc.call("get_state");
  for (const [method, answer] of Object.entries({
    select: { value: "b" },
    confirm: { confirmed: true },
    editor: { cancelled: true },
  })) {
    rpc.write({ type: "extension_ui_response", id: (await rpc.waitFor(isRequest(method))).id, ...answer });
  }
  await state;
  expect(rpc.ofType("extension_ui_request").map(({ type, id, ...rest }) => rest)).toEqual([
    { method: "select", title: "Pick", options: ["a", "b"] },
    { method: "confirm", title: "Sure?", message: "Really" },
    { method: "editor", title: "Edit", prefill: "x" },
    { method: "confirm", title: "Slow", message: "", timeout: 1 },
    { method: "input", title: "Gone", placeholder: "" },
    { method: "setWidget", widgetKey: "plain", widgetLines: ["line"], widgetPlacement: "belowEditor" },
    { method: "notify", message: '[true,"b",true,null,false,null,null]', notifyType: "warning" },
  ]);
});

test("the end of input cancels an open dialog, stops the run and saves the session", async () => {
  const { world, rpc } = await withExtension(
    `pi.on("tool_call", async (_, ctx) => ({ block: !(await ctx.ui.confirm("Allow?", "")) }));
     pi.on("session_shutdown", () => console.log("goodbye"));`,
    { replies: [call("write", { path: "made.txt", content: "x" }), hang] },
  );
  await rpc.call("prompt", { message: "keep me" });
  await rpc.waitFor(isRequest("confirm"));
  expect(await rpc.end()).toMatchObject({ code: 0, stderr: "goodbye\n" });
  expect(() => world.read("made.txt")).toThrow("ENOENT");
  expect(world.read(world.sessionFiles()[0])).toContain("keep me");
});

test("when no session can be opened any more, waiting commands fail and the process says why", async () => {
  const { rpc } = await withExtension('if (globalThis.hasRun) throw new Error("only once"); globalThis.hasRun = true;');
  await rpc.prompt("hi");
  rpc.write('{"type":"new_session"}\n{"type":"get_state"}\n');
  const reason = expect.stringContaining("only once");
  expect(await rpc.running.result).toMatchObject({ code: 1, stderr: reason });
  expect(rpc.records.slice(-2)).toMatchObject([{ error: reason }, { error: reason }]);
});

test("SIGTERM closes the session in good order", async () => {
  const { world, rpc } = await withExtension('pi.on("session_shutdown", () => console.log("goodbye"));', {
    replies: [hang],
  });
  await rpc.call("prompt", { message: "hi" });
  await until(() => world.server.requests.length > 0);
  rpc.running.child.kill("SIGTERM");
  expect(await rpc.running.result).toMatchObject({ code: 143, stderr: "goodbye\n" });
  expect(rpc.records.at(-1)).toEqual({ type: "agent_settled", aborted: true });
});

test("ctx.shutdown() waits for the run, and then exits with input still open", async () => {
  const { rpc } = await withExtension('pi.on("agent_start", (_, ctx) => ctx.shutdown());');
  await rpc.call("prompt", { message: "hi" });
  expect((await rpc.running.result).code).toBe(0);
  expect(rpc.records.at(-1)).toEqual({ type: "agent_settled", aborted: false });
});

test("a plugin's faults are reported as extension_error, and the rest go on", async () => {
  const world = await createWorld({
    files: {
      "~/.pi/agent/extensions/broken.ts": "export default (pi) => { oops(",
      "~/.pi/agent/extensions/late.ts": `export default (pi) => {
        pi.registerCommand("later", { handler: () => void setTimeout(() => { throw new Error("too late"); }) });
        pi.registerCommand("boom", { handler() { throw new Error("at once"); } });
        pi.on("turn_start", () => { throw new Error("in a handler"); });
      };`,
    },
  });
  const rpc = startRpc(world);
  expect((await rpc.prompt("/boom"))[0]).toMatchObject({ extensionPath: "command:boom", event: "command" });
  await rpc.prompt("/later");
  await rpc.waitFor(({ error }) => error === "too late");
  expect(await rpc.prompt("hi")).toContainEqual({
    type: "extension_error",
    extensionPath: world.path("~/.pi/agent/extensions/late.ts"),
    event: "turn_start",
    error: "in a handler",
  });
  expect(await rpc.call("get_last_assistant_text")).toEqual({ text: "done" });
  expect(await rpc.end()).toMatchObject({ code: 0, stderr: expect.stringContaining("broken.ts") });
});

test("an extension adds a command and state of its own, and data that is not JSON fails only that command", async () => {
  const { rpc } = await withExtension(`
    pi.registerRpc("double", { parameters: { required: ["n"] }, handler: ({ n }) => (n ? n * 2 : 1n) });
    pi.on("rpc_state", () => ({ mine: true }));`);
  expect(await rpc.call("double", { n: 2 })).toBe(4);
  await expect(rpc.call("double", { n: 0 })).rejects.toThrow("BigInt");
  expect(await rpc.call("get_state")).toMatchObject({ mine: true, isStreaming: false });
});

test("a session that a plugin opens beside the client's is not heard", async () => {
  const { world, rpc } = await withExtension(`pi.registerCommand("aside", { async handler() {
    const { handle, ...request } = pi.use("session");
    const other = await pi.use("sessions").open(request);
    await (await other.use("conversation").submit("secret")).settled;
    await other.close();
  } });`);
  expect((await rpc.prompt("/aside")).map(({ type }) => type)).toEqual(["response"]);
  expect(world.server.requests).toHaveLength(1);
  expect(await rpc.call("get_last_assistant_text")).toEqual({ text: null });
});

test("reloading the mode, or what it stands on, in mid-reply loses no line in either direction", async () => {
  let stream = null;
  const start = (_, response) => {
    stream = response.writeHead(200, { "content-type": "text/event-stream" });
  };
  const { rpc } = await withExtension(
    'const scope = pi.use("scope"); pi.registerRpc("reload", { handler: ({ name }) => scope.reload(name) });',
    { replies: [start] },
  );
  await rpc.call("prompt", { message: "talk" });
  await until(() => stream);
  const names = [
    "mode-rpc",
    "rpc-bridge",
    "rpc-commands",
    "rpc-conversation",
    "stdout",
    "sessions",
    "ui",
    "conversation",
    "settings",
  ];
  for (const name of names) {
    const answers = Promise.all([rpc.call("get_state"), rpc.call("reload", { name }), rpc.call("get_state")]);
    rpc.write('{"id":"split","type":');
    stream.write(sse({ choices: [{ index: 0, delta: { content: `${name} ` } }] }));
    expect((await answers)[2].isStreaming).toBe(true);
    rpc.write('"get_state"}\n');
  }
  stream.end(`${sse({ choices: [{ index: 0, delta: {}, finish_reason: "stop" }] })}data: [DONE]\n\n`);
  await rpc.waitFor("agent_settled");
  expect(await rpc.end()).toMatchObject({ code: 0, stderr: "" });
  const deltas = rpc.ofType("message_update").map(({ assistantMessageEvent }) => assistantMessageEvent.delta ?? "");
  expect(deltas.join("")).toBe(`${names.join(" ")} `);
  expect(rpc.records.filter(({ id, success }) => id === "split" && success)).toHaveLength(names.length);
});

test("a client that reads late gets every response, and one that goes away ends the process quietly", async () => {
  const world = await createWorld({ replies: ["x".repeat(100_000)] });
  const rpc = startRpc(world);
  await rpc.prompt("keep me");
  rpc.running.child.stdout.pause();
  rpc.write('{"type":"get_messages"}\n'.repeat(50));
  await until(() => rpc.running.child.stdout.readableLength > 0);
  rpc.running.child.stdout.resume();
  await rpc.call("get_state");
  expect(rpc.records.filter(({ command }) => command === "get_messages")).toHaveLength(50);

  rpc.running.child.stdout.destroy();
  rpc.write({ type: "get_state" });
  expect(await rpc.running.result).toMatchObject({ code: 141, stderr: "" });
  expect(world.read(world.sessionFiles()[0])).toContain("keep me");
});
