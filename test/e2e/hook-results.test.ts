import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { call } from "../support/model-server.ts";
import { startRpc } from "../support/rpc.ts";
import { createWorld } from "../support/world.ts";

/** Each result comes from a handler of its own in `bad.js`. A handler in `good.js` follows them. */
function worldWith(hook, results, good = "undefined", options = {}) {
  const plugin = (all) =>
    `export default (pi) => { ${all.map((each) => `pi.on("${hook}", (e) => (${each}));`).join("")} };`;
  const files = { "~/.pi/agent/extensions/bad.js": plugin(results), "~/.pi/agent/extensions/good.js": plugin([good]) };
  return createWorld({ ...options, files: { ...files, ...options.files } });
}

function expectBlamed(text, hook, results) {
  const reports = new Set(text.match(new RegExp(`Plugin "[^"]*bad.js" failed in ${hook}: .*`, "g")));
  expect(reports.size, text).toBeGreaterThan(0);
  expect(text.split(`bad.js" failed in ${hook}:`).length - 1, text).toBeGreaterThanOrEqual(results.length);
  expect(text).not.toContain('good.js" failed');
}

const user = '{ role: "user", content: "GOOD", timestamp: 1 }';
const MESSAGES = [
  "{ messages: 5 }",
  '{ messages: "x" }',
  "{ messages: [null] }",
  "{ messages: [{}] }",
  '{ messages: [{ role: "user" }] }',
  '{ messages: [{ role: "assistant", content: "x" }] }',
  "e.messages",
  "e.messages.push(null), { messages: e.messages }",
  "void e.messages.push(5)",
];
const ENTRIES = [
  "{ entries: 5 }",
  "{ entries: [null] }",
  '{ continue: "yes" }',
  '{ entries: [{ type: "custom_message", customType: "x", content: 5 }] }',
  '{ entries: [{ type: "compaction", firstKeptEntryId: null }] }',
];

test.each(
  [
    ["context", MESSAGES, `{ messages: [...e.messages, ${user}] }`],
    ["context_with_system", MESSAGES, `{ messages: [...e.messages, ${user}] }`],
    ["before_provider_request", ["5", '"x"', "[]", "true", "{ big: 1n }"], '{ ...e.payload, user: "GOOD" }'],
    [
      "before_agent_start",
      ['{ message: "BAD" }', '{ message: { customType: "x", content: "BAD" }, systemPrompt: 5 }'],
      '{ systemPrompt: "GOOD" }',
    ],
    [
      "input",
      [
        '{ action: "replace", text: "BAD" }',
        '{ action: "transform", text: "BAD", images: 5 }',
        '{ action: "transform", text: "BAD", images: [null] }',
        '{ action: "transform", text: "BAD", images: [{ type: "image", mimeType: "image/png", data: "a.png" }] }',
      ],
      '{ action: "transform", text: e.text + " GOOD" }',
    ],
    [
      "tool_result",
      [
        '{ content: "BAD" }',
        "{ content: [null] }",
        '{ content: [{ type: "text" }] }',
        '{ isError: "BAD" }',
        "{ usage: 5 }",
      ],
      '{ content: [...e.content, { type: "text", text: "GOOD" }] }',
    ],
    [
      "message_end",
      ["{ message: 5 }", "{ message: { ...e.message, big: 1n } }", "{ message: { ...e.message, usage: 5 } }"],
      'e.message.role === "user" ? { message: { ...e.message, content: "GOOD" } } : undefined',
    ],
    ["turn_end", ENTRIES],
    ["agent_before_settle", ENTRIES],
    ["resources_discover", ["{ skillPaths: 5 }", "{ promptPaths: [null] }", '{ themePaths: "x" }']],
    ["project_trust", ["{ trusted: true }", '{ trusted: "yes", remember: "no" }'], '{ trusted: "no" }'],
  ].map(([hook, results, good]) => ({ hook, results, good })),
)("a bad result of $hook costs only that handler's part, and is named", async ({ hook, results, good }) => {
  const replies = [call("read", { path: "a" }), "answer"];
  const files = { a: "seen", ...(hook === "project_trust" && { ".pi/settings.json": { theme: "dark" } }) };
  const world = await worldWith(hook, results, good, { replies, files });
  const { code, stdout, stderr } = await world.run(["-p", "go"]);
  expect([code, stdout], stderr).toEqual([0, "answer\n"]);
  expectBlamed(stderr, hook, results);
  const sent = JSON.stringify(world.server.requests.at(-1));
  expect([sent.includes("seen"), sent.includes("BAD"), sent.includes("GOOD")]).toEqual([
    true,
    false,
    /GOOD/.test(good),
  ]);
});

test("a guard with a bad reason still blocks", async () => {
  const replies = [call("write", { path: "made", content: "x" })];
  const world = await worldWith("tool_call", ["{ block: 1, reason: {} }"], undefined, { replies });
  expectBlamed((await world.run(["-p", "go"])).stderr, "tool_call", [1]);
  expect(world.server.toolResults()).toEqual([expect.stringMatching(/Blocked.*bad.js/)]);
  expect(existsSync(world.path("made"))).toBe(false);
});

test.each(["5", "{}", "{ operations: {} }", "{ result: { output: 5 } }"])(
  "user_bash answered with %s refuses the command",
  async (result) => {
    const world = await worldWith("user_bash", [result]);
    const { error } = await startRpc(world).send("bash", { command: "touch made" });
    expectBlamed(error, "user_bash", [result]);
    expect(existsSync(world.path("made"))).toBe(false);
  },
);

test("a bad compaction gives way to the built-in one", async () => {
  const results = [
    "{ compaction: 5 }",
    '{ compaction: { summary: " " } }',
    '{ compaction: { summary: "x", details: 1n } }',
  ];
  const settings = { compaction: { keepRecentTokens: 1 } };
  const world = await worldWith("session_before_compact", results, undefined, { settings });
  const rpc = startRpc(world);
  for (const text of ["one", "two"]) await rpc.prompt(text);
  expect((await rpc.call("compact")).summary).toContain("done");
  expect(rpc.ofType("extension_error").map(({ event }) => event)).toEqual(results.map(() => "session_before_compact"));
});

test("a bad answer about a move leaves the move as it was asked for", async () => {
  const results = ["{ label: 5 }", '{ summary: "x" }', "{ summary: {} }"];
  const back = `export default (pi) => pi.registerCommand("back", { handler: (_, ctx) =>
    ctx.navigateTree(ctx.sessionManager.getBranch().find((e) => e.message?.role === "assistant").id, { summarize: true }) });`;
  const world = await worldWith("session_before_tree", results, undefined, { files: { "back.js": back } });
  const { code, stderr } = await world.run(["-e", "./back.js", "-p", "one", "two", "/back"]);
  expectBlamed(stderr, "session_before_tree", results);
  expect([code, world.read(world.sessionFiles()[0])]).toEqual([0, expect.stringMatching(/branch_summary.*done/)]);
});

test.each([
  ["{ blocked: true }", /^Blocked.*"blocked".*block: true/],
  ["{ cancel: true }", /^Blocked.*"cancel".*block: true/],
  ["{ block: false, blocked: true }", /^ran/],
])("a guard that returns %s", async (verdict, result) => {
  const world = await createWorld({
    files: { "guard.js": `export default (pi) => pi.on("tool_call", () => (${verdict}));` },
    replies: [call("bash", { command: "echo ran" })],
  });
  await world.run(["-e", "guard.js", "-p", "go"]);
  expect(world.server.toolResults()).toEqual([expect.stringMatching(result)]);
});
