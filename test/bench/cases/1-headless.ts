import assert from "node:assert";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { chunk, finish } from "../harness.ts";

const callChunk = (id, name, args) =>
  chunk({ tool_calls: [{ index: 0, id, type: "function", function: { name, arguments: args } }] });
const answer = chunk({ content: "Finished." }) + finish();

export default [
  {
    name: "One prompt, one short reply, `-p`",
    goal: { time: 3, memory: 1.7 },
    runs: 15,
    async measure(bench) {
      const result = await bench.run(["-p", "Say hello"]);
      assert.equal(result.stdout, "Hello.\n");
      return result;
    },
  },
  ...Object.entries({
    "300 turns, each reading a 3 KB file": undefined,
    "The same with an extension that returns the `context`": `pi.on("context", ({ messages }) => ({ messages }))`,
    "The same with one that changes each request": `pi.on("before_provider_request", (e) => ({ ...e.payload, seed: 1 }))`,
  }).map(([name, tap]) => ({
    name,
    goal: { time: tap ? 2 : 3, memory: 2 },
    runs: 3,
    async measure(bench) {
      if (tap) bench.write("~/.pi/agent/extensions/tap.ts", `export default (pi) => void ${tap};`);
      bench.write("data.txt", 'const text = "a line of fifty characters, or so";\n'.repeat(60));
      bench.reply = (turn) =>
        turn < 300 ? callChunk(`call_${turn}`, "read", '{"path":"data.txt"}') + finish("tool_calls") : answer;
      const result = await bench.run(["-p", "Read it again and again"]);
      assert.deepEqual([result.stdout, bench.requests], ["Finished.\n", 301]);
      return result;
    },
  })),
  {
    name: "One prompt with empty caches",
    goal: { time: 2 },
    runs: 5,
    async measure(bench) {
      const caches = mkdtempSync(join(bench.root, "caches-"));
      const result = await bench.run(["-p", "Say hello"], { TMPDIR: caches, XDG_CACHE_HOME: caches });
      assert.equal(result.stdout, "Hello.\n");
      return result;
    },
  },
  {
    name: "A reply of 50,000 deltas, `--mode json`",
    goal: { time: 3, memory: 2 },
    runs: 5,
    async measure(bench) {
      const stream = Buffer.from(
        Array.from({ length: 50_000 }, (_, n) => chunk({ content: `w${n} ` })).join("") + finish(),
      );
      bench.reply = () => stream;
      const result = await bench.run(["--mode", "json", "Talk"]);
      assert.equal(result.stdout.split('"text_delta"').length - 1, 50_000);
      return result;
    },
  },
  {
    name: "A 200 KB `write` call streamed 16 bytes at a time",
    goal: { time: 3, memory: 2 },
    runs: 5,
    async measure(bench) {
      const content = "export const line = 'forty bytes here';\n".repeat(5000);
      const pieces = JSON.stringify({ path: "big.ts", content }).match(/.{1,16}/gs);
      const rest = pieces.map((piece) => chunk({ tool_calls: [{ index: 0, function: { arguments: piece } }] }));
      const stream = Buffer.from(callChunk("call_1", "write", "") + rest.join("") + finish("tool_calls"));
      bench.reply = (turn) => (turn === 0 ? stream : answer);
      const path = bench.write("big.ts", "");
      const result = await bench.run(["-p", "Write it"]);
      assert.equal(readFileSync(path, "utf8"), content);
      return result;
    },
  },
];
