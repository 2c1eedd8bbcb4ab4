import assert from "node:assert";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import photon from "@silvia-odwyer/photon-node";
import { rgPath } from "@vscode/ripgrep";
import { chunk, finish } from "../harness.ts";

const source = (lines) =>
  Array.from({ length: lines }, (_, n) => `export const value${n} = compute(${n}, "some text");\n`).join("");

/** Makes `turns` calls of one tool, one to a turn, and checks that the last result holds `expected`. */
async function callRepeatedly(bench, name, turns, argsFor, expected) {
  const call = (turn) => ({
    index: 0,
    id: `call_${turn}`,
    type: "function",
    function: { name, arguments: JSON.stringify(argsFor(turn)) },
  });
  bench.reply = (turn) =>
    turn < turns
      ? chunk({ tool_calls: [call(turn)] }) + finish("tool_calls")
      : chunk({ content: "Finished." }) + finish();
  // Pi looks for ripgrep on the PATH.
  const env = { PATH: `${dirname(rgPath)}:/usr/bin:/bin` };
  const result = await bench.run(["--mode", "json", "--tools", name, "Work"], env);
  const last = result.stdout.split("\n").findLast((line) => line.includes('"tool_execution_end"'));
  assert.ok(last.includes(expected) && !last.includes('"isError":true'), last.slice(0, 300));
  return result;
}

function writeHaystack(bench, files) {
  const text = source(100);
  for (let n = 0; n < files && !bench.hasFiles; n++)
    bench.write(`src/${n % 50}/${n}.ts`, n % 100 ? text : `${text}// needle\n`);
  bench.hasFiles = true;
}

const atSizes = (sizes, name, measure) =>
  sizes.map((size) => ({
    name: name(size),
    goal: { time: 3, memory: 1.7 },
    runs: 3,
    measure: (bench) => measure(bench, size),
  }));

export default [
  ...atSizes(
    [20_000, 200_000],
    (lines) => `Tools: 10 reads near the end of a file of ${lines} lines`,
    (bench, lines) => {
      bench.write("big.ts", source(lines));
      return callRepeatedly(bench, "read", 10, () => ({ path: "big.ts", offset: lines - 100 }), `value${lines - 1} `);
    },
  ),
  ...atSizes(
    [20_000, 200_000],
    (lines) => `Tools: 10 edits of a file of ${lines} lines`,
    async (bench, lines) => {
      const path = bench.write("big.ts", source(lines));
      const edits = (turn) =>
        [turn, lines - 1 - turn].map((n) => ({ oldText: `value${n} =`, newText: `renamed${n} =` }));
      const result = await callRepeatedly(
        bench,
        "edit",
        10,
        (turn) => ({ path: "big.ts", edits: edits(turn) }),
        "renamed9 ",
      );
      assert.equal(readFileSync(path, "utf8").split("renamed").length, 21);
      return result;
    },
  ),
  ...atSizes(
    [500, 5000],
    (files) => `Tools: 10 searches of ${files} files`,
    (bench, files) => {
      writeHaystack(bench, files);
      return callRepeatedly(bench, "grep", 10, () => ({ pattern: "needle" }), ":101: // needle");
    },
  ),
  {
    name: "Floor: a bare Node that runs ripgrep 10 times over those 5,000 files",
    isOursOnly: true,
    runs: 3,
    measure(bench) {
      writeHaystack(bench, 5000);
      const script = `for (let n = 0; n < 10; n++) require("child_process").execFileSync(process.argv[2], ["needle", "."])`;
      bench.argv = [...bench.argv.slice(0, -1), bench.write("~/floor.cjs", script)];
      return bench.run([rgPath]);
    },
  },
  ...Object.entries({ photo: "image/jpeg", screenshot: "image/png" }).map(([kind, mimeType]) => ({
    name: `Tools: reading a ${kind} of 12 megapixels`,
    goal: { time: 2 },
    runs: 3,
    measure(bench) {
      const pixels = new Uint8Array(4000 * 3000 * 4).map((_, at) => (at % 4 === 3 ? 255 : (at >> 6) * 7));
      const image = new photon.PhotonImage(pixels, 4000, 3000);
      const path = bench.write(
        `a.${mimeType.slice(6)}`,
        kind === "photo" ? image.get_bytes_jpeg(80) : image.get_bytes(),
      );
      image.free();
      bench.useModel({ models: [{ id: "m", input: ["text", "image"] }] });
      return callRepeatedly(bench, "read", 1, () => ({ path }), "2000x1500");
    },
  })),
  ...atSizes(
    [3, 30],
    (mb) => `Tools: a command that prints ${mb} MB`,
    (bench, mb) =>
      callRepeatedly(
        bench,
        "bash",
        1,
        () => ({ command: `yes 'a line of a build log' | head -c ${mb}000000; echo the end` }),
        "the end",
      ),
  ),
  ...atSizes(
    [100],
    (count) => `Tools: ${count} short commands`,
    (bench, count) =>
      callRepeatedly(bench, "bash", count, (turn) => ({ command: `echo turn ${turn}` }), `turn ${count - 1}`),
  ),
];
