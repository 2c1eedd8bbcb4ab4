import assert from "node:assert";
import { fileURLToPath } from "node:url";
import { chunk, finish } from "../harness.ts";

const SERVER = fileURLToPath(new URL("../../plugins/mcp/server.mjs", import.meta.url));
/** The tools that the server has besides the numbered ones. */
const OWN_TOOLS = 7;

/** One prompt with a stdio server of `count` tools. With `call`, the model first makes that call `times` over. */
const promptWith = (name, count, exposure, call?, times = 1) => ({
  name: `MCP: ${name}`,
  goal: { time: 3, memory: 1.3 },
  async measure(bench) {
    const server = { command: process.execPath, args: [SERVER], env: { COUNT: String(count - OWN_TOOLS) }, exposure };
    bench.write("~/.pi/agent/mcp.json", { mcpServers: { s: server } });
    bench.reply = (turn) =>
      call && turn < times
        ? chunk({ tool_calls: [{ index: 0, id: `call_${turn}`, type: "function", function: call }] }) +
          finish("tool_calls")
        : chunk({ content: "Finished." }) + finish();
    const result = await bench.run(["--mode", "json", "Work"]);
    assert.ok(result.stdout.includes(call ? "called tool_9" : "mcp__s"), result.stdout.slice(-500));
    return result;
  },
});

const direct = { name: "mcp__s__tool_9", arguments: "{}" };
const script = (calls) => ({
  name: "codemode",
  arguments: JSON.stringify({
    code: `let last; for (let n = 0; n < ${calls}; n++) last = await tools.mcp__s__tool_9({}); return last`,
  }),
});

export default [
  promptWith("a prompt with 100 tools, at the default exposure", 100),
  promptWith("a call among 100 direct tools", 100, "direct", direct),
  promptWith("a call among 1000 direct tools", 1000, "direct", direct),
  promptWith("10 scripts of 3 calls each", 100, undefined, script(3), 10),
  promptWith("a script that makes 200 calls", 100, undefined, script(200)),
];
