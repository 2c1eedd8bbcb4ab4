/** Both sides of limits in docs/limits.md that no feature's own test reaches. */
import { cpSync, readdirSync } from "node:fs";
import { FrameDecoder } from "pi-lib/protocol";
import { expect, test } from "vitest";
import { call, startServer } from "../support/model-server.ts";
import { hasSqlite } from "../support/sessions.ts";
import { eventsOf, frame } from "../support/wire-streams.ts";
import { createWorld } from "../support/world.ts";

const MB = 2 ** 20;

test.each([
  [32 * MB, { code: 0, stdout: "fine\n" }],
  [32 * MB + 1, { code: 1, stderr: expect.stringContaining("over 32 MB") }],
])("a Bedrock frame of %i bytes", async (size, outcome) => {
  const padded = (length) => frame("messageStart", { role: "assistant", p: "x".repeat(length) });
  const [, ...rest] = eventsOf("bedrock-converse-stream", { deltas: ["fine"] });
  const { url } = await startServer((_, response) => {
    response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" });
    response.end(Buffer.concat([padded(size - padded(0).length), ...rest]));
  });
  const mock = { baseUrl: url, api: "bedrock-converse-stream", apiKey: "made-up-key", models: [{ id: "m" }] };
  const world = await createWorld({
    settings: { retry: { enabled: false } },
    files: { "~/.pi/agent/models.json": { providers: { mock } } },
  });
  expect(await world.run(["-p", "go"])).toMatchObject(outcome);
});

test("a server's frame may have 16 MB, 64 levels and 1,000 values, and no more", () => {
  const decode = (...parts) => {
    const payload = Buffer.concat(parts.map((part) => (typeof part === "string" ? Buffer.from(part, "hex") : part)));
    return [...new FrameDecoder(1000).push(Buffer.concat([Buffer.from(hex(payload.length), "hex"), payload]))];
  };
  const hex = (number) => number.toString(16).padStart(8, "0");
  const sized = (bytes) => decode(`7a${hex(bytes - 5)}`, Buffer.alloc(bytes - 5, "x"));
  const nested = (levels) => decode(`${"81".repeat(levels)}00`);
  const counted = (values) => decode(`9a${hex(values - 1)}${"00".repeat(values - 1)}`);
  for (const [make, limit, problem] of [
    [sized, 16 * MB, "16 MiB"],
    [nested, 64, "64 levels"],
    [counted, 1000, "1000 values"],
  ]) {
    expect(make(limit)).toHaveLength(1);
    expect(() => make(limit + 1)).toThrow(problem);
  }
});

test("a script may hold nearly 256 MB, and no more", async () => {
  const holding = (count) =>
    call("codemode", { code: `return Array.from({ length: ${count} }, () => new Uint8Array(${MB})).length` });
  const world = await createWorld({ replies: [holding(240), holding(257)] });
  await world.run(["--tools", "+codemode", "-p", "go"]);
  expect(world.server.toolResults()).toEqual([
    expect.stringMatching(/\n240$/),
    expect.stringContaining("out of memory"),
  ]);
});

const TOOLS = `export default (pi) => {
  const tool = (name, run) => pi.registerTool({ name, description: name, parameters: { type: "object" },
    execute: async (_id, args, _signal, _update, ctx) => ({ content: [{ type: "text", text: String(await run(args, ctx)) }] }) });
  const textOf = ({ result }) => result.content[0].text;
  let [running, most, release] = [0, 0];
  const full = new Promise((done) => { release = done; });
  tool("busy", async () => {
    most = Math.max(most, ++running);
    if (running === 16) setImmediate(release);
    await full;
    running--;
    return most;
  });
  tool("fan", async (_, ctx) => Math.max(...(await Promise.all(Array.from({ length: 40 }, () => ctx.executeTool("busy")))).map(textOf)));
  tool("wide", async (_, ctx) => textOf((await Promise.all([1, 2].map(() => ctx.executeTool("wide"))))[1]));
  tool("thrice", async (_, ctx) => { await ctx.executeTool("thrice"); await ctx.executeTool("thrice"); return textOf(await ctx.executeTool("thrice")); });
  tool("down", async ({ left }, ctx) => (left ? textOf(await ctx.executeTool("down", { left: left - 1 })) : "bottom"));
};`;

test.each([
  ["a reply", { calls: Array(40).fill({ name: "busy" }) }, 40],
  ["a tool", call("fan"), 1],
])("of 40 calls by %s, 16 run at once", async (_, reply, count) => {
  const world = await createWorld({ replies: [reply], files: { "x.js": TOOLS } });
  await world.run(["-e", "./x.js", "-p", "go"]);
  expect(world.server.toolResults()).toEqual(Array(count).fill("16"));
});

test("tools call each other 16 deep, and no deeper", async () => {
  const replies = [call("down", { left: 16 }), call("down", { left: 17 })];
  const world = await createWorld({ replies, files: { "x.js": TOOLS } });
  await world.run(["-e", "./x.js", "-p", "go"]);
  expect(world.server.toolResults()).toEqual(["bottom", expect.stringContaining("at most 16 deep")]);
});

test("a tool that calls itself several times over is stopped, and the next call is not affected", async () => {
  const replies = [call("wide"), call("thrice"), call("down", { left: 2 })];
  const world = await createWorld({ replies, files: { "x.js": TOOLS } });
  await world.run(["-e", "./x.js", "-p", "go"]);
  expect(world.server.toolResults()).toEqual([
    expect.stringContaining("at most 1000 others"),
    expect.stringContaining("at most 16 deep"),
    "bottom",
  ]);
});

test("saving a step for undo keeps one of 29 days, and drops one of 31", async () => {
  const write = (content) => call("write", { path: "a", content });
  const world = await createWorld({ replies: [write("1"), "done", write("2")] });
  const store = world.path("~/.pi/agent/undo");
  await world.run(["-p", "go"]);
  const [first] = readdirSync(store);
  const aged = [29, 31].map((days) => `${Date.now() - days * 24 * 3600_000}-old`);
  for (const key of aged) cpSync(`${store}/${first}`, `${store}/${key}`, { recursive: true });
  await world.run(["-p", "go"]);
  expect(readdirSync(store).filter((key) => aged.includes(key))).toEqual([aged[0]]);
});

test.skipIf(!hasSqlite)("a database that stays locked ends the run, with the time that was waited", async () => {
  const world = await createWorld();
  await world.run(["--storage", "sqlite", "-p", "one"]);
  const database = new (process.getBuiltinModule("node:sqlite").DatabaseSync)(world.path("~/.pi/agent/sessions.db"));
  database.exec("BEGIN IMMEDIATE");
  const { code, stderr } = await world.run(["--storage", "sqlite", "-c", "-p", "two"]);
  database.close();
  expect([code, stderr]).toEqual([1, expect.stringContaining("locked for 5 s")]);
});
