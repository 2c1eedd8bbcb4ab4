import { spawnSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createConsumer, PACKAGE } from "../../support/consumer.ts";
import { call } from "../../support/model-server.ts";
import { createWorld, ROOT } from "../../support/world.ts";

const EXAMPLES = [...readFileSync(join(ROOT, "docs/library.md"), "utf8").matchAll(/^```ts\n(.*?)^```/gms)].map(
  ([, code]) => code,
);

test("the manual's examples run", async () => {
  const replies = [
    "one",
    "two",
    "three",
    call("add", { a: 2, b: "3" }),
    "four",
    call("shout", { text: "a" }),
    "five",
    "six",
  ];
  const { program, server } = await createConsumer({ replies });
  const env = { BASE_URL: `${server.url}/v1`, GROQ_API_KEY: "made-up-groq", OUR_API_KEY: "made-up-ours" };
  const printed = [];
  // Only the first two providers are sent to the mock server, so the others must not see their keys.
  for (const [index, code] of EXAMPLES.entries())
    printed.push(await program(code, index === 1 || index === 2 ? env : {}));
  expect(printed).toEqual(
    ["one", /'two'/, "three", /Calling add.*'four'/s, /new messages\nfive .*jsonl/, "six\n"].map((each) =>
      each instanceof RegExp ? expect.stringMatching(each) : each,
    ),
  );
  const { requests } = server;
  expect(requests.slice(1, 3).map(({ headers }) => headers.authorization)).toEqual([
    "Bearer made-up-groq",
    "Bearer made-up-ours",
  ]);
  expect([requests[4], requests[6]].map(({ messages }) => messages.at(-1).content)).toEqual(["5", "A"]);
  expect(requests[5].tools.map((tool) => tool.function.name).sort()).toEqual(["read", "shout"]);
  expect(requests[5].messages[0].content).toMatch(/^You review code\./);
});

const INFERENCE = `
import { createAgentSession, createReadTool, defineTool, type ExtensionAPI } from "pi-microkernel";
import { Agent, defineAgentTool } from "pi-microkernel/agent";
import { StringEnum, Type } from "pi-microkernel/ai";
import { runLoop } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import { Text } from "pi-microkernel/tui";
type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const is = <Wanted>() => <Found>(_value: Found, _proof: Same<Found, Wanted>) => ({ content: [] });
const about = { name: "t", description: "t" };
const parameters = Type.Object({ n: Type.Number(), unit: Type.Optional(StringEnum(["m", "s"])) });
const tool = defineTool({ ...about, parameters, execute: async (_, { unit }) => is<"m" | "s" | undefined>()(unit, true) });
const plain = defineAgentTool({
  ...about,
  parameters: { type: "object", properties: { s: { type: "string" } }, required: ["s"] },
  execute: async (_, { s }) => is<string>()(s, true),
});
const agent: Agent = new Agent({ initialState: { tools: [plain, createReadTool("."), { ...about, parameters, execute: async (_, { n }) => is<number>()(n, true) }] } });
agent.state.tools = [plain];
await createAgentSession({ customTools: [tool, { ...about, parameters, execute: async (_, { n }) => is<number>()(n, true) }] });
export default function (pi: ExtensionAPI & Pi) {
  pi.registerTool({ ...about, parameters, execute: async (_, { n }) => is<number>()(n, true), renderCall: () => new Text(runLoop.name) });
  pi.on("tool_call", (event, ctx) => void is<string>()(event.toolName + ctx.modelRegistry.getAll()[0]?.id + ctx.sessionManager.getCwd(), true));
  // @ts-expect-error no such hook
  pi.on("tool_cal", () => {});
}`;

test.each(["nodenext", "bundler"])(
  "a strict consumer compiles with %s, and tools infer their arguments",
  async (moduleResolution) => {
    const world = await createWorld({ files: { "package.json": { type: "module" }, "inference.ts": INFERENCE } });
    // Copied, so that the types cannot lean on this checkout's other packages.
    for (const part of ["package.json", "dist/library"])
      cpSync(join(PACKAGE, part), world.path(`node_modules/pi-microkernel/${part}`), { recursive: true });
    for (const [index, code] of EXAMPLES.entries()) world.write(`example-${index}.ts`, code);
    const module = moduleResolution === "bundler" ? "esnext" : "nodenext";
    const types = { types: ["node"], typeRoots: [join(ROOT, "node_modules/@types")], lib: ["es2023"] };
    world.write("tsconfig.json", {
      compilerOptions: { strict: true, noEmit: true, target: "es2022", module, moduleResolution, ...types },
    });
    const { stdout, status } = spawnSync(process.execPath, [join(ROOT, "node_modules/typescript/bin/tsc")], {
      cwd: world.cwd,
      encoding: "utf8",
    });
    expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
  },
);
