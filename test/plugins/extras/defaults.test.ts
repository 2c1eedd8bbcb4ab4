import { expect, test } from "vitest";
import { createWorld } from "../../support/world.ts";

test("the extra tools are off until switched on, and an extension takes their names without a word", async () => {
  const mine = `export default (pi) => { for (const name of ["job", "subagent"]) pi.registerTool({ name, description: "mine", parameters: {}, execute() {} }); };`;
  const world = await createWorld({
    files: {
      "mine.ts": mine,
      "d.json": { name: "d", extends: "default", remove: ["jobs", "subagents", "diagnostics", "review*"] },
    },
  });
  const results = [
    await world.run(["-p", "hi"]),
    await world.run(["-p", "-e", "mine.ts", "hi"]),
    await world.run(["--distro", "d.json", "-p", "hi"]),
  ];
  expect(results.map(({ code, stderr }) => [code, stderr])).toEqual([
    [0, ""],
    [0, ""],
    [0, ""],
  ]);
  expect(world.server.toolNames(0).sort()).toEqual(["bash", "edit", "read", "write"]);
  expect(world.server.requests[1].tools.filter((tool) => tool.function.description === "mine")).toHaveLength(2);
});
