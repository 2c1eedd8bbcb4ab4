import { mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { callsOf, SessionLog } from "pi-lib/session";
import { expect, test } from "vitest";
import {
  assistant,
  openStore,
  result,
  sessionLines,
  sessionText,
  tempDir,
  textsOf,
  user,
} from "../../support/sessions.ts";

const MESSAGES = [
  user("u1"),
  assistant("a1", ["c1"]),
  result("c1", "r1"),
  assistant("a2"),
  user("u2"),
  assistant("a3"),
];
const TEXTS = textsOf(MESSAGES);

function fileOf(content, dir = tempDir()) {
  const path = join(dir, "session.jsonl");
  writeFileSync(path, content);
  const warnings = [];
  const warn = (text) => warnings.push(text);
  const store = openStore("jsonl", { agentDir: dir, warn });
  return { path, warnings, store, open: (options) => new SessionLog({ store, path, warn, ...options }) };
}

test("a file cut at any byte keeps its whole entries, and new ones load after it", () => {
  const text = sessionText("/p", MESSAGES);
  const dir = tempDir();
  for (let length = text.indexOf("\n"); length < text.length; length++) {
    const file = fileOf(text.slice(0, length), dir);
    const whole = TEXTS.slice(0, text.slice(0, length + 1).split("\n").length - 2);
    file.open().appendMessage(user("next"));
    file.warnings.length = 0;
    expect(textsOf(file.open().contextMessages())).toEqual([...whole, "next"]);
    expect(file.warnings).toEqual([]);
    expect(readFileSync(file.path, "utf8").startsWith(text.slice(0, length))).toBe(true);
  }
});

test("damage to any line in the middle is reported, and leaves the other turns with calls and results paired", () => {
  const dir = tempDir();
  const damage = fc.constantFrom(
    (line, n) => line.slice(0, 1 + (n % (line.length - 1))),
    (line, n) => `${line.slice(0, n % (line.length - 1))}\0\0${line.slice(n % (line.length - 1))}`,
    () => "null",
    () => "",
  );
  const property = fc.property(fc.integer({ min: 1, max: 4 }), damage, fc.nat(), (at, harm, n) => {
    const lines = sessionLines("/p", MESSAGES);
    lines[at + 1] = harm(lines[at + 1], n);
    const file = fileOf(`${lines.join("\n")}\n`, dir);
    const log = file.open();
    for (const messages of [log.contextMessages(), log.copy({ store: file.store }).contextMessages()]) {
      for (const text of TEXTS.toSpliced(at, 1)) expect(textsOf(messages).join()).toContain(text);
      const calls = messages.flatMap(({ content }) => [...content].flatMap(({ id }) => id ?? []));
      expect(messages.flatMap(({ toolCallId }) => toolCallId ?? [])).toEqual(calls);
    }
    expect(file.warnings[0]).toContain(file.path);
  });
  fc.assert(property, { seed: 5, numRuns: 120 });
});

test("damage that breaks no chain is reported too", () => {
  const file = fileOf(sessionText("/p", MESSAGES).replace('{"type":"message"', "oops"));
  expect(textsOf(file.open().contextMessages())).toEqual(TEXTS.slice(1));
  expect(file.warnings).toEqual([expect.stringContaining("line 2")]);
});

test("a message of any shape opens and lists, as a usable message or as damage", () => {
  const dir = tempDir();
  const shapes = fc.record({
    role: fc.constantFrom("user", "assistant", "toolResult"),
    content: fc.jsonValue({ maxDepth: 2 }),
  });
  const property = fc.property(shapes, (message) => {
    const file = fileOf(sessionText("/p", [message, user("after")]), dir);
    const messages = file.open().contextMessages();
    expect(messages.length + file.warnings.length).toBe(2);
    expect(() => messages.flatMap(callsOf)).not.toThrow();
    expect([...openStore("jsonl", { agentDir: dir, sessionDir: dir }).list()]).toHaveLength(1);
  });
  fc.assert(property, { seed: 9, numRuns: 150 });
});

test("whatever parents entries name, every branch ends, and a loop is reported", () => {
  const dir = tempDir();
  const property = fc.property(fc.array(fc.tuple(fc.nat(8), fc.nat(9)), { minLength: 1, maxLength: 9 }), (links) => {
    const entries = links.map(([id, parent]) => ({
      type: "message",
      id: `e${id}`,
      parentId: `e${parent}`,
      message: user("x"),
    }));
    const log = fileOf(
      [...sessionLines("/p", []), ...entries.map((entry) => JSON.stringify(entry))].join("\n"),
      dir,
    ).open();
    const count = (nodes) => nodes.reduce((sum, { children }) => sum + 1 + count(children), 0);
    expect(count(log.getTree())).toBe(log.getEntryCount());
    expect(log.countOfType("message")).toBe(links.length);
  });
  fc.assert(property, { seed: 7, numRuns: 300 });

  const looped = fileOf(sessionText("/p", MESSAGES).replace('"parentId":"e2"', '"parentId":"e4"'));
  expect(textsOf(looped.open().contextMessages())).toEqual(TEXTS);
  expect(looped.warnings).toEqual([expect.stringContaining("loop")]);
});

test.each([
  ["a byte order mark", (text) => `\uFEFF${text}`],
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["blank lines", (text) => `\n${text.replaceAll("\n", "\n\n")}`],
  ["no last newline", (text) => text.trimEnd()],
  ["spaces after colons", (text) => text.replaceAll('":', '": ')],
])("a file with %s reads as a clean one does", (_name, change) => {
  const file = fileOf(change(sessionText("/p", MESSAGES)));
  file.open().appendMessage(user("next"));
  expect(textsOf(file.open().contextMessages())).toEqual([...TEXTS, "next"]);
  expect(file.warnings).toEqual([]);
});

test.each([1, 2])("version %i opens whole, and is only rewritten by the first append", (version) => {
  const old = [
    { type: "message", message: user("old") },
    { type: "message", message: user("kept") },
    { type: "message", message: { role: "hookMessage", customType: "x", content: "hook", display: true } },
    { type: "unknown", value: 1 },
    {
      type: "compaction",
      summary: "sum",
      tokensBefore: 1,
      ...(version === 1 ? { firstKeptEntryIndex: 2 } : { firstKeptEntryId: "e1" }),
    },
  ].map((entry, at) => (version === 1 ? entry : { ...entry, id: `e${at}`, parentId: at ? `e${at - 1}` : null }));
  const header = { type: "session", id: "old", cwd: "/p", provider: "kept too", ...(version === 2 && { version }) };
  const text = `${[header, ...old].map((entry) => JSON.stringify(entry)).join("\n")}\nnot json\n`;
  const file = fileOf(text);
  const log = file.open();
  expect(log.contextMessages().map(({ role }) => role)).toEqual(["compactionSummary", "user", "custom"]);
  expect(readFileSync(file.path, "utf8")).toBe(text);
  log.appendMessage(user("new"));
  const again = file.open();
  expect(again.getEntries()).toEqual(log.getEntries());
  expect(textsOf(again.contextMessages())).toEqual(["sum", "kept", "hook", "new"]);
  expect(again.getHeader()).toMatchObject({ version: 3, provider: "kept too" });
  expect(readFileSync(file.path, "utf8")).toContain("not json");
});

test.each([
  ["deleted", (path) => rmSync(join(path, ".."), { recursive: true })],
  ["emptied", (path) => truncateSync(path)],
])("a session whose file is %s while in use is saved again", (_, destroy) => {
  const file = fileOf(sessionText("/p", MESSAGES));
  const log = file.open({ isExclusive: true });
  log.contextMessages();
  destroy(file.path);
  log.appendMessage(user("next"));
  expect(textsOf(file.open().contextMessages())).toEqual([...TEXTS, "next"]);
  expect(file.warnings).toEqual([expect.stringContaining("saved again")]);
});

test("a session that is put back to an earlier state while in use says so, and still loads", () => {
  const file = fileOf(sessionText("/p", MESSAGES));
  const log = file.open({ isExclusive: true });
  writeFileSync(file.path, sessionText("/p", MESSAGES.slice(0, 4)));
  log.appendMessage(user("next"));
  expect(file.warnings).toEqual([expect.stringContaining("will be missing")]);
  expect(textsOf(file.open().contextMessages())).toEqual([...TEXTS.slice(0, 4), "next"]);
});

test("turns that a program without locks adds are kept, and reported", () => {
  const file = fileOf(sessionText("/p", MESSAGES));
  const ours = file.open({ isExclusive: true });
  file.open().appendMessage(user("theirs"));
  ours.appendMessage(user("ours"));
  expect(file.open().getChildren("e5")).toHaveLength(2);
  expect(file.warnings).toEqual([expect.stringContaining("Another program")]);
});

test.each(["", "nonsense", "4194305-1", ...(process.platform === "linux" ? [`${process.pid}-1`] : [])])(
  "the lock %j has no live owner, and does not block",
  (owner) => {
    const file = fileOf(sessionText("/p", MESSAGES));
    mkdirSync(join(`${file.path}.lock`, owner), { recursive: true });
    expect(file.open({ isExclusive: true }).getEntryCount()).toBe(6);
  },
);

test.each([
  ["CR alone", (text) => text.replaceAll("\n", "\r")],
  ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
])("a file saved with %s is refused, and the message says so", (cause, save) => {
  expect(fileOf(save(sessionText("/p", MESSAGES))).open).toThrow(cause);
});

test.each([
  ["", /not a session file/],
  [sessionText("/p", [], { version: 1 }), /longer than the limit of 256 MB/],
  [sessionText("/p", MESSAGES), /longer than the limit of 256 MB/],
])("a line of gigabytes is refused without being read whole (%#)", (start, message) => {
  const file = fileOf(start);
  truncateSync(file.path, 3 * 2 ** 30);
  expect(file.open).toThrow(message);
});

test("an entry that would be too long to read back is not written", () => {
  const file = fileOf(sessionText("/p", MESSAGES));
  expect(() => file.open().appendMessage(user("\0".repeat(43 * 2 ** 20)))).toThrow("limit of 256 MB");
  expect(textsOf(file.open().contextMessages())).toEqual(TEXTS);
});
