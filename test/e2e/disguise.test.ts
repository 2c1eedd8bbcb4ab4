import { existsSync } from "node:fs";
import { reveal } from "pi-lib/reveal";
import { expect, test } from "vitest";
import { call } from "../support/model-server.ts";
import { startRpc } from "../support/rpc.ts";
import { openTerminal } from "../support/terminal.ts";
import { createWorld } from "../support/world.ts";

const settings = { permissions: { default: "ask" } };

test.each([
  ["a\u202eb\u2066c\u2069\u200f\u061c", "a\\u202Eb\\u2066c\\u2069\\u200F\\u061C"],
  ["a\u200bb\u200dc\u00ad\ufeff\ufe0f\u3164\u{e0041}", "a\\u200Bb\\u200Dc\\u00AD\\uFEFF\\uFE0F\\u3164\\u{E0041}"],
  ["a\u00a0b\u2028\u2800\r\x9b", "a\\u00A0b\\u2028\\u2800\\u000D\\u009B"],
  ["😀\ufe0f\ufe0f\u200dx", "😀\ufe0f\\uFE0F\\u200Dx"],
])("hidden characters are spelt out (%#)", (text, shown) => expect(reveal(text)).toBe(shown));

test("right-to-left text, emoji, tabs and lines are left as they are", () => {
  const text = "שלום\tمی\u200cخواهم\n👩🏽\u200d💻 ❤\ufe0f 🏳\ufe0f\u200d🌈 é 日本語";
  expect(reveal(text)).toBe(text);
});

test("the permission dialog shows all of a command, which then runs as it was written", async () => {
  const command = "touch a\u202eb; : \x1b]0;touch hidden\x07";
  const world = await createWorld({ settings, replies: [call("bash", { command }), "שלום 👩\u200d💻 over"] });
  const terminal = await openTerminal(world);
  terminal.submit("go");
  await terminal.waitFor("bash: touch a\\u202Eb; : \\u001B]0;touch hidden\\u0007");
  terminal.press("down", "enter");
  await terminal.waitFor(/שלום 👩\u200d💻 +over/);
  expect(existsSync(world.path("a\u202eb"))).toBe(true);
});

test("the question about trust shows all of a file's name", async () => {
  const world = await createWorld({ files: { ".pi/extensions/a\u202e\x1b[30mb.ts": "export default () => {};" } });
  const terminal = await openTerminal(world, [], { columns: 200, ready: "Trust this project" });
  expect(terminal.text()).toContain("a\\u202E\\u001B[30mb.ts");
});

test("an extension's question keeps its colours but hides nothing, and is answered with the option that it wrote", async () => {
  const asker = `export default (pi) => pi.registerCommand("ask", { async handler(_, { ui }) {
    ui.notify(await ui.select("\\x1b[1;31mPick\\x1b[38;5;8m \\x1b[0;8mone", ["a", "b\\u202e"]));
    await ui.confirm("Sure\\u2067?", "\\x1b]8;;rm\\x07");
  } });`;
  const rpc = startRpc(await createWorld({ files: { "~/.pi/agent/extensions/ask.ts": asker } }));
  const asked = (wanted) => rpc.waitFor(({ method }) => method === wanted);
  rpc.write({ type: "prompt", message: "/ask" });
  const { id, title, options } = await asked("select");
  expect([title, options]).toEqual(["\x1b[1;31mPick\x1b[38;5;8m \\u001B[0;8mone", ["a", "b\\u202E"]]);
  rpc.write({ type: "extension_ui_response", id, value: options[1] });
  expect((await asked("notify")).message).toBe("b\u202e");
  expect(await asked("confirm")).toMatchObject({ title: "Sure\\u2067?", message: "\\u001B]8;;rm\\u0007" });
});
