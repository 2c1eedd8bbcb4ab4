import fc from "fast-check";
import { expect, test } from "vitest";
import { readConfiguration } from "../../../plugins/mcp/config/index.ts";
import { createWorld } from "../../support/world.ts";

const read = (...texts) =>
  readConfiguration(
    texts.map((text, at) => ({ scope: at ? "project" : "user", path: "mcp.json", text: JSON.stringify(text) })),
  );

test("a project's partial entry changes only how the user's server is exposed", () => {
  const { servers } = read(
    { mcpServers: { a: { command: "x", env: { K: "1" } } } },
    { mcpServers: { a: { exposure: "codemode-deferred", env: { K: "2" }, args: ["y"] } } },
  );
  expect(servers.map(({ config }) => config)).toEqual([{ command: "x", env: { K: "1" }, exposure: "codemode" }]);
});

test("a server that is switched off as other clients write it stays off, until it is enabled here", () => {
  const { servers, problems } = read(
    { mcpServers: { a: { command: "x", disabled: true }, b: { command: "x" }, c: { command: "x", disabled: true } } },
    { mcpServers: { b: { disabled: true }, c: { enabled: true } } },
  );
  expect([servers.map(({ config }) => config.enabled), problems]).toEqual([[false, false, true], []]);
});

test.each([
  [{ mcpServers: { "a b": { command: "x" } } }, "only letters"],
  [{ mcpServers: { a: { type: "sse", url: "http://127.0.0.1/sse" } } }, "SSE"],
  [{ mcpServers: { a: { command: "x", args: "y" } } }, "args: expected array"],
  [{ mcpServers: { a: { command: "x", exposur: "hidden" } } }, 'Did you mean "exposure"'],
  [{ mcpServers: { "a-b": { command: "x" }, a_b: { command: "x" } } }, "same tool names"],
  [{ servers: {} }, 'under "mcpServers"'],
  [{ mcpservers: {} }, 'under "mcpServers"'],
])("%j is explained", (file, message) => {
  expect(read(file).problems).toEqual([expect.stringContaining(message)]);
});

test("whatever an entry holds, it is either used or reported, and its neighbour is used", () => {
  const key = fc.constantFrom("command", "url", "type", "env", "oauth", "auth", "toolExposure", "timeout");
  const entry = fc.oneof(fc.jsonValue(), fc.dictionary(key, fc.jsonValue({ maxDepth: 1 })));
  const property = fc.property(entry, (odd) => {
    const { servers, problems } = read({ mcpServers: { odd, good: { command: "x" } } });
    expect(servers.at(-1).name).toBe("good");
    expect(servers.length === 2 || problems.length > 0).toBe(true);
  });
  fc.assert(property, { seed: 1 });
});

test("pi mcp add and remove keep the rest of the file, and leave a command's options to it", async () => {
  const path = "~/.pi/agent/mcp.json";
  const world = await createWorld({ files: { [path]: '{\n  // mine\n  "mcpServers": {}\n}\n' } });
  const mcp = (...args) => world.run(["mcp", ...args]);
  const saved = () => JSON.parse(world.read(path).replace("// mine", "")).mcpServers;
  await mcp("add", "a", "--env", "K=v=1", "tool", "--help", "-l", "--version");
  await mcp("add", "b", "--url", "http://127.0.0.1/mcp", "--bearer-token-env-var", "T", "--exposure", "direct");
  expect(saved()).toEqual({
    a: { command: "tool", args: ["--help", "-l", "--version"], env: { K: "v=1" } },
    b: { url: "http://127.0.0.1/mcp", headers: { Authorization: `Bearer \${T}` }, exposure: "direct" },
  });
  expect((await mcp("add", "c", "--header", "K=v", "--", "tool")).stderr).toContain("only for a server with --url");
  await mcp("remove", "b");
  expect(await mcp("remove", "b")).toMatchObject({ code: 1, stderr: expect.stringContaining('no MCP server "b"') });
  expect(Object.keys(saved())).toEqual(["a"]);
  expect(world.read(path)).toContain("// mine");
});
