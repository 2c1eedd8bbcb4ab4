import { expect, test } from "vitest";
import { sse } from "../../support/model-server.ts";
import { connect, resultOf, tool, user } from "../../support/wire.ts";

const chunk = (delta, finish_reason = null) => sse({ choices: [{ delta, finish_reason }] });
const calls = (...deltas) => deltas.map((delta) => chunk({ content: null, tool_calls: [delta] })).join("");
const fn = (name, args, rest) => ({ function: { name, arguments: args }, ...rest });
const END = chunk({}, "stop");
const open = (fields) => connect("openai-completions", fields);

test.each([
  ["no index", calls(fn("a", '{"n":1}', { id: "x" }), fn("b", '{"n":2}', { id: "y" }))],
  ["no index and no id", calls(fn("a", '{"n":1}'), fn("b", '{"n":2}'))],
  ["one id", calls(fn("a", '{"n":1}', { index: 0, id: "x" }), fn("b", '{"n":2}', { index: 1, id: "x" }))],
  [
    "one index",
    calls(
      fn("a", '{"n":1}', { index: 0, id: "x" }),
      fn("b", "", { index: 0, id: "y" }),
      fn(null, '{"n":2}', { index: 0 }),
    ),
  ],
  [
    "objects as arguments",
    calls(fn("a", { n: 1 }, { index: 0, id: "null" }), fn("b", { n: 2 }, { index: 1, id: "null" })),
  ],
  [
    "interleaved deltas, and names that are late or repeated",
    calls(
      fn(null, '{"n"', { index: 0 }),
      fn("b", '{"n":', { index: 1, id: "y" }),
      fn("a", ":1}", { index: 0, id: "x" }),
      fn("b", "2}", { index: 1, id: "z" }),
    ),
  ],
])("two calls stay two with %s", async (_, stream) => {
  const { ask } = await open();
  const { content, stopReason } = await ask({
    answer: `: comment\n\n${stream}${END}${sse({ usage: { prompt_tokens: 1 } })}`,
  });
  expect(content).toMatchObject([
    { name: "a", arguments: { n: 1 } },
    { name: "b", arguments: { n: 2 } },
  ]);
  expect([stopReason, new Set(content.map(({ id }) => id)).size]).toEqual(["toolUse", 2]);
});

test("an unfinished call shows the arguments that have arrived", async () => {
  const { ask } = await open();
  const seen = [];
  const onEvent = ({ type, partial }) =>
    type === "toolcall_delta" && seen.push(structuredClone(partial).content[0].arguments);
  await ask({ answer: calls(fn("write", '{"path":"a.t'), fn(null, 'xt","n":1}')) + END, onEvent });
  expect(seen).toEqual([{ path: "a.t" }, { path: "a.txt", n: 1 }]);
});

test.each([
  [`${chunk({ content: "x" })}data: [DONE]\n\n`, { errorMessage: expect.stringContaining('"supportsFinishReason"') }],
  [sse({ choices: [{ message: { content: "x" }, finish_reason: "stop" }] }), { content: [{ text: "x" }] }],
  [
    chunk({ content: "x" }) + sse({ choices: [{ delta: {}, message: { content: "x" }, finish_reason: "stop" }] }),
    { content: [{ text: "x" }] },
  ],
  [
    chunk({ function_call: { name: "a" } }) + chunk({ function_call: { arguments: '{"n":1}' } }, "function_call"),
    { stopReason: "toolUse", content: [{ name: "a", arguments: { n: 1 } }] },
  ],
  [chunk({ content: "x", function_call: { name: "", arguments: "" } }, "stop"), { content: [{ text: "x" }] }],
  [chunk({ content: "x" }, "length"), { stopReason: "length" }],
  [chunk({ content: "x" }, "content_filter"), { stopReason: "error", errorKind: "fatal" }],
  [sse({ error: { message: "Provider returned error", code: 502 } }), { errorKind: "transient" }],
  [`data: {"choices":[{"del\n\n${END}`, { errorKind: "transient" }],
  [
    chunk({ content: "x" }, "stop").replaceAll("\n", "\r\n").trimEnd(),
    { stopReason: "stop", content: [{ text: "x" }] },
  ],
  [
    END + sse({ choices: [{ usage: { prompt_tokens: 9, prompt_cache_hit_tokens: 4 } }] }),
    { usage: { input: 5, cacheRead: 4 } },
  ],
  [
    END + sse({ usage: { prompt_tokens: 9, cost: 1, is_byok: true, cost_details: { upstream_inference_cost: 2 } } }),
    { usage: { cost: { total: 3 } } },
  ],
])("reads the ending %j", async (answer, expected) => {
  expect(await (await open()).ask({ answer })).toMatchObject(expected);
});

test.each([
  ["openai", { reasoning_effort: "high" }, {}],
  ["openrouter", { reasoning: { effort: "high" } }, { reasoning: { effort: "none" } }],
  ["deepseek", { thinking: { type: "enabled" }, reasoning_effort: "high" }, { thinking: { type: "disabled" } }],
  ["zai", { thinking: { type: "enabled", clear_thinking: false } }, { thinking: { type: "disabled" } }],
  ["qwen", { enable_thinking: true }, { enable_thinking: false }],
  ["together", { reasoning: { enabled: true } }, { reasoning: { enabled: false } }],
  ["chat-template", { chat_template_kwargs: { on: true, tokens: 16384 } }, { chat_template_kwargs: { on: false } }],
])("asks for thinking in the %s format", async (thinkingFormat, on, off) => {
  const chatTemplateKwargs = {
    on: { $var: "thinking.enabled" },
    tokens: { $var: "thinking.budget", omitWhenOff: true },
  };
  const { sent } = await open({ compat: { thinkingFormat, chatTemplateKwargs } });
  expect((await sent({ reasoning: "max" })).body).toMatchObject(on);
  const { body } = await sent({ reasoning: "off" });
  expect(body).toMatchObject(off);
  expect(body.reasoning_effort).toBeUndefined();
});

test("reasoning details are joined, and sent back in place of the text", async () => {
  const { ask, sent } = await open();
  const piece = (text, signature) =>
    chunk({ reasoning: text, reasoning_details: [{ type: "reasoning.text", index: 0, text, signature }] });
  const sealed = { type: "reasoning.encrypted", data: "xyz" };
  const reply = await ask({
    answer: piece("a") + piece("b", "sig") + chunk({ content: "c", reasoning_details: [sealed] }, "stop"),
  });
  expect((await sent({ messages: [user("Hi"), reply, user("On")] })).body.messages[2]).toEqual({
    role: "assistant",
    content: "c",
    reasoning_details: [{ type: "reasoning.text", index: 0, text: "ab", signature: "sig" }, sealed],
  });
});

test("a provider's quirks shape the request", async () => {
  const compat = {
    supportsStore: false,
    supportsDeveloperRole: true,
    maxTokensField: "max_tokens",
    cacheControlFormat: "anthropic",
    requiresNonNullAssistantContent: true,
    requiresReasoningContentOnAssistantMessages: true,
    sendSessionAffinityHeaders: true,
    sessionAffinityFormat: "openrouter",
  };
  const { ask, sent } = await open({ compat, samplingParams: { top_k: 3 } });
  const reply = await ask({ answer: calls(fn("read", "{}")) + END });
  const { body, headers } = await sent({
    messages: [user("Hi"), reply, resultOf(reply.content[0])],
    tools: [tool("read")],
    sessionId: "s",
  });
  const marked = { cache_control: { type: "ephemeral" } };
  expect(body).toMatchObject({
    max_tokens: 32_000,
    top_k: 3,
    tools: [marked],
    messages: [
      { role: "developer", content: [marked] },
      {},
      { content: "", reasoning_content: "" },
      { role: "tool", content: [marked] },
    ],
  });
  expect([body.store, headers["x-session-id"]]).toEqual([undefined, "s"]);
});

test("the output limit leaves room for the input, in which an image counts for little", async () => {
  const { sent } = await open({ contextWindow: 40_000 });
  const limit = async (content) => (await sent({ messages: [user(content)] })).body.max_completion_tokens;
  expect(await limit([{ type: "image", mimeType: "image/png", data: "A".repeat(400_000) }])).toBe(32_000);
  expect(await limit("word".repeat(20_000))).toBeCloseTo(40_000 - 20_000 - 4096, -2);
  expect(await limit("word".repeat(50_000))).toBe(1024);
});

test("an address that is wrong is named, without the secrets in it", async () => {
  const { ask, url } = await open();
  const baseUrl = `${url.replace("//", "//me:hunter2@")}/v1?key=hunter2`;
  const { errorMessage } = await ask({ model: { baseUrl }, answer: (response) => response.writeHead(404).end() });
  expect(errorMessage).toContain(`(${url}/v1/chat/completions) answered 404`);
  for (const wrong of ["", "localhost:11434/v1", "not a url", url.replace("http:", "https:")]) {
    expect(await ask({ model: { baseUrl: wrong } })).toMatchObject({
      errorKind: "fatal",
      errorMessage: expect.stringContaining('"baseUrl"'),
    });
  }
});
