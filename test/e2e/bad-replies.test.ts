/** What a whole run does with a model's faulty reply. The wire APIs' own tests stop at the parsed message. */
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { call, sse } from "../support/model-server.ts";
import { createWorld } from "../support/world.ts";

const streamed = (text) => (_, response) =>
  void response.writeHead(200, { "content-type": "text/event-stream" }).end(text);
const chunk = (delta, finish_reason = null) => sse({ choices: [{ delta, finish_reason }] });
const echo = (word, fields) =>
  chunk({
    content: null,
    tool_calls: [{ ...fields, function: { name: "bash", arguments: JSON.stringify({ command: `printf ${word}` }) } }],
  });

test.each([
  ["no index", echo("one", { id: "x" }) + echo("two", { id: "y" })],
  ["the same id", echo("one", { id: "x", index: 0 }) + echo("two", { id: "x", index: 1 })],
])("two calls with %s both run, and each result goes back under its own call", async (_, calls) => {
  const ending = chunk({}, "stop") + sse({ choices: [], usage: { prompt_tokens: 1 } });
  const world = await createWorld({ replies: [streamed(`: comment\n\n${calls}${ending}`)] });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stdout: "done\n" });
  const [{ tool_calls }, ...results] = world.server.requests[1].messages.slice(2);
  expect(tool_calls[0].id).not.toBe(tool_calls[1].id);
  expect(results).toMatchObject([
    { tool_call_id: tool_calls[0].id, content: "one" },
    { tool_call_id: tool_calls[1].id, content: "two" },
  ]);
});

test("a call that the output limit cut off never runs, even if it looks whole, and the model is told", async () => {
  const world = await createWorld({ replies: [{ ...call("bash", { command: "touch ran" }), finish: "length" }] });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stdout: "done\n" });
  expect(world.server.toolResults()).toEqual([expect.stringContaining("output token limit")]);
  expect(readdirSync(world.cwd)).toEqual([]);
});

test("an empty stream is retried, and fails the run if it stays empty", async () => {
  const world = await createWorld({ replies: [streamed(""), "whole", ...Array(4).fill(streamed(""))] });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stdout: "whole\n" });
  expect(await world.run(["-p", "go"])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/Error: /),
  });
});

test.each([
  ["seconds", () => "1"],
  ["a date", (now) => new Date(now + 2000).toUTCString()],
])("the retry comes no sooner than Retry-After says in %s", async (_, header) => {
  const times = [];
  const refuse = () => times.push(Date.now()) && { status: 429, headers: { "retry-after": header(times[0]) } };
  const world = await createWorld({ replies: [refuse, () => times.push(Date.now()) && "whole"] });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stdout: "whole\n" });
  expect(times[1] - times[0]).toBeGreaterThan(990);
});
