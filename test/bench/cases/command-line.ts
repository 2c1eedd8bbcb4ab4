import assert from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { sessionText } from "../terminal.ts";

/** Starts RPC mode, and asks for its state `count` times in turn. Gives the time of each answer since the start. */
async function askState(bench, count) {
  const startedAt = performance.now();
  const child = spawn(process.execPath, [...bench.argv, "--mode", "rpc"], { cwd: bench.cwd, env: bench.env });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const times = [];
  while (times.length < count) {
    child.stdin.write('{"type":"get_state"}\n');
    assert.equal(JSON.parse((await lines.next()).value).data.model.id, "m");
    times.push(performance.now() - startedAt);
  }
  child.stdin.end();
  await once(child, "close");
  return times;
}

/** The time that `work` takes once RPC mode has started. Its `ask` sends a command, and waits for a type of record. */
async function inRpc(bench, args, work) {
  const child = spawn(process.execPath, [...bench.argv, "--mode", "rpc", ...args], { cwd: bench.cwd, env: bench.env });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const ask = async (command, lastType = "response") => {
    child.stdin.write(`${JSON.stringify(command)}\n`);
    for (;;) {
      const record = JSON.parse((await lines.next()).value);
      assert(record.success !== false && record.message?.stopReason !== "error", record.error);
      if (record.type === lastType) return record;
    }
  };
  await ask({ type: "get_state" });
  const startedAt = performance.now();
  await work(ask);
  const ms = performance.now() - startedAt;
  child.stdin.end();
  await once(child, "close");
  return { ms, mb: bench.usage().mb };
}

export default [
  ...Object.entries({ "--version": /\d+\.\d+/, "--help": /--model/ }).map(([flag, expected]) => ({
    name: `\`${flag}\``,
    goal: { time: 2 },
    async measure(bench) {
      const result = await bench.run([flag]);
      assert.match(result.stdout, expected);
      return result;
    },
  })),
  {
    name: "RPC: launch until the first response",
    goal: { time: 3, memory: 1.7 },
    measure: async (bench) => ({ ms: (await askState(bench, 1))[0], ...bench.usage() }),
  },
  {
    name: "RPC: 200 prompts in turn",
    goal: { time: 2 },
    runs: 5,
    measure: (bench) =>
      inRpc(bench, [], async (ask) => {
        bench.requests = 0;
        for (let n = 0; n < 200; n++) await ask({ type: "prompt", message: `Prompt ${n}` }, "agent_settled");
        assert.equal(bench.requests, 200);
      }),
  },
  ...["get_messages", "compact", "clone", "export_html"].map((type) => ({
    name: `RPC: one \`${type}\` in an open session of 3,000 turns`,
    goal: { time: 2 },
    runs: 3,
    measure: (bench) =>
      inRpc(bench, ["--session", bench.write("~/long.jsonl", sessionText(bench, 3000))], (ask) => ask({ type })),
  })),
  {
    name: "RPC: 2,000 `get_state` commands in turn",
    goal: { time: 2 },
    runs: 5,
    async measure(bench) {
      const times = await askState(bench, 2001);
      return { ms: times.at(-1) - times[0] };
    },
  },
  {
    name: "Floor: a bare Node that gives 2,000 fixed answers in turn",
    isOursOnly: true,
    runs: 5,
    async measure(bench) {
      const echo = `process.stdin.on("data", () => process.stdout.write('{"data":{"model":{"id":"m"}}}\\n'))`;
      bench.argv = [bench.write("~/echo.cjs", echo)];
      const times = await askState(bench, 2001);
      return { ms: times.at(-1) - times[0] };
    },
  },
];
