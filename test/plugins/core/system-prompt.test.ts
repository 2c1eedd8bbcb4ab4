import { rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { call } from "../../support/model-server.ts";
import { startRpc } from "../../support/rpc.ts";
import { createWorld, parseLines } from "../../support/world.ts";

test("context files come from the user's folder and from each folder down to this one", async () => {
  const files = {
    "~/.pi/agent/AGENTS.md": "rule-user",
    "CLAUDE.md": "\uFEFFrule-top\r\n",
    "sub/AGENTS.md": "rule-replaced",
    "sub/AGENTS.override.md": "rule-sub",
    "other/AGENTS.md": "rule-other",
  };
  const world = await createWorld({ files });
  await world.run(["-p", "hi"], { cwd: world.path("sub") });
  await world.run(["-p", "-nc", "hi"]);
  expect(world.server.systemPrompt(0).match(/rule-.*/g)).toEqual(["rule-user", "rule-top", "rule-sub"]);
  expect(world.server.systemPrompt(1)).not.toContain("rule-");
});

test("an untrusted project's context file may link within the project, but not out of it", async () => {
  const world = await createWorld({
    files: { "~/secret.txt": "the secret", "docs/rules.md": "the rules", ".git/HEAD": "", "sub/a": "" },
  });
  symlinkSync(world.path("~/secret.txt"), world.path("AGENTS.md"));
  symlinkSync("../docs/rules.md", world.path("sub/AGENTS.md"));
  const result = await world.run(["-p", "hi"], { cwd: world.path("sub") });
  await world.run(["-p", "--approve", "hi"]);
  expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining("links to a file outside") });
  expect([0, 1].map((index) => world.server.systemPrompt(index).match(/the (secret|rules)/g))).toEqual([
    ["the rules"],
    ["the secret"],
  ]);
});

test("the prompt is the same bytes in every turn and run, and the log records only its changes", async () => {
  const narrow = `export default (pi) => pi.on("tool_result", () => pi.setActiveTools(["read"]));`;
  const read = () => call("read", { path: "narrow.ts" });
  const world = await createWorld({
    replies: [read(), "one", read()],
    files: { "narrow.ts": narrow, "AGENTS.md": "rules" },
  });
  await world.run(["-p", "first"]);
  await world.run(["-p", "-c", "-e", "narrow.ts", "second"]);
  const prompts = world.server.requests.map(({ messages, tools }) => JSON.stringify([messages[0], tools]));
  expect(prompts.map((prompt) => prompt === prompts[0])).toEqual([true, true, true, false]);
  const recorded = parseLines(world.read(world.sessionFiles()[0])).filter(({ message }) => message?.role === "system");
  expect(recorded.map(({ message }) => [message.toolsAdded?.length, message.toolsRemoved?.length])).toEqual([
    [4, undefined],
    [undefined, 3],
  ]);
});

test("flags beat a trusted project's SYSTEM.md, which beats the user's", async () => {
  const files = {
    "~/.pi/agent/SYSTEM.md": "from-user",
    "~/.pi/agent/APPEND_SYSTEM.md": "from-append",
    ".pi/SYSTEM.md": "from-project",
    "more.md": "from-file",
  };
  const world = await createWorld({ files });
  for (const args of [[], ["-a"], ["-a", "--system-prompt", "from-flag", "--append-system-prompt", "more.md"]])
    await world.run(["-p", ...args, "hi"]);
  expect(
    [0, 1, 2].map((index) =>
      world.server
        .systemPrompt(index)
        .match(/from-\w+/g)
        .join(),
    ),
  ).toEqual(["from-user,from-append", "from-project,from-append", "from-flag,from-file"]);
});

test("the name of a missing file never becomes the prompt, at the start or after a reload", async () => {
  const world = await createWorld({ files: { "mine.md": "from-file" } });
  expect(await world.run(["--system-prompt", "mien.md", "-p", "hi"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/no file .*mien.md/),
  });
  const rpc = startRpc(world, ["--system-prompt", "mine.md"]);
  await rpc.call("get_state");
  rmSync(world.path("mine.md"));
  for (const prompt of ["/reload", "hi"]) await rpc.prompt(prompt);
  expect(world.server.systemPrompt()).toContain("from-file");
});
