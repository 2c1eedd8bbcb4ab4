import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { sessionPath } from "../harness.ts";
import { inTerminal, SETTLE_MS, sessionText } from "../terminal.ts";

/** Pi completes paths only with `fd`. */
const FD_FOLDER = process.env.PATH.split(":").find((folder) => existsSync(`${folder}/fd`));

/** The time from `act`, in an empty editor, until the screen shows `wanted`. */
function timeUntil(bench, turns, act, wanted) {
  return inTerminal(bench, turns, async (terminal, cpuMs) => {
    terminal.press("ctrl+u");
    await sleep(SETTLE_MS);
    const before = await cpuMs();
    const startedAt = performance.now();
    act(terminal);
    await terminal.waitFor(wanted);
    const measured = { ms: performance.now() - startedAt, cpuMs: (await cpuMs()) - before };
    terminal.press("escape");
    await sleep(100);
    return measured;
  });
}

export default [
  {
    name: "Terminal: a first prompt, from Enter until its reply shows",
    goal: { time: 2 },
    runs: 7,
    measure: (bench) =>
      timeUntil(
        bench,
        0,
        (terminal) => terminal.submit("Say hello"),
        (text) => text.includes("Hello.") && !text.includes("Working"),
      ),
  },
  {
    name: "Terminal: `/resume` until it lists 2,000 sessions",
    goal: { time: 2 },
    runs: 1,
    measure(bench) {
      for (let n = 0; n < 2000 && !bench.hasSessions; n++)
        bench.write(sessionPath(bench, `s${n}`), sessionText(bench, 5, `s${n}`));
      bench.hasSessions = true;
      return timeUntil(bench, 0, (terminal) => terminal.submit("/resume"), /\b1\/2000\b/);
    },
  },
  ...[500, 5000].map((turns) => ({
    name: `Terminal: \`/tree\` of ${turns} turns`,
    goal: { time: 2 },
    runs: 5,
    measure: (bench) =>
      timeUntil(bench, turns, (terminal) => terminal.submit("/tree"), RegExp(`(user|you): +Explain step ${turns - 1}`)),
  })),
  {
    name: "Terminal: a paste of 2 MB, and a key after it",
    goal: { time: 2 },
    runs: 9,
    measure(bench) {
      const text = 'export const line = "forty bytes here";\r'.repeat(50_000);
      return timeUntil(bench, 0, (terminal) => [terminal.paste(text), terminal.type("¶")], "¶");
    },
  },
  ...[20_000, 150_000].map((files) => ({
    name: `Terminal: \`@\` completion among ${files} files`,
    isOursOnly: !FD_FOLDER,
    goal: { time: 2 },
    runs: 5,
    measure(bench) {
      if (!bench.hasFiles) {
        for (let n = 0; n < files; n++) bench.write(`src/${n % 30}/${n % 600}/file${n}.ts`, "");
        bench.write("src/7/needle-in-a-haystack.ts", "");
        if (FD_FOLDER) bench.env.PATH += `:${FD_FOLDER}`;
      }
      bench.hasFiles = true;
      return timeUntil(bench, 0, (terminal) => terminal.type("@needle"), "haystack");
    },
  })),
];
