import { expect, test } from "vitest";
import { SAY, said } from "../support/plugins.ts";
import { createWorld } from "../support/world.ts";

const DIR = "~/.pi/agent/extensions/e";
const LOADS_JITI = `Object.keys(require.cache).some((file) => file.includes("/jiti/"))`;

/** What an extension's `value` is, and whether jiti was loaded to find out. `suffix` is added to each of its files. */
async function evaluate(sources, suffix = "") {
  const main = `${sources["index.ts"]}\n${SAY}\nexport default async function () { say(await value); say(${LOADS_JITI}); }`;
  const files = Object.entries({ ...sources, "index.ts": main }).map(([name, text]) => [
    `${DIR}/${name}`,
    name.endsWith(".json") ? text : text + suffix,
  ]);
  const result = await (await createWorld({ files: Object.fromEntries(files) })).run(["--help"], {
    env: { PI_CACHE_DIR: "/dev/null/cache" },
  });
  expect(result.stderr).not.toContain("failed");
  return said(result);
}

test.each([
  [
    "imports run first, and in order",
    {
      "index.ts": `const value = [...globalThis.order, b]\nimport "./a.js"\nimport { b } from "./b.ts"\n;[1].length`,
      "a.ts": `globalThis.order = ["a"]; await new Promise((wake) => setTimeout(wake));\nexport const a = 1;`,
      "b.ts": `globalThis.order.push("b");\nexport const b = 2;`,
    },
    ["a", "b", 2],
  ],
  [
    "a cycle may call a function that is declared later",
    {
      "index.ts": `import { early } from "./a.ts";\nconst value = early;\nexport function late() { return 7; }`,
      "a.ts": `import { late } from "./index.ts";\nexport const early = late();`,
    },
    7,
  ],
  [
    "local names hide imported ones",
    {
      "index.ts": `import { sep } from "node:path";
        const value = [((sep) => sep)(1), { sep }, (() => { try { throw 2; } catch (sep) { return sep; } })(), sep];`,
    },
    [1, { sep: "/" }, 2, "/"],
  ],
  [
    "`import.meta` is the file's in code, and itself in text",
    {
      "index.ts": `import * as path from "node:path";
        const value = ["import.meta.url", import.meta.url.endsWith("/e/index.ts"), path.basename(import.meta.dirname), import.meta.resolve("./a.json").startsWith("file:")];`,
      "a.json": "1",
    },
    ["import.meta.url", true, "e", true],
  ],
  [
    "`import()` takes its name at once, and waits for the module",
    {
      "index.ts": `let name = "./a.ts"; const loading = import(name); name = "./gone.ts";
        const value = Promise.all([loading.then((a) => a.default), import("./a.json").then((a) => a.default), import("./gone.ts").catch(() => "gone")]);`,
      "a.ts": "await 0;\nexport default 5;",
      "a.json": "[6]",
    },
    [5, [6], "gone"],
  ],
  [
    "classes keep their fields, and types leave nothing",
    {
      "index.ts": `import { type Nothing, Shape } from "./absent.ts";
        abstract class A { declare none: Shape; empty?: number; constructor(readonly given: number) {} }
        class B extends A implements Nothing { twice = this.given * 2; }
        const value = Object.entries(new B(2) satisfies A);`,
    },
    [
      ["empty", null],
      ["given", 2],
      ["twice", 4],
    ],
  ],
])("with and without jiti, %s", async (_, sources, expected) => {
  const [quick, full] = await Promise.all([evaluate(sources), evaluate(sources, "\nenum OnlyForJiti {}")]);
  expect(quick).toEqual([expected, false]);
  expect(full).toEqual([expected, true]);
});

test.each([
  ["a namespace", "namespace N { export const value = 1; }\nexport const { value } = N;"],
  ["a variable that changes", "let value = 0;\nexport { value };\n[value] = [1];"],
  ["several exports in one statement", "export const first = () => 0, { value } = { value: 1 };"],
  ["an import of nothing", `import {} from "./b.ts";\nexport const value = globalThis.value;`],
  ["a decorator", "const one = (c) => { c.n = 1; };\n@one class C {}\nexport const value = C.n;"],
  ["text that looks like compiled code", `export const value = Number("require('b');".length === 13);`],
])("%s keeps its meaning", async (_, source) => {
  const sources = { "index.ts": `import { value } from "./a.ts";`, "a.ts": source, "b.ts": "globalThis.value = 1;" };
  expect((await evaluate(sources))[0]).toBe(1);
});

test("CommonJS needs no compiler, unless it calls import()", async () => {
  const index = `import value from "./a.js";`;
  expect(await evaluate({ "index.ts": index, "a.js": `module.exports = require("node:path").sep;` })).toEqual([
    "/",
    false,
  ]);
  const waits = `module.exports = import("node:path").then(({ sep }) => sep);`;
  expect(await evaluate({ "index.ts": index, "a.js": waits })).toEqual(["/", true]);
});

test("a source that would not fit the heap is refused with advice, and CommonJS of that size runs", async () => {
  const filler = "x = [x, 1].length;\n".repeat(300_000);
  const files = {
    "big.ts": `let x = 0;\n${filler}export default () => {};`,
    "big.js": `let x = 0;\n${filler}module.exports = () => {};`,
  };
  const world = await createWorld({ files });
  const run = (file) => world.run(["-e", file, "-p", "go"], { env: { NODE_OPTIONS: "--max-old-space-size=256" } });
  expect(await run("big.ts")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/too large.*max-old-space-size/),
  });
  expect(await run("big.js")).toMatchObject({ code: 0, stderr: "" });
});
