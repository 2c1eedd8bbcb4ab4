import { expect, test } from "vitest";
import { call } from "../../support/model-server.ts";
import { SAY, said } from "../../support/plugins.ts";
import { startRpc } from "../../support/rpc.ts";
import { openTerminal } from "../../support/terminal.ts";
import { createWorld } from "../../support/world.ts";

const extension = (body) => ({ "~/.pi/agent/extensions/x.ts": `${SAY}\nexport default (pi) => {\n${body}\n};` });

test("the built-in tools come first, in Pi's order", async () => {
  const world = await createWorld({ files: extension(`pi.on("agent_start", () => say(pi.getActiveTools()));`) });
  const result = await world.run(["-p", "go", "--tools", "ls,grep,write,edit,find,bash,read"]);
  const order = ["read", "bash", "edit", "write", "grep", "find", "ls"];
  expect([world.server.toolNames(), ...said(result)]).toEqual([order, order]);
});

test("a summary's request gets an extension's headers, but not its changes to the body", async () => {
  const files = extension(`pi.on("before_provider_headers", ({ headers }) => void (headers["x-team"] = "a"));
    pi.on("before_provider_request", ({ payload }) => ({ ...payload, user: "me" }));
    pi.on("after_provider_response", ({ status }) => say(status));`);
  const world = await createWorld({ files, settings: { compaction: { keepRecentTokens: 1 } } });
  const rpc = startRpc(world);
  await rpc.prompt("go");
  await rpc.call("compact");
  expect(said(await rpc.end())).toEqual([200]);
  expect(world.server.requests.map(({ user, headers }) => [user, headers["x-team"]])).toEqual([
    ["me", "a"],
    [undefined, "a"],
  ]);
});

test("a change to an old message of a request's body is sent, in that request alone", async () => {
  const files = {
    ...extension(`let turn = 0;
      pi.on("before_provider_request", ({ payload }) => {
        if (++turn === 3) payload.messages[3].content = "changed \\ud800";
        return turn === 4 ? { ...payload, messages: payload.messages.slice(1), seed: 1 } : undefined;
      });`),
    a: "é",
  };
  const world = await createWorld({ files, replies: [1, 2, 3].map(() => call("read", { path: "a" })) });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stderr: "" });
  const sent = world.server.requests.map(({ messages, seed }) => [
    messages[0].role,
    messages.flatMap(({ role, content }) => (role === "tool" ? content : [])).join(),
    seed,
  ]);
  expect(sent).toEqual([
    ["system", "", undefined],
    ["system", "é", undefined],
    ["system", "changed ,é", undefined],
    ["user", "é,é,é", 1],
  ]);
});

const SHRINK = `pi.on("tool_result", () => pi.setActiveTools(["read"]));
  pi.on("context_with_system", ({ messages }) => say(messages.map(({ role, toolsRemoved }) => toolsRemoved?.length ?? role)));`;

test.each([
  ["where they happened", "", ["system", "user", "assistant", "toolResult", 3], ["read"]],
  [
    "in front, once a context handler has moved messages",
    `pi.on("context", ({ messages }) => ({ messages: messages.slice(0, 1) }));`,
    ["system", "user"],
    ["read"],
  ],
  [
    "but dropping one brings no tool back",
    `pi.on("context_with_system", ({ messages }) => ({ messages: messages.slice(0, 4) }));`,
    ["system", "user", "assistant", "toolResult", 3],
    ["read"],
  ],
  [
    "and dropping the first loses nothing",
    `pi.on("context_with_system", ({ messages }) => ({ messages: messages.slice(1) }));`,
    ["system", "user", "assistant", "toolResult", 3],
    ["read"],
  ],
])("context_with_system shows changes of tools %s", async (_, more, roles, tools) => {
  const world = await createWorld({ files: extension(SHRINK + more), replies: [call("bash", { command: "true" })] });
  expect(said(await world.run(["-p", "go"])).at(-1)).toEqual(roles);
  expect(world.server.toolNames()).toEqual(tools);
  expect(world.server.systemPrompt()).toContain(world.cwd);
});

test("a strict tool is declared so, and does not see the nulls that stand for absent arguments", async () => {
  const files = extension(`pi.registerTool({
    name: "note", description: "", constrainedSampling: { type: "json_schema", strict: "require" },
    parameters: { type: "object", properties: { text: { type: "string" }, at: { type: "number" } }, required: ["text"] },
    execute: async (_, args) => (say(args), { content: [] }) });`);
  const replies = [call("note", { text: "a", at: null })];
  const world = await createWorld({ files, replies, model: { compat: { supportsStrictMode: true } } });
  expect(said(await world.run(["-p", "go"]))).toEqual([{ text: "a" }]);
  expect(world.server.requests[0].tools.at(-1).function).toMatchObject({
    strict: true,
    parameters: { required: ["text", "at"], additionalProperties: false },
  });
});

test("the footer names the real model behind a virtual one", async () => {
  const files = extension(`pi.registerVirtualModel({ provider: "router", id: "auto", thinkingLevels: ["high"],
    route: (_, ctx) => ({ model: ctx.modelRegistry.find("mock", "m"), thinkingLevel: "low" }) });`);
  const world = await createWorld({ files, model: { reasoning: true } });
  const terminal = await openTerminal(world, ["--model", "router/auto"]);
  expect(await terminal.waitFor("auto high")).not.toContain("→ m");
  terminal.submit("go");
  await terminal.waitFor("auto high → m low");
});
