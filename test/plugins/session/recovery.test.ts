import { existsSync, readdirSync } from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { callsOf, SessionLog } from "pi-lib/session";
import { expect, test } from "vitest";
import { hasSqlite, openStore, textsOf } from "../../support/sessions.ts";
import { createWorld, until } from "../../support/world.ts";

/**
 * Notes each message and result as it finishes. At the event numbered KILL_AT it kills the process, or with
 * KILL_FROM_OUTSIDE asks the test to, which lands at some instruction soon after.
 */
const WITNESS = `const { appendFileSync, writeSync } = require("node:fs");
export default function (pi) {
  let count = 0;
  pi.on("session_event", ({ event }) => {
    const finished = event.type === "message_end" ? event.message : event.type === "tool_execution_end" ? event.result : undefined;
    if (finished && finished.role !== "system") appendFileSync("finished.jsonl", "\\n" + JSON.stringify(finished.content) + "\\n");
    if (count++ !== Number(process.env.KILL_AT)) return;
    if (process.env.KILL_FROM_OUTSIDE) writeSync(2, "now");
    else process.kill(process.pid, "SIGKILL");
  });
  pi.on("agent_settled", () => process.env.KILL_AT && process.kill(process.pid, "SIGKILL"));
  pi.registerTool({
    name: "work",
    description: "Works",
    parameters: { type: "object", properties: { ms: { type: "number" } } },
    async execute(id, { ms }) {
      await new Promise((resolve) => setTimeout(resolve, ms));
      return { content: [{ type: "text", text: "result of " + id + " " + "x".repeat(ms * 9000 % 50000) }] };
    },
  });
}`;

const batch = (...delays) => ({ text: "working", calls: delays.map((ms) => ({ name: "work", args: { ms } })) });
const KINDS = ["jsonl", ...(hasSqlite ? ["sqlite"] : [])];

test.each(["SIGKILL", "SIGTERM"])(
  "after %s in a batch, the finished result is there and the other call is marked",
  async (signal) => {
    const world = await createWorld({ replies: [batch(60_000, 0)], files: { "witness.ts": WITNESS } });
    const running = world.start(["-e", "witness.ts", "-p", "go"]);
    await until(() => existsSync(world.path("finished.jsonl")) && world.read("finished.jsonl").includes("result of"));
    running.child.kill(signal);
    await running.exited;
    expect(await world.run(["-c", "-p", "again"])).toMatchObject({ code: 0, stderr: "" });
    expect(world.server.toolResults()).toEqual([
      expect.stringMatching(/interrupted|abort/i),
      expect.stringContaining("result of call_1_1"),
    ]);
    expect(readdirSync(dirname(world.sessionFiles()[0]))).toHaveLength(1);
  },
);

test("after SIGKILL in the first reply, the prompt is there", async () => {
  const world = await createWorld({ replies: [() => {}] });
  const running = world.start(["-p", "remember me"]);
  await until(() => world.server.requests.length === 1);
  running.child.kill("SIGKILL");
  await running.exited;
  expect(await world.run(["-c", "-p", "again"])).toMatchObject({ code: 0, stderr: "" });
  expect(textsOf(world.server.requests[1].messages)).toEqual(["remember me", "again"]);
});

/** About as many events as a run has. */
const EVENTS = 52;
const KILLS = Number(process.env.PI_TEST_KILLS ?? 200);
const KILLS_PER_SESSION = 20;

/** Goes by the request, because a killed process's last one may arrive late. */
function nextStep({ messages }) {
  const sincePrompt = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
  const step = sincePrompt.filter(({ role }) => role === "assistant").length;
  return [batch(4, 0, 2), batch(1)][step] ?? `answer ${messages.length}`;
}

// Each run continues the session that the one before was killed in, so one start serves as both a kill and a check.
test.each(KINDS)(`${KILLS} kills at random points lose nothing in the %s store`, { timeout: 900_000 }, async (kind) => {
  const world = await createWorld({ files: { "witness.ts": WITNESS }, model: { contextWindow: 100_000_000 } });
  const store = openStore(kind, world);
  const points = fc.sample(fc.noBias(fc.tuple(fc.nat(EVENTS), fc.boolean())), { seed: 11, numRuns: KILLS });
  for (let from = 0; from < KILLS; from += KILLS_PER_SESSION) {
    const id = `from-${from}`;
    const args = ["--storage", kind, "--session-id", id, "-e", "witness.ts", "-p"];
    world.write("finished.jsonl", "");
    for (const [n, [at, isFromOutside]] of points.slice(from, from + KILLS_PER_SESSION).entries()) {
      world.server.replies.splice(0, Infinity, ...Array(5).fill(nextStep));
      const running = world.start([...args, `prompt ${n}`], {
        env: { KILL_AT: String(at), ...(isFromOutside && { KILL_FROM_OUTSIDE: "1" }) },
      });
      running.child.stderr.on("data", (text) => text.includes("now") && running.child.kill("SIGKILL"));
      const { signal, stderr } = await running.result;
      expect(signal, stderr).toBe("SIGKILL");
    }
    world.server.replies.length = 0;
    world.server.requests.fill(undefined); // they are large, and only their number is used
    expect((await world.run([...args, "last"])).code).toBe(0);

    const paths = [...store.headers()].filter(({ header }) => header.id === id);
    expect(paths).toHaveLength(1);
    const messages = new SessionLog({ store, path: paths[0].path }).contextMessages();
    const kept = new Set(messages.map(({ content }) => JSON.stringify(content)));
    const finished = world
      .read("finished.jsonl")
      .split("\n")
      .filter((line) => line.endsWith("}]"));
    expect(messages.filter(({ stopReason }) => stopReason === "error")).toEqual([]);
    expect(finished.length).toBeGreaterThan(1);
    expect(finished.filter((line) => !kept.has(line)).map((line) => line.slice(0, 80))).toEqual([]);
    expect(messages.flatMap(({ toolCallId }) => toolCallId ?? [])).toEqual(
      messages.flatMap(callsOf).map((call) => call.id),
    );
  }
});

test.each(KINDS)("reloading the log and the %s store between two results loses nothing", async (kind) => {
  const reloader = `export default (pi) => pi.registerTool({
    name: "reload",
    description: "Reloads",
    parameters: { type: "object" },
    async execute() {
      await pi.use("host").scope.reload("storage-${kind}");
      await pi.use("scope").reload("session-log");
      return { content: [{ type: "text", text: "reloaded" }] };
    },
  });`;
  const calls = [{ name: "reload" }, ...batch(0).calls];
  const world = await createWorld({ replies: [{ calls }], files: { "witness.ts": WITNESS, "reloader.ts": reloader } });
  const args = ["--storage", kind, "-c", "-p", "go"];
  expect(await world.run(["-e", "witness.ts", "-e", "reloader.ts", ...args])).toMatchObject({ code: 0, stderr: "" });
  expect(await world.run(args)).toMatchObject({ code: 0, stderr: "" });
  expect(world.server.toolResults()).toEqual(["reloaded", expect.stringContaining("result of")]);
});
