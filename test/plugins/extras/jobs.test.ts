import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { call } from "../../support/model-server.ts";
import { createWorld, until } from "../../support/world.ts";

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const EXTENSION = "~/.pi/agent/extensions/x.ts";
const NO_RM = `export default (pi) => pi.on("tool_call", ({ toolName, input }) => ({ block: toolName === "bash" && input.command.includes("rm "), reason: "no rm" }));`;
const isAlive = (pid) => existsSync(`/proc/${pid}/exe`);

test("jobs start, are read in parts, are listed and stopped, and end with the session", async () => {
  const job = (action, more) => call("job", { action, ...more });
  const world = await createWorld({
    replies: [
      job("start", { command: "echo first; while [ ! -e go ]; do sleep 0.02; done; seq 200000; exit 3" }),
      job("start", { command: "echo $$ > left; sleep 60" }),
      job("start", { command: "sleep 60" }),
      call("bash", { command: "until [ -s left ]; do sleep 0.02; done; touch go" }),
      job("read", { id: 1, waitSeconds: 30 }),
      job("read", { id: 1 }),
      job("stop", { id: 3 }),
      job("list"),
      job("read", { id: 9 }),
    ],
  });
  expect(await world.run(["-p", "--tools", "+job", "go"])).toMatchObject({ code: 0, stderr: "" });
  const results = world.server.toolResults().slice(4);
  expect(results).toEqual(
    matching(
      /^Job 1 \(exited with code 3\).*Earlier output was dropped.*\n200000\n?$/s,
      /No new output/,
      /^Job 3 \(stopped\)/,
      /Job 1 .*\nJob 2 \(running\).*\nJob 3 /,
      /no job 9. The ids are: 1, 2, 3/,
    ),
  );
  expect(results[0].length).toBeLessThan(52_000);
  await until(() => !isAlive(world.read("left").trim()));
});

test.each([
  ["a guard of bash", ["--tools", "+job"], NO_RM, /^no rm$/],
  ["the bash tool being off", ["--tools", "read,job"], "export default () => {};", /need the bash tool/],
  [
    "a wrapper of bash",
    ["--tools", "+job"],
    `export default (pi) => pi.wrapTool("bash", (next) => next);`,
    /would go round it/,
  ],
])("a job cannot get round %s", async (_, args, extension, message) => {
  const world = await createWorld({
    replies: [call("job", { action: "start", command: "rm a.txt", waitSeconds: 5 })],
    files: { [EXTENSION]: extension, "a.txt": "" },
  });
  await world.run(["-p", ...args, "go"]);
  expect([world.server.toolResults(), existsSync(world.path("a.txt"))]).toEqual([matching(message), true]);
});
