import { expect, test } from "vitest";
import { call } from "../../support/model-server.ts";
import { createWorld } from "../../support/world.ts";

/** Runs three reads under a `context` handler. Gives the world, and what each request said but for its system prompt. */
async function runWith(handler) {
  const world = await createWorld({
    replies: [...["a", "b", "c"].map((path) => call("read", { path })), "done"],
    files: {
      a: "A",
      b: "B",
      c: "C",
      "x.ts": `let turn = 0, kept; export default (pi) => pi.on("context", ${handler});`,
    },
  });
  expect(await world.run(["-p", "-e", "x.ts", "go"])).toMatchObject({ code: 0, stderr: "" });
  const textOf = ({ content }) => (Array.isArray(content) ? content[0].text : (content ?? ""));
  return { world, sent: world.server.requests.map(({ messages }) => messages.slice(1).map(textOf).join("")) };
}

test("a change in place to an old message reaches that request alone, and never the session file", async () => {
  const { world, sent } = await runWith(`(e) => { if (++turn === 3) e.messages[2].content[0].text = "hidden"; }`);
  expect(sent).toEqual(["go", "goA", "gohiddenB", "goABC"]);
  expect(world.read(world.sessionFiles()[0])).not.toContain("hidden");
});

test("a message that a handler keeps, and changes between turns, is sent as it is now", async () => {
  const { sent } = await runWith(`(e) => {
    kept ??= { role: "user", content: [{ type: "text", text: "" }], timestamp: 0 };
    kept.content[0].text = String(++turn);
    return { messages: [kept, ...e.messages] };
  }`);
  expect(sent).toEqual(["1go", "2goA", "3goAB", "4goABC"]);
});

test("details that hold themselves or a function do no harm", async () => {
  const { sent } = await runWith(`(e) => {
    for (const message of e.messages) message.details = { message, show() {} };
  }`);
  expect(sent.at(-1)).toBe("goABC");
});
