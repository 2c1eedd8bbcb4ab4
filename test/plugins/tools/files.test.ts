import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { describe, expect, test } from "vitest";
import { bash, edit, numbered, read, runTools, withRoomFor, write } from "../../support/tools.ts";
import { createWorld, ROOT } from "../../support/world.ts";

describe("read", () => {
  test("shows a file in parts that add up to all of it", async () => {
    const wide = `${"é".repeat(499)}\n`.repeat(3000);
    const { texts, results } = await runTools(
      [
        [
          read("small"),
          read("long", { offset: 2, limit: 2 }),
          read("long"),
          read("long", { offset: 2001 }),
          read("wide", { offset: 1040 }),
          read("long", { offset: 3001 }),
          read("empty"),
          read("bom"),
        ],
      ],
      { files: { small: "a\nb", long: numbered(3000), wide, empty: "", bom: "\ufeffx\r\n" } },
    );
    expect(texts[0]).toBe("a\nb");
    expect(texts[1]).toBe("line 2\nline 3\n\n[Lines 2-3 of 3000. Use offset=4 for more.]");
    expect(texts[2]).toBe(`${numbered(2000)}\n[Lines 1-2000 of 3000. Use offset=2001 for more.]`);
    expect(results[2].details.truncation).toMatchObject({ truncatedBy: "lines", totalLines: 3000, outputLines: 2000 });
    expect(numbered(2000) + texts[3]).toBe(numbered(3000));
    expect(texts[4]).toBe(`${wide.slice(0, 51 * 500)}\n[Lines 1040-1090 of 3000. Use offset=1091 for more.]`);
    expect(results[5]).toMatchObject({ isError: true, text: expect.stringContaining("has 3000 lines") });
    expect(texts.slice(6)).toEqual(["[The file is empty.]", "x\r\n"]);
  });

  test("says briefly why it shows no text of a pipe, device, folder, binary file or huge line", async () => {
    const world = await createWorld({
      files: {
        "dir/a": "",
        bin: Buffer.alloc(4096),
        line: "x".repeat(5 << 20),
        latin: Buffer.from("caf\xe9", "latin1"),
      },
    });
    execFileSync("mkfifo", [world.path("fifo")]);
    const others = [edit("fifo", ["a", "b"]), write("fifo", "x"), write("dir", "x"), write("new/", "x")];
    const names = ["fifo", "/dev/zero", "dir", "missing", "bin", "line", "latin"];
    const { results } = await runTools([[...names.map((name) => read(name)), ...others]], { world });
    expect(results.map(({ isError, text }) => `${isError} ${text}`)).toEqual(
      [
        /^true .*not a regular file/,
        /^true .*not a regular file/,
        /^true .*is a directory/,
        /^true .*does not exist/,
        /^false .*binary.*4\.0KB/,
        /^false .*Line 1 alone is over the limit of 50\.0KB.{0,200}$/,
        /^false caf\ufffd\n\n.*not UTF-8/,
        /^true .*not a regular file/,
        /^true .*not a regular file/,
        /^true .*is a directory/,
        /^true .*names no file/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  test("finds a file under the spelling that was meant, but prefers the one written", async () => {
    const files = {
      "~/home": "1",
      "Shot 9.41\u202fAM.txt": "2",
      "l\u2019e\u0301te\u0301": "3",
      a: "4",
      b: "no",
      "@b": "5",
    };
    const names = ["~/home", "Shot 9.41 AM.txt", "l'\u00e9t\u00e9", "@a", "@b"];
    const { texts } = await runTools([names.map((name) => read(name))], { files });
    expect(texts).toEqual(["1", "2", "3", "4", "5"]);
  });
});

describe("edit", () => {
  const latin1 = (text) => Buffer.from(text, "latin1");

  test("changes only what was asked, however the file is saved and the text is quoted", async () => {
    const cases = {
      crlf: ["\ufeffa\r\nb\r\n", ["a\nb", "a\nnew\nb"], "\ufeffa\r\nnew\r\nb\r\n"],
      mixed: ["a\r\nb\nc\r\nd", ["a\nb\nc\nd", "A\nB\nc\nD"], "A\r\nB\nc\r\nD"],
      lastLine: ["a\r\nb", ["b", "b\nc"], "a\r\nb\r\nc"],
      latin: [latin1("caf\xe9 = 1\n\xff\n"), ["= 1", "= 2"], latin1("caf\xe9 = 2\n\xff\n")],
      curly: ["m² “hi” ﬁ  \n‘x’ \n", ['"hi"', "yo"], "m² yo ﬁ  \n‘x’ \n"],
      quoted: ["say “a”  \nold \nend  \n", ['say "a"\nold', 'say "a"\nnew'], "say “a”  \nnew \nend  \n"],
      tabs: [
        "if:\n\tfoo\n\t\tbar\n",
        ["    foo\n        bar", "    foo\n        bar\n    baz"],
        "if:\n\tfoo\n\t\tbar\n\tbaz\n",
      ],
      shifted: ["  a:\n    b\n", ["a:\n  b\n", "a:\n  c\n  d\n"], "  a:\n    c\n    d\n"],
      decomposed: ["cafe\u0301\nold e\u0301\n", ["caf\u00e9\nold", "caf\u00e9\nnew"], "cafe\u0301\nnew e\u0301\n"],
      composed: ["caf\u00e9 1", ["cafe\u0301", "tea"], "tea 1"],
      dollars: ["x", ["x", "$& $$ $' $1"], "$& $$ $' $1"],
    };
    const entries = Object.entries(cases);
    const { world, results } = await runTools([entries.map(([name, [, pair]]) => edit(name, pair))], {
      files: Object.fromEntries(entries.map(([name, [before]]) => [name, before])),
    });
    expect(results.filter(({ isError }) => isError)).toEqual([]);
    for (const [name, [, , after]] of entries) {
      expect(fs.readFileSync(world.path(name), "latin1"), name).toBe(Buffer.from(after).toString("latin1"));
    }
  });

  test("makes none of the edits if one cannot be made, and says what to do", async () => {
    const text = "const total = price * count;\nsame\nsame\nfunction tail() {\n  return 1;\n}\n";
    const refusals = [
      [
        edit("f", ["tail", "x"], ["const total = price + count;", "y"]),
        /edits\[1\].*not found.*line 1:\nconst total = price \* count;/,
      ],
      [edit("f", ["function tail() {\n  return 2;", "y"]), /line 4:\nfunction tail\(\) {\n {2}return 1;/],
      [edit("f", ["tail", "x"], ["same", "y"]), /2 places \(line 2, 3\)/],
      [edit("f", ["price * ", "x"], ["* count", "y"]), /overlap/],
      [edit("f", ["tai ", "x"]), /not found/],
      [edit("f", ["function tail() {\nreturn 1;", "x"]), /not found/],
      [edit("f", ["", "x"]), /oldText is empty/],
      [edit("f", ["tail", "tail"]), /nothing to change/],
      [edit("f"), /edits is empty/],
      [["edit", { path: "f", oldText: "tail" }], /newText/],
      [edit("latin", ["caf", "thé"]), /not UTF-8/],
      [edit("shift-jis", ["\\", "/"]), /inside a character/],
      [["edit", { path: "f", edits: [{ path: "latin", oldText: "tail", newText: "x" }] }], /different files/],
    ];
    const { world, results } = await runTools([refusals.map(([call]) => call)], {
      files: { f: text, latin: latin1("caf\xe9"), "shift-jis": latin1("\x95\\") },
    });
    expect(results).toMatchObject(
      refusals.map(([, pattern]) => ({ isError: true, text: expect.stringMatching(pattern) })),
    );
    expect(world.read("f")).toBe(text);
    expect(fs.readFileSync(world.path("latin"))).toEqual(latin1("caf\xe9"));
  });

  test("forgives slips in the shape of its arguments", async () => {
    const shapes = [
      { path: "f", edits: '[{"oldText": "1", "newText": "a\n\t\\"b\\""}]' },
      { path: "f", oldText: "2", newText: "$&" },
      { path: "f", edits: { oldText: "3", newText: "c" } },
      { file_path: "f", old_string: "4", new_string: "" },
      { path: "f", edits: [{ oldText: "5", newText: "e" }], oldText: "", newText: "" },
      { edits: [{ path: "f", oldText: "6", newText: "f" }] },
    ];
    const { world } = await runTools([shapes.map((args) => ["edit", args])], { files: { f: "1 2 3 4 5 6" } });
    expect(world.read("f")).toBe('a\n\t"b" $& c  e f');
  });

  test("a file of over 16 MB is matched exactly, with either line end, in little memory", async () => {
    const filler = "1\r\n".repeat(6 << 20);
    const { world, texts } = await runTools([[edit("f", ["\na\nb", "\na\nx\nb"]), edit("f", ["1\nabsent", ""])]], {
      files: { f: `${filler}a\r\nb\r\n` },
      env: { NODE_OPTIONS: "--max-old-space-size=150" },
    });
    expect(world.read("f").slice(filler.length - 3)).toBe("1\r\na\r\nx\r\nb\r\n");
    expect(texts[1]).toContain("must match exactly");
  });

  test("a change to a minified file does not put that file into the session", async () => {
    const filler = "1,".repeat(2 << 20);
    const { world } = await runTools([edit("f", ["old", "new"])], { files: { f: `${filler}old` } });
    expect(world.read("f").slice(filler.length)).toBe("new");
    expect(fs.statSync(world.sessionFiles()[0]).size).toBeLessThan(100_000);
  });

  test("reports a numbered diff, a patch and the first changed line", async () => {
    const { results } = await runTools([edit("f", ["line 22", "z"], ["line 2\n", "x\ny\n"])], {
      files: { f: numbered(30) },
    });
    const { diff, patch, firstChangedLine } = results[0].details;
    expect(firstChangedLine).toBe(2);
    expect(diff).toMatch(
      /^ {2}1 line 1\n- 2 line 2\n\+ 2 x\n\+ 3 y\n {2}3 line 3\n.*\n {4}\.\.\.\n.*-22 line 22\n\+23 z\n.*\.\.\.$/s,
    );
    expect(patch).toMatch(/^--- f\n\+\+\+ f\n@@ -1,6 \+1,7 @@\n.*@@ -18,9 \+19,9 @@\n/s);
  });
});

test("other agents' names for arguments work, and an option that would be ignored is refused", async () => {
  const { world, results } = await runTools(
    [
      [
        ["write", { file_path: "new", contents: "made", encoding: "utf-8", append: false }],
        ["read", { filePath: "new" }],
        ["bash", { cmd: "echo ran", description: "Says so", workdir: "." }],
        ["write", { path: "f", content: "more", append: true }],
        ["write", { path: "f", content: "bW9yZQ==", encoding: "base64" }],
        ["edit", { path: "f", oldText: "old", newText: "x", dry_run: true }],
        ["bash", { command: "rm f", workdir: "sub" }],
        ["read", { path: "f", start_line: 5 }],
        read("f", { offset: -5 }),
        ["ls", { directory: "sub" }],
        ["grep", { pattern: "OLD", "-i": true }],
      ],
    ],
    { files: { f: "old", "sub/f": "" }, args: ["--tools", "+ls,+grep"] },
  );
  expect(results.map(({ isError }) => isError)).toEqual([false, false, false, ...Array(8).fill(true)]);
  expect(results[6].text).toContain('no "workdir". It takes only command, timeout');
  expect([results[1].text, results[2].text, world.read("f")]).toEqual(["made", "ran\n", "old"]);
});

test("a copy of a tool keeps the parameters that it adds", async () => {
  const copy = `import { createBashTool } from "@earendil-works/pi-coding-agent";
    export default (pi) => {
      const { parameters, ...tool } = createBashTool(".");
      const properties = { ...parameters.properties, cwd: { type: "string" } };
      const execute = async (_, { cwd }) => ({ content: [{ type: "text", text: cwd }] });
      pi.registerTool({ ...tool, parameters: { type: "object", properties }, execute });
    };`;
  const { texts } = await runTools([bash("pwd", { cwd: "sub" })], { files: { "~/.pi/agent/extensions/x.ts": copy } });
  expect(texts).toEqual(["sub"]);
});

describe("changing files", () => {
  test("write makes no file under a name that is a slip", async () => {
    const slips = ["@f", '"f"', "f\n", "new ", "caf\u00e9", "$HOME/new", "src\\new"];
    const { world, results } = await runTools([[...slips, "$id.tsx", "@scope"].map((path) => write(path, "x"))], {
      files: { f: "old", "cafe\u0301": "old" },
    });
    expect(results.map(({ isError }) => isError)).toEqual([...slips.map(() => true), false, false]);
    expect(fs.readdirSync(world.cwd).sort()).toEqual(["$id.tsx", "@scope", "cafe\u0301", "f"]);
  });

  test("keeps symlinks, hard links, mode and owner, and makes folders", async () => {
    const world = await createWorld({ files: { script: "one", first: "one" } });
    fs.chmodSync(world.path("script"), 0o751);
    if (process.getuid() === 0) fs.chownSync(world.path("script"), 1234, 4321);
    const { mode, uid, gid } = fs.statSync(world.path("script"));
    fs.symlinkSync("script", world.path("link"));
    fs.symlinkSync("later/target", world.path("dangling"));
    fs.linkSync(world.path("first"), world.path("second"));
    const changes = ["link", "first"].flatMap((name) => [write(name, "one, longer"), edit(name, [", longer", "!"])]);
    await runTools([[...changes, write("dangling", "made"), write("a/b/c", "deep")]], { world });
    expect(["script", "second", "later/target", "a/b/c"].map(world.read)).toEqual(["one!", "one!", "made", "deep"]);
    expect(fs.statSync(world.path("script"))).toMatchObject({ mode, uid, gid });
    expect(["link", "dangling"].map((name) => fs.readlinkSync(world.path(name)))).toEqual(["script", "later/target"]);
  });

  test("a full disk leaves the old content and no other file", async () => {
    const [filler, large] = ["x".repeat(40_000), `start${"y".repeat(40_000)}`];
    const world = await createWorld({ files: { plain: "old", linked: "old", large } });
    for (const name of ["linked", "large"]) fs.linkSync(world.path(name), world.path(`${name}2`));
    const before = fs.readdirSync(world.cwd);
    const calls = ["plain", "linked"].flatMap((name) => [write(name, filler), edit(name, ["old", filler])]);
    const { results } = await runTools([[...calls, edit("large", ["start", "s"]), write("new", filler)]], {
      world,
      args: ["--no-session"],
      wrap: withRoomFor(16_384),
    });
    expect(results).toMatchObject(Array(6).fill({ isError: true, text: expect.stringContaining("Could not write") }));
    expect(["plain", "linked", "large"].map(world.read)).toEqual(["old", "old", large]);
    expect(fs.readdirSync(world.cwd)).toEqual(before);
  });

  test("calls on one file act in the order given, under any of its names", async () => {
    const world = await createWorld({ files: { hard: "0" } });
    fs.symlinkSync("f", world.path("link"));
    fs.linkSync(world.path("hard"), world.path("hard2"));
    const calls = [
      write("f", "a"),
      read("link"),
      edit("link", ["a", "b"]),
      edit("./f", ["b", "c"]),
      read("f"),
      write("f", "d"),
    ];
    const { texts } = await runTools([[...calls, edit("hard", ["0", "1"]), read("hard2")]], { world });
    expect([texts[1], texts[4], texts[7], world.read("f")]).toEqual(["a", "c", "1", "d"]);
  });

  test("a file that is busy holds up its own calls, and no other file's", async () => {
    const holder = `import { withFileMutationQueue } from "@earendil-works/pi-coding-agent";
      export default (pi) => {
        const written = new Promise((done) => pi.on("tool_execution_end", done));
        pi.on("agent_start", (_, ctx) => void withFileMutationQueue(ctx.cwd + "/busy", () => written));
      };`;
    const { events } = await runTools([[write("busy", "x"), write("free", "x")]], {
      files: { "~/.pi/agent/extensions/holder.ts": holder },
    });
    const ended = events.filter(({ type }) => type === "tool_execution_end");
    expect(ended.map(({ toolCallId }) => toolCallId)).toEqual(["call_1_1", "call_1_0"]);
  });

  test("write does not put back the stand-ins that read shows for another encoding", async () => {
    const latin = Buffer.from("caf\xe9\n", "latin1");
    const calls = [read("a"), write("a", "caf\ufffd\nmore\n"), write("b", "café\n"), write("c", "\ufffd")];
    const { world, texts } = await runTools([calls], { files: { a: latin, b: latin, c: "plain" } });
    expect(texts[1]).toMatch(/not UTF-8.*Use edit/);
    expect([fs.readFileSync(world.path("a")), world.read("b"), world.read("c")]).toEqual([latin, "café\n", "\ufffd"]);
  });

  test("write refuses to drop a change that the model has not seen, until it reads again", async () => {
    const after = (content, call) => (world) => world.write("f", content) && call;
    const { world, results, texts } = await runTools(
      [
        write("f", "never read"),
        after("never read", write("f", "one")),
        after("two", write("./f", "lost")),
        edit("f", ["tw", "TW"]),
        write("f", "lost"),
        read("f"),
        edit("f", ["TW", "tw"]),
        write("f", "three"),
        (world) => fs.rmSync(world.path("f")) ?? write("f", "four"),
      ],
      { files: { f: "zero" } },
    );
    expect(results.flatMap(({ isError }, index) => (isError ? index : []))).toEqual([2, 4]);
    expect(texts[2]).toMatch(/has changed.*Read it again/);
    expect([texts[5], world.read("f")]).toEqual(["TWo", "four"]);
  });

  test("write also refuses when the change came between two runs of a conversation", async () => {
    const { world } = await runTools([[read("changed"), read("same")]], { files: { changed: "a", same: "a" } });
    const calls = [write("changed", "lost"), write("same", "new")];
    await runTools([() => world.write("changed", "theirs") && calls], { world, args: ["-c"] });
    expect(["changed", "same"].map(world.read)).toEqual(["theirs", "new"]);
  });
});

test("the tools still work when their folders are copied out as the user's own plugins", async () => {
  const world = await createWorld();
  for (const name of ["read", "write", "edit", "bash", "grep"]) {
    fs.cpSync(`${ROOT}/plugins/tools/${name}`, world.path(`~/.pi/agent/extensions/tool-${name}`), { recursive: true });
  }
  const copy = "~/.pi/agent/extensions/tool-write/run.ts";
  world.write(copy, world.read(copy).replace("Wrote", "Saved"));
  const calls = [write("f", "a"), edit("f", ["a", "b"]), read("f"), ["grep", { pattern: "b", path: "f" }]];
  const { texts } = await runTools([calls, bash("cat f")], { world, args: ["--tools", "+grep"] });
  expect(texts).toEqual(["Saved 1 bytes to f.", "Made 1 edit in f, from line 1.", "b", "f:1: b", "b"]);
});
