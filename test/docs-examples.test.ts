// A fenced block's label says how it is tested: a path is a file to save and start `pi` with, `run` is a script to run,
// and `fragment` cannot stand alone.
import { chmodSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { blocksOf, shellOf } from "./support/doc-page.ts";
import { call } from "./support/model-server.ts";
import { startRpc } from "./support/rpc.ts";
import { openTerminal, spawnTerminal } from "./support/terminal.ts";
import { createWorld, PI_BIN, parseLines, ROOT } from "./support/world.ts";

/** Pages that tests of their own follow from top to bottom. */
const FOLLOWED = ["tutorial.md", "plugins.md", "library.md"];
const blocks = readdirSync(join(ROOT, "docs"))
  .filter((page) => page.endsWith(".md") && !FOLLOWED.includes(page))
  .flatMap((page) => blocksOf(page).map((block) => ({ page, ...block })));
const files = blocks.filter(({ label }) => label.includes("."));
const SESSION = files.find(({ label }) => label === "session.jsonl").text;
const SCRIPTED = ["--model", "scripted/replies.json"];

/** Runs `pi`, which must succeed with no warning, and gives its output. */
async function quietly(world, ...args) {
  const { code, stdout, stderr } = await world.run(args);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return stdout;
}

async function resultOf(world, ...toolCall) {
  world.server.replies.push(call(...toolCall));
  await quietly(world, "-p", "go");
  return world.server.toolResults()[0];
}

async function sentFor(world, prompt) {
  await quietly(world, "-p", prompt);
  return JSON.stringify(world.server.requests[0].messages.at(-1));
}

/** What some files must do, by their page or their name. With any other, a prompt must be answered with no warning. */
const CHECKS = {
  "ci.ts": async (world) => expect(await resultOf(world, "bash", { command: "echo CI=$CI" })).toContain("CI=1"),
  "readme.ts": async (world) => expect(await resultOf(world, "readme")).toContain("Read me"),
  "explain.md": async (world) =>
    expect(await sentFor(world, "/explain a.ts")).toContain("Explain a.ts to an experienced programmer."),
  "SKILL.md": async (world) => expect(await sentFor(world, "/skill:release 2.1.0")).toMatch(/changelog.*2\.1\.0/),
  "models.json": async (world, text) => {
    world.env.TEAM_KEY = "made-up-key";
    expect(await quietly(world, "--list-models")).toContain(/"id": "(.*?)"/.exec(text.split('"models"')[1])[1]);
  },
  "session.jsonl": async (world) => {
    world.write("session.jsonl", SESSION.replace("/home/me/app", world.cwd));
    expect(await startRpc(world, ["--session", "session.jsonl"]).call("get_state")).toMatchObject({
      sessionName: "Greeting",
      messageCount: 1,
    });
  },
  "exchange.jsonl": async (world, text) => {
    const records = parseLines(text);
    const rpc = startRpc(world);
    for (const command of records.filter(({ type }) => type !== "response")) rpc.write(command);
    for (const response of records.filter(({ type }) => type === "response"))
      expect(await rpc.waitFor(({ id }) => id === response.id)).toEqual(response);
  },
  "auth.json": async (world) => {
    chmodSync(world.write("bin/pass", '#!/bin/sh\necho "made-up-$2"'), 0o755);
    Object.assign(world.env, { PATH: `${world.path("bin")}:${world.env.PATH}`, CF_TOKEN: "made-up-token" });
    const keyOf = (provider) => quietly(world, "auth", "print-api-key", "--provider", provider);
    expect([await keyOf("anthropic"), await keyOf("cloudflare-workers-ai")]).toEqual([
      "made-up-anthropic\n",
      "made-up-token\n",
    ]);
  },
  "plugin.json": async (world, text) => {
    world.write("~/.pi/agent/extensions/acme/plugin.json", text.replace("https://api.acme.example", world.server.url));
    world.env.ACME_API_KEY = "made-up-acme";
    await quietly(world, "--provider", "acme", "-p", "go");
    const [{ model, max_tokens, headers }] = world.server.requests;
    expect([model, max_tokens, headers.authorization]).toEqual(["acme-1", 16_384, "Bearer made-up-acme"]);
  },
  "words.ts": async (world) => expect(await startRpc(world).call("word_count", { text: "a b" })).toEqual({ words: 2 }),
  "paint.ts": async (world) =>
    expect(JSON.stringify(await startRpc(world).prompt("/paint"))).toMatch(/3 failed.*of 40/),
  "turns.ts": async (world) => {
    await quietly(world, "-p", "go");
    expect((await startRpc(world, ["-c"]).waitFor("extension_ui_request")).message).toContain("ended at turn 0");
  },
  "summary.ts": async (world) => {
    world.write("~/.pi/agent/settings.json", { compaction: { keepRecentTokens: 1 } });
    const rpc = startRpc(world);
    for (const prompt of ["one", "two"]) await rpc.prompt(prompt);
    expect((await rpc.call("compact")).summary).toBe("Edited so far: nothing");
  },
  "router.ts": async (world) => {
    const anthropic = { baseUrl: world.server.url, api: "openai-completions", apiKey: "made-up-key" };
    world.write("~/.pi/agent/models.json", {
      providers: { anthropic: { ...anthropic, models: [{ id: "claude-opus-4-5" }] } },
    });
    await quietly(world, "--model", "router/auto", "-p", "go");
    expect(world.server.requests[0].model).toBe("claude-opus-4-5");
  },
  "package.json": async (world) => {
    world.write("my-package/src/draft.ts", "throw new Error('The draft was loaded');");
    world.write("my-package/src/main.ts", "export default (pi) => pi.registerFlag('from-main', { type: 'boolean' });");
    expect(await quietly(world, "-e", "./my-package", "--from-main", "-p", "go")).toBe("done\n");
  },
  "keybindings.json": async (world) => {
    const terminal = await openTerminal(world, [], { rows: 120 });
    terminal.submit("/hotkeys");
    expect(await terminal.waitFor(/Ctrl\+R +Next thinking level/i)).not.toContain("Warning");
  },
  "echo.mjs": async (world) => {
    mkdirSync(world.path("node_modules"));
    symlinkSync(dirname(dirname(PI_BIN)), world.path("node_modules/pi-microkernel"));
    const terminal = spawnTerminal([process.execPath, "echo.mjs"], world);
    onTestFinished(() => terminal.kill());
    await terminal.waitFor(/\S/);
    terminal.type("hello\r");
    await terminal.waitFor(/^hello\n/m);
    terminal.press("escape");
    expect((await terminal.exited).exitCode).toBe(0);
  },
  // These name servers and packages that do not exist, or need the sandbox's programs, so they are only read.
  "mcp.json": async (world, text) => {
    const servers = Object.entries(JSON.parse(text).mcpServers).map(([name, it]) => [name, { ...it, enabled: false }]);
    world.write("~/.pi/agent/mcp.json", { mcpServers: Object.fromEntries(servers) });
    expect(await quietly(world, "mcp", "list")).toMatch(/files.*wiki/s);
  },
  "packages.md": async (world) => expect(await quietly(world, "list")).toContain("npm:@example/tools"),
  "security.md": async (world) => expect(await quietly(world, "--list-models")).toContain("mock"),
  "team.json": async (world, text) => {
    const team = JSON.parse(text);
    world.write("team.json", { ...team, add: team.add.filter((entry) => !entry.startsWith("npm:")) });
    world.write("plugins/audit/index.ts", "export default () => {};");
    await quietly(world, "--distro", "team.json", "-p", "go");
    expect(world.server.toolNames()).toEqual(["read", "edit", "write"]);
    // The page's first command opens the terminal UI, so the prompt above stands in for it.
    const commands = blocksOf("distributions.md").find(({ language }) => language === "sh").text;
    await shellOf(world)(commands.replace(/.*\n/, ""));
    expect(await world.run(["-p", "go"], { bin: world.path("team-agent/dist/pi.cjs") })).toMatchObject({
      stdout: "done\n",
    });
  },
};

test.each(files)("$label in $page works as it is written", async ({ page, label, text }) => {
  const world = await createWorld({ files: { "README.md": "Read me", "replies.json": ["done"], [label]: text } });
  const check = CHECKS[label.split("/").at(-1)] ?? CHECKS[page];
  if (check) await check(world, text);
  else expect(await quietly(world, ...SCRIPTED, "-p", "go")).toMatch(/\w/);
});

test.for(blocks.filter(({ label }) => label === "run"))("the commands in $page run", async ({ text }, { skip }) => {
  skip(text.includes("sqlite") && !process.getBuiltinModule("node:sqlite"), "SQLite needs a newer Node");
  const replies = files.find(({ label }) => label === "replies.json").text;
  const world = await createWorld({
    replies: [call("write", { path: "made.txt", content: "login" })],
    files: { "CONTRIBUTING.md": "Be kind", "session.jsonl": SESSION, "replies.json": replies },
  });
  expect(await shellOf(world)(`git init -q\n${text}`)).toMatch(/\w/);
});

// The other commands need a key, a terminal or somebody's server.
test("every option in the manual's commands is one that the help lists", async () => {
  const world = await createWorld();
  const main = await quietly(world, "--help");
  const helps = new Map();
  const lines = blocks
    .filter(({ language }) => language === "sh")
    .flatMap(({ text }) => text.match(/\bpi [^#|\n]*/g) ?? []);
  const unknown = [];
  for (const line of lines) {
    const [, first, ...rest] = line.split(" -- ")[0].replace(/".*?"/g, "").split(" ");
    if (main.includes(`  pi ${first} `) && !helps.has(first)) helps.set(first, await quietly(world, first, "--help"));
    const listed = `${main} ${helps.get(first)}`.split(/[\s,[\]|]+/);
    unknown.push(
      ...[first, ...rest]
        .filter((word) => word.startsWith("-") && !listed.includes(word))
        .map((word) => `${word} in ${line}`),
    );
  }
  expect([helps.has("mcp"), unknown]).toEqual([true, []]);
});
