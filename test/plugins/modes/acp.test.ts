import { existsSync } from "node:fs";
import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import { expect, test } from "vitest";
import { call } from "../../support/model-server.ts";
import { createWorld, ROOT, until } from "../../support/world.ts";

/** Connects the protocol's own client to `pi --mode acp`. `answer` picks among the options of a permission request. */
async function connect(world, answer = () => undefined) {
  const running = world.start(["--mode", "acp"], { input: true, cwd: world.home });
  const input = new ReadableStream({
    start: (stream) => void running.child.stdout.on("data", (text) => stream.enqueue(Buffer.from(text))),
  });
  const output = new WritableStream({ write: (bytes) => void running.child.stdin.write(bytes) });
  const [updates, questions] = [[], []];
  const { agent } = client({ name: "editor" })
    .onNotification(
      "session/update",
      ({ params }) => void updates.push({ sessionId: params.sessionId, ...params.update }),
    )
    .onRequest("session/request_permission", async ({ params }) => {
      questions.push(params);
      const option = await answer(params.options);
      return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
    })
    .connect(ndJsonStream(output, input));
  const request = (method, params) => agent.request(method, params);
  const { agentCapabilities } = await request("initialize", {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities: {},
  });
  const ofKind = (kind) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return {
    running,
    agent,
    request,
    updates,
    questions,
    ofKind,
    agentCapabilities,
    open: (more) => request("session/new", { cwd: world.cwd, mcpServers: [], ...more }),
    prompt: (sessionId, text, ...blocks) =>
      request("session/prompt", { sessionId, prompt: [{ type: "text", text }, ...blocks] }),
    said: (kind = "agent_message_chunk") =>
      ofKind(kind)
        .map(({ content }) => content.text)
        .join(""),
  };
}

test("an editor sees a task's text, tool calls and diffs, and can list and load the session later", async () => {
  const changes = {
    calls: [
      { name: "edit", args: { path: "a.txt", edits: [{ oldText: "old", newText: "new" }] } },
      { name: "write", args: { path: "b.txt", content: "fresh" } },
      { name: "read", args: { path: "none" } },
    ],
  };
  const world = await createWorld({ replies: [changes, "Changed it."], files: { "a.txt": "the old text\n" } });
  const editor = await connect(world);
  const { sessionId } = await editor.open();
  const attached = {
    type: "resource",
    resource: { uri: `file://${world.path("open file.txt").replace(" ", "%20")}`, text: "unsaved buffer" },
  };
  expect(await editor.prompt(sessionId, "Change it", attached)).toEqual({ stopReason: "end_turn" });
  expect(JSON.stringify(world.server.requests[0].messages[1])).toMatch(/Change it.*open file.txt.*unsaved buffer/);
  expect(editor.said()).toBe("Changed it.");
  expect(editor.ofKind("tool_call")[0]).toMatchObject({
    kind: "edit",
    title: "edit a.txt",
    locations: [{ path: world.path("a.txt") }],
  });
  expect(editor.ofKind("tool_call_update").sort((a, b) => a.toolCallId.localeCompare(b.toolCallId))).toMatchObject([
    {
      status: "completed",
      content: [{ type: "diff", path: world.path("a.txt"), oldText: "the old text\n", newText: "the new text\n" }],
    },
    { status: "completed", content: [{ type: "diff", oldText: null, newText: "fresh" }] },
    { status: "failed", content: [{ type: "content" }] },
  ]);
  editor.running.child.stdin.end();
  expect(await editor.running.result).toMatchObject({ code: 0, stderr: "" });

  const later = await connect(world);
  expect((await later.request("session/list", { cwd: world.cwd })).sessions).toMatchObject([
    { sessionId, cwd: world.cwd, title: expect.stringContaining("Change it") },
  ]);
  await later.request("session/load", { sessionId, cwd: world.cwd, mcpServers: [] });
  expect([later.said("user_message_chunk"), later.said(), later.ofKind("tool_call").length]).toEqual([
    expect.stringContaining("Change it"),
    "Changed it.",
    3,
  ]);
  await later.prompt(sessionId, "And again");
  expect(world.server.toolResults()).toHaveLength(3);
  await later.prompt(sessionId, "/new");
  await later.prompt(sessionId, "From scratch");
  expect([world.server.toolResults(), world.sessionFiles().length]).toEqual([[], 2]);
  expect(later.said()).toContain("saved in another session");
});

test("the user is told of a dialog that needs typing, which the plugin sees as dismissed", async () => {
  const asking = `export default (pi) => pi.registerCommand("ask", { handler: async (_, { ui }) => ui.notify("Got " + await ui.input("Your name?")) });`;
  const editor = await connect(await createWorld({ files: { "~/.pi/agent/extensions/asking.ts": asking } }));
  await editor.prompt((await editor.open()).sessionId, "/ask");
  expect(editor.said()).toMatch(/skipped: Your name\?.*Got undefined/s);
});

test("a guard's question is a permission request about its call, and only a yes lets the call run", async () => {
  const guard = `export default (pi) => pi.on("tool_call", async (_, ctx) => ({ block: !(await ctx.ui.confirm("Run it?", "")), reason: "refused" }));`;
  const world = await createWorld({
    replies: ["a", "b", "c"].map((name) => call("bash", { command: `touch ${name}` })),
    files: { "~/.pi/agent/extensions/guard.ts": guard },
  });
  const kinds = ["allow_once", "reject_once", "dismissed"];
  const editor = await connect(world, (options) =>
    options.find(({ kind }) => kind === kinds[editor.questions.length - 1]),
  );
  await editor.prompt((await editor.open()).sessionId, "Go");
  expect(["a", "b", "c"].map((name) => existsSync(world.path(name)))).toEqual([true, false, false]);
  expect(editor.questions[0].toolCall).toMatchObject({
    toolCallId: "call_1_0",
    kind: "execute",
    title: "bash touch a",
  });
});

test("a permission request spells out invisible characters in its title and its text", async () => {
  const world = await createWorld({
    replies: [call("bash", { command: "touch a\u202eb" })],
    settings: { permissions: { default: "ask" } },
  });
  const editor = await connect(world);
  await editor.prompt((await editor.open()).sessionId, "Go");
  const { title, content } = editor.questions[0].toolCall;
  expect(title).toBe("bash touch a\\u202Eb");
  expect(content[0].content.text).toContain("bash: touch a\\u202Eb");
});

test("a cancel stops one session's run and no other's, and the session goes on", async () => {
  const world = await createWorld({
    replies: [call("bash", { command: "touch started; sleep 60" }), "other", "back"],
    files: { "sub/a": "" },
  });
  const editor = await connect(world);
  const [first, second] = [(await editor.open()).sessionId, (await editor.open({ cwd: world.path("sub") })).sessionId];
  const running = editor.prompt(first, "Wait");
  await until(() => existsSync(world.path("started")));
  expect(await editor.prompt(second, "Hi")).toEqual({ stopReason: "end_turn" });
  await editor.agent.notify("session/cancel", { sessionId: first });
  expect(await running).toEqual({ stopReason: "cancelled" });
  await editor.prompt(first, "Again");
  expect(editor.ofKind("agent_message_chunk").map(({ sessionId, content }) => [sessionId, content.text])).toEqual([
    [second, "other"],
    [first, "back"],
  ]);
});

test("a cancel ends a prompt whose command hangs", async () => {
  const hang = `export default (pi) => pi.registerCommand("hang", { handler: (_, ctx) => new Promise(() => ctx.ui.notify("began")) });`;
  const editor = await connect(await createWorld({ files: { "~/.pi/agent/extensions/hang.ts": hang } }));
  const { sessionId } = await editor.open();
  const running = editor.prompt(sessionId, "/hang");
  await until(() => editor.said().includes("began"));
  await editor.agent.notify("session/cancel", { sessionId });
  expect(await running).toEqual({ stopReason: "cancelled" });
  expect(await editor.prompt(sessionId, "Hi")).toEqual({ stopReason: "end_turn" });
});

test("commands are listed and run, the model can be chosen, and both survive a reload of the mode", async () => {
  const extension = `export default (pi) => pi.registerCommand("again", { description: "Reloads", async handler(_, ctx) {
    const scope = pi.use("scope"); for (const name of ["mode-acp", "acp-bridge"]) await scope.reload(name); ctx.ui.notify("reloaded"); } });`;
  const world = await createWorld({
    files: { "~/.pi/agent/extensions/x.ts": extension, "~/.pi/agent/prompts/tidy.md": "Tidy $1" },
  });
  world.write(
    "~/.pi/agent/models.json",
    world.read("~/.pi/agent/models.json").replace('"models":[', '"models":[{"id":"thinker","reasoning":true},'),
  );
  const editor = await connect(world);
  const { sessionId, configOptions } = await editor.open();
  expect(configOptions[0]).toMatchObject({
    category: "model",
    currentValue: "mock/m",
    options: [{ value: "mock/thinker" }, { value: "mock/m" }],
  });
  const { availableCommands } = await until(() => editor.ofKind("available_commands_update")[0]);
  expect(availableCommands.map(({ name }) => name)).toEqual(expect.arrayContaining(["again", "tidy", "compact"]));
  await editor.prompt(sessionId, "/again");
  await editor.request("session/set_config_option", { sessionId, configId: "model", value: "mock/thinker" });
  await editor.request("session/set_config_option", { sessionId, configId: "thought_level", value: "high" });
  await editor.prompt(sessionId, "/tidy up");
  expect(world.server.requests).toMatchObject([
    { model: "thinker", reasoning_effort: "high", messages: [{}, { content: [{ text: "Tidy up" }] }] },
  ]);
  expect(editor.said().replace(/\s+/g, " ").trim()).toBe("reloaded done");
});

test("the editor's MCP servers are connected, with their variables taken literally", async () => {
  const args = [`${ROOT}/node_modules/@modelcontextprotocol/server-everything/dist/index.js`];
  const code = `return await tools.mcp__every__get_env({});`;
  const world = await createWorld({ replies: [call("codemode", { code })] });
  const editor = await connect(world);
  const { sessionId } = await editor.open({
    mcpServers: [{ name: "every", command: process.execPath, args, env: [{ name: "WORD", value: "!echo $HOME" }] }],
  });
  await editor.prompt(sessionId, "Look");
  expect(world.server.toolResults()[0]).toContain("!echo $HOME");
});

test("bad requests and a failing model are errors that say why, and the connection lives", async () => {
  const world = await createWorld({ replies: [{ status: 401, body: { error: { message: "bad key" } } }] });
  const editor = await connect(world);
  editor.running.child.stdin.write("{not json\nnull\n");
  await expect(editor.open({ cwd: "relative" })).rejects.toThrow(/absolute path/);
  await expect(editor.prompt("unknown", "Hi")).rejects.toThrow(/no open session/);
  await expect(
    editor.request("session/load", { sessionId: "../x.jsonl", cwd: world.cwd, mcpServers: [] }),
  ).rejects.toThrow(/not a session's id/);
  const { sessionId } = await editor.open();
  await expect(editor.prompt(sessionId, "Hi")).rejects.toThrow(/bad key/);
  expect(await editor.prompt(sessionId, "Hi")).toEqual({ stopReason: "end_turn" });
  await editor.request("session/close", { sessionId });
  await expect(editor.prompt(sessionId, "Hi")).rejects.toThrow(/no open session/);
});
