import { execFileSync } from "node:child_process";
import { existsSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { numbered, runTools } from "../../support/tools.ts";
import { createWorld } from "../../support/world.ts";

const files = {
  ".gitignore": "*.gen.ts\nout/\n",
  ".git/config": "needle",
  ".hidden": "needle\n",
  "a.ts": "one\r\nneedle\r\nthree\r\n",
  "b.gen.ts": "needle",
  "out/c.ts": "needle",
  "src/deep/D-1-x.ts": "Needle --flag (\n",
  "src/e.md": "needle\n",
  long: numbered(500),
  wide: `wide ${"é".repeat(100_000)}\n`,
  binary: "raw\0bytes",
};

/** There is no ripgrep, nor anything else, on the PATH. */
const run = (name, calls, options = { files }) =>
  runTools([calls.map((args) => [name, args])], { ...options, args: ["--tools", name], env: { PATH: "/nonexistent" } });

test("only read, bash, edit and write are offered unless more are asked for", async () => {
  const { world } = await runTools([]);
  expect(world.server.toolNames().sort()).toEqual(["bash", "edit", "read", "write"]);
});

test("grep finds lines in all files but ignored ones, whatever the glob", async () => {
  const { texts } = await run("grep", [
    { pattern: "needle$" },
    { pattern: "needle", glob: "*.ts", ignoreCase: true },
    { pattern: "needle", glob: "src/**" },
    { pattern: "needle", glob: "!src" },
    { pattern: "needle", path: "a.ts", context: 1 },
    { pattern: "--flag (", literal: true, path: "src" },
    { pattern: "needle", path: "out" },
    { pattern: "absent" },
    { pattern: "needle", glob: "*.none" },
    { pattern: "raw", path: "binary" },
  ]);
  expect(texts).toEqual([
    ".hidden:1: needle\na.ts:2: needle\nsrc/e.md:1: needle",
    "a.ts:2: needle\nsrc/deep/D-1-x.ts:1: Needle --flag (",
    "src/e.md:1: needle",
    ".hidden:1: needle\na.ts:2: needle",
    "a.ts-1- one\na.ts:2: needle\na.ts-3- three",
    "deep/D-1-x.ts:1: Needle --flag (",
    "c.ts:1: needle",
    "No matches found",
    "No matches found",
    expect.stringMatching(/^binary: binary file matches/),
  ]);
});

test("grep keeps to its limits, and explains a bad pattern or path", async () => {
  const world = await createWorld({ files: { ...files, many: `${"x".repeat(400)}\n`.repeat(1000) } });
  execFileSync("mkfifo", [world.path("fifo")]);
  const calls = [
    { pattern: "^line" },
    { pattern: "^line [12]0$", limit: 2, context: 1 },
    { pattern: "^line .0$", limit: 1, context: 1 },
    { pattern: "^wide" },
    { pattern: "^x", limit: 5000 },
    { pattern: "(" },
    { pattern: "a", path: "missing" },
    { pattern: "a", path: "fifo" },
  ];
  const { results, texts } = await run("grep", calls, { world });
  expect(results[0].details).toEqual({ matchLimitReached: 100 });
  expect(texts[0]).toMatch(/long:100: line 100\n\n\[Stopped at 100 matches/);
  expect(texts[1]).toMatch(/long-21- line 21$/);
  expect(texts[2]).toMatch(/^long-9- line 9\nlong:10: line 10\nlong-11- line 11\n\n\[Stopped/);
  expect(texts[3]).toMatch(/^wide:1: wide é{495}\.\.\. \[truncated\]\n/);
  expect(results[4].details.truncation).toMatchObject({ truncatedBy: "bytes", outputLines: 124 });
  expect(results.slice(5)).toMatchObject(
    [/regex parse error/, /does not exist/, /not a regular file/].map((text) => ({
      isError: true,
      text: expect.stringMatching(text),
    })),
  );
});

test("find lists the files and folders that match, but not ignored ones", async () => {
  const patterns = ["*.ts", "src/**/*.{ts,md}", "deep", "./*.ts", "d-*", "A.*", "*/", "*config*"];
  const { texts, results } = await run("find", [
    ...patterns.map((pattern) => ({ pattern })),
    { pattern: "*", path: "src" },
    { pattern: "*", limit: 2 },
    { pattern: "*", path: "a.ts" },
  ]);
  expect(texts.slice(0, -2)).toEqual([
    "a.ts\nsrc/deep/D-1-x.ts",
    "src/deep/D-1-x.ts\nsrc/e.md",
    "src/deep/",
    "a.ts",
    "src/deep/D-1-x.ts",
    "No files found",
    "src/\nsrc/deep/",
    "No files found",
    "deep/\ndeep/D-1-x.ts\ne.md",
  ]);
  expect(results.at(-2).details).toEqual({ resultLimitReached: 2 });
  expect(texts.at(-1)).toContain("not a directory");
});

test("ignore rules hold outside a repository, but those above one do not reach into it", async () => {
  const { texts } = await run("find", [{ pattern: "*.log" }, { pattern: "*.log", path: "repo" }], {
    files: { ".gitignore": "\ufeff*.log\r\nrepo\r\n", "a.log": "", "repo/.git/HEAD": "", "repo/b.log": "" },
  });
  expect(texts).toEqual(["No files found", "b.log"]);
});

test("ls lists a folder in order, marking folders", async () => {
  const world = await createWorld({ files: { "B/x": "", a: "", ".c": "" } });
  symlinkSync("B", world.path("link"));
  symlinkSync("nowhere", world.path("dangling"));
  const { texts, results } = await run("ls", [{}, { limit: 2 }, { path: "a" }, { path: "missing" }], { world });
  expect(texts[0]).toBe(".c\na\nB/\ndangling\nlink/");
  expect(results[1]).toMatchObject({
    text: expect.stringContaining("first 2 of 5"),
    details: { entryLimitReached: 2 },
  });
  expect(texts.slice(2)).toEqual([
    expect.stringContaining("not a directory"),
    expect.stringContaining("does not exist"),
  ]);
});

test("tools made with operations work on those, and not on this machine", async () => {
  const extension = `
    import { createEditToolDefinition } from "pi-tool/edit";
    import { createFindToolDefinition } from "pi-tool/find";
    import { createLsToolDefinition } from "pi-tool/ls";
    import { createReadToolDefinition } from "pi-tool/read";
    import { createWriteToolDefinition } from "pi-tool/write";
    const files = new Map();
    const operations = {
      access: async () => {}, mkdir: async () => {}, exists: () => true,
      readFile: async (path) => Buffer.from(files.get(path)),
      writeFile: async (path, text) => void files.set(path, text),
      glob: () => [...files.keys()], readdir: () => ["f"], stat: (path) => ({ isDirectory: () => !files.has(path) }),
    };
    export default (pi) => {
      for (const create of [createEditToolDefinition, createFindToolDefinition, createLsToolDefinition, createReadToolDefinition, createWriteToolDefinition])
        pi.registerTool(create("/dev/null/remote", { operations }));
    };`;
  const changes = [
    ["write", { path: "f", content: "old" }],
    ["edit", { path: "f", oldText: "old", newText: "new" }],
    ["read", { path: "f" }],
  ];
  const { texts } = await runTools([changes, ["find", { pattern: "*" }], ["ls", {}]], {
    files: { "e.ts": extension },
    args: ["-e", "e.ts", "--tools", "read,write,edit,find,ls"],
  });
  expect(texts.slice(2)).toEqual(["new", "f", "f"]);
});

const hasGnuTime = process.platform === "linux" && existsSync("/usr/bin/time");

test.skipIf(!hasGnuTime)("no limit or context makes grep hold more than it can show", async () => {
  const world = await createWorld({ files: { [`${"folder/".repeat(20)}big`]: `${"a\n".repeat(5e6)}needle\n`, b: "" } });
  // All of that file's rows would take 750 MB.
  const wrap = ["/usr/bin/time", "--format=%M"];
  const calls = [{ pattern: "a" }, { pattern: "a", limit: 1e9 }, { pattern: "needle", context: 1e9 }];
  const { texts, stderr } = await runTools([calls.map((args) => ["grep", args])], {
    world,
    wrap,
    args: ["--tools", "grep"],
  });
  expect(Number(stderr) / 1024).toBeLessThan(300);
  expect(texts).toEqual([
    expect.stringMatching(/big:100: a\n\n\[Stopped at 100 matches/),
    expect.stringMatching(/big:\d+: a\n\n\[Cut at 50/),
    expect.stringMatching(/big-\d+- a\n\n\[Cut at 50/),
  ]);
});

test("ls with a huge limit stops once its result is full, and says so", async () => {
  const names = Array.from({ length: 1000 }, (_, index) => [String(index).padStart(200, "0"), ""]);
  const { results } = await run("ls", [{ limit: 1e9 }], { files: Object.fromEntries(names) });
  expect(results[0].text).toMatch(/\d\n\n\[Cut at 50/);
  expect(results[0].details.truncation).toMatchObject({ outputLines: 254, totalLines: 255 });
});
