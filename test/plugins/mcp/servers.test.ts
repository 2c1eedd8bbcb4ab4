import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { call, startServer } from "../../support/model-server.ts";
import { startRpc } from "../../support/rpc.ts";
import { openTerminal } from "../../support/terminal.ts";
import { createWorld, ROOT, until } from "../../support/world.ts";
import { isAlive, mcpWorld, notices, own, pidsIn, reference, script } from "./support.ts";

const direct = (config) => own({ exposure: "direct", env: { PIDS: "pids" }, ...config });
const calls = (...list) => ({ calls: list.map(([name, args]) => ({ name, args })) });
const mcpNames = (world) => world.server.toolNames().filter((name) => name.includes("mcp"));

test("the reference servers work over stdio, with tools, images and resources, and get no provider's key", async () => {
  const uri = "demo://resource/static/document/architecture.md";
  const world = await mcpWorld(
    {
      every: { command: "node", args: [reference("everything")], exposure: "direct", env: { GIVEN: "$GROQ_API_KEY" } },
      "my-files": { command: "node", args: [reference("filesystem"), "."] },
    },
    {
      files: { "a.txt": "from a file" },
      replies: [
        calls(
          ["mcp__every__get_sum", { a: 2, b: 3 }],
          ["mcp__every__get_env"],
          ["list_mcp_resources"],
          ["read_mcp_resource", { server: "every", uri }],
          [
            "codemode",
            { code: 'return (await tools.mcp__my_files__read_text_file({ path: "a.txt" })).structuredContent' },
          ],
          ["mcp__every__get_tiny_image"],
        ),
      ],
    },
  );
  const env = { OPENAI_API_KEY: "made-up-hidden", GROQ_API_KEY: "made-up-named", OTHER: "plain" };
  expect(await world.run(["-p", "go"], { env })).toMatchObject({ code: 0, stderr: "" });
  const [sum, variables, listed, document, file] = world.server.toolResults();
  expect(sum).toContain("5");
  expect(JSON.parse(variables)).toMatchObject({ GIVEN: "made-up-named", OTHER: "plain" });
  expect(variables).not.toMatch(/OPENAI_API_KEY|GROQ_API_KEY/);
  expect(JSON.parse(listed).resources).toContainEqual(expect.objectContaining({ server: "every", uri }));
  expect(document).toContain("Architecture");
  expect(file).toContain('{"content":"from a file"}');
  expect(JSON.stringify(world.server.requests[1].messages)).toContain("data:image/png;base64,");
  expect(world.server.toolNames()).not.toContain("mcp__my_files__read_text_file");
  expect(world.server.systemPrompt()).toContain("- mcp__my_files");
});

test("the reference server works over HTTP, and again after it has restarted", async () => {
  const { server: spare } = await startServer(() => {});
  const { port } = spare.address();
  spare.close();
  const loopbackOnly = `data:text/javascript,import{Server}from"node:net";const l=Server.prototype.listen;Server.prototype.listen=function(p,f){return l.call(this,p,"127.0.0.1",f)}`;
  async function start() {
    const child = spawn(process.execPath, ["--import", loopbackOnly, reference("everything"), "streamableHttp"], {
      env: { PORT: port },
    });
    onTestFinished(() => child.kill("SIGKILL"));
    let said = "";
    child.stderr.on("data", (text) => {
      said += text;
    });
    await until(() => said.includes("listening"));
    return child;
  }
  const first = await start();
  const echo = call("mcp__web__echo", { message: "hi" });
  async function restart() {
    first.kill("SIGKILL");
    await once(first, "exit");
    await start();
    return echo;
  }
  const world = await mcpWorld(
    { web: { url: `http://127.0.0.1:${port}/mcp`, exposure: "direct" } },
    { replies: [echo, restart] },
  );
  expect((await world.run(["-p", "go"])).code).toBe(0);
  expect(world.server.toolResults()).toEqual(["Echo: hi", "Echo: hi"]);
});

test("a server of only the stateless revision is spoken to in that", async () => {
  const sdk = join(ROOT, "node_modules/@modelcontextprotocol/server/dist");
  const source = `import { McpServer } from "${sdk}/index.mjs"; import { serveStdio } from "${sdk}/stdio.mjs";
    serveStdio(() => { const server = new McpServer({ name: "new", version: "1" });
      server.registerTool("hi", {}, () => ({ content: [{ type: "text", text: "stateless" }] })); return server; }, { legacy: "reject" });`;
  const world = await mcpWorld(
    { s: { command: "node", args: ["new.mjs"], exposure: "direct" } },
    { files: { "new.mjs": source }, replies: [call("mcp__s__hi")] },
  );
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stderr: "" });
  expect(world.server.toolResults()).toEqual(["stateless"]);
});

test("a server that dies is reported, and its next use starts it again", async () => {
  const world = await mcpWorld({ s: direct() }, { replies: [call("mcp__s__die"), call("mcp__s__pid")] });
  const { stderr } = await world.run(["-p", "go"]);
  expect(stderr).toMatch(/"s" stopped: it exited with code 3.\nlast words/);
  expect(world.server.toolResults()).toEqual([expect.stringContaining("code 3"), String(pidsIn(world)[1])]);
});

test("long, broken, silent and oversized answers cost only their own call", async () => {
  const replies = [
    calls(["mcp__s__big", { size: 1e6 }], ["mcp__s__bad_image"], ["mcp__s__fail"], ["mcp__slow__hang"]),
    call("mcp__s__big", { size: 40e6 }),
  ];
  const world = await mcpWorld({ s: direct(), slow: direct({ timeout: 2 }) }, { replies });
  expect((await world.run(["-p", "go"])).code).toBe(0);
  const [long, image, failed, silent, huge] = world.server.toolResults();
  expect(long).toMatch(/^startx+…\d+ chars truncated…x+end/);
  expect(long.length).toBeLessThan(21_000);
  const path = /saved to (.*)\]/.exec(long)[1];
  expect([readFileSync(path).length, statSync(path).mode & 0o777]).toEqual([1e6 + 8, 0o600]);
  expect(image).toMatch(/image\/png, 3 bytes, saved to/);
  expect([failed, silent, huge]).toEqual([
    "it went wrong",
    expect.stringContaining("timed out"),
    expect.stringContaining("32 MB"),
  ]);
});

test.each(["end", "SIGKILL"])("a stubborn server and its children do not outlive pi's %s", async (how) => {
  const world = await mcpWorld({ s: direct({ env: { PIDS: "pids", STUBBORN: "1" } }) });
  const rpc = startRpc(world);
  await rpc.prompt("go");
  expect(pidsIn(world).map(isAlive)).toEqual([true, true]);
  if (how === "end") await rpc.end();
  else rpc.running.child.kill(how);
  await until(() => !pidsIn(world).some(isAlive));
});

test("a prompt does not wait for a slow server, but a script's call does", async () => {
  const world = await mcpWorld({
    "s-1": own({ env: { GATE: "gate", TOOLS: "late" }, description: "Slow" }),
    bad: { command: "no-such-program" },
  });
  world.server.replies.push(() => {
    setTimeout(() => world.write("gate", ""), 300);
    return script("return (await tools.MCP.S1.Late()).content[0].text");
  });
  const { code, stderr } = await world.run(["-p", "go"]);
  expect([code, stderr]).toEqual([0, expect.stringContaining('there is no program "no-such-program"')]);
  expect(world.server.systemPrompt(0)).toContain("- mcp__s_1: Slow");
  expect(world.server.toolResults()[0]).toMatch(/^Script completed.*\ncalled late$/);
});

test("exposure and names follow the configuration, and tool_search loads a deferred tool for good", async () => {
  const toolExposure = {
    "d*": "hidden",
    "a*": "direct",
    "l*": "direct",
    odd: "direct",
    "*": "deferred",
    pid: "direct",
  };
  const env = { TOOLS: `a.b,a-b,odd,${"l".repeat(80)},createIssue` };
  const replies = [
    call("tool_search", { query: "create issues", limit: 1 }),
    call("mcp__s__createIssue"),
    script("await tools.mcp__s__die()"),
  ];
  const world = await mcpWorld({ s: own({ exposure: "deferred", toolExposure, env }) }, { replies });
  expect((await world.run(["-p", "go"])).stderr).toContain("mcp__s__odd has a parameter name");
  const declared = world.server.toolNames(0).filter((name) => name.startsWith("mcp"));
  expect(declared.map((name) => name.replace(/_[\da-f]{8}$/, "#"))).toEqual([
    "mcp__s__pid",
    "mcp__s__a_b#",
    "mcp__s__a_b#",
    `mcp__s__${"l".repeat(47)}#`,
  ]);
  expect(world.server.toolResults()).toEqual([
    expect.stringContaining("mcp__s__createIssue"),
    "called createIssue",
    expect.stringContaining("There is no tools.mcp__s__die"),
  ]);
  await world.run(["-c", "-p", "again"]);
  expect(world.server.toolNames()).toContain("mcp__s__createIssue");
});

test("a resumed session's first request has the tools that were loaded from a server with no direct ones", async () => {
  const replies = [call("tool_search", { query: "create issues", limit: 1 })];
  const world = await mcpWorld({ s: own({ exposure: "deferred", env: { TOOLS: "createIssue" } }) }, { replies });
  await world.run(["-p", "go"]);
  await world.run(["-c", "-p", "again"]);
  expect(world.server.toolNames()).toContain("mcp__s__createIssue");
});

test("a changed list of tools is followed, and what a server logs is kept", async () => {
  const world = await mcpWorld({ s: direct() }, { replies: [call("mcp__s__change")] });
  const rpc = startRpc(world);
  await until(async () => (await rpc.prompt("go")) && mcpNames(world).includes("mcp__s__added"));
  expect(mcpNames(world)).not.toContain("mcp__s__fail");
  expect(world.read("~/.pi/agent/mcp.log")).toMatch(/Z \[s\] info own: changed\n$/);
});

test("servers survive reloads, follow the file, and end when the plugin is switched off", async () => {
  const restart = `export default (pi) => pi.registerCommand("restart", { handler: () => pi.use("scope").reload("mcp") })`;
  const world = await mcpWorld({ s: direct() }, { files: { "~/.pi/agent/extensions/restart.ts": restart } });
  const rpc = startRpc(world);
  await rpc.prompt("go");
  await rpc.prompt("/restart");
  world.write("~/.pi/agent/mcp.json", '{ "mcpServers": {');
  await rpc.prompt("/reload");
  world.server.replies.push(call("mcp__s__pid"));
  await rpc.prompt("go");
  expect(world.server.toolResults()).toEqual(pidsIn(world).map(String));
  await until(() => notices(rpc).includes("mcp.json:1:18 is not valid JSON"));

  world.write("~/.pi/agent/mcp.json", { mcpServers: { t: direct() } });
  await rpc.prompt("/reload");
  await rpc.prompt("go");
  expect(mcpNames(world).every((name) => name.startsWith("mcp__t__"))).toBe(true);
  await until(() => pidsIn(world).map(isAlive).join() === "false,true");
  await rpc.prompt("/mcp");
  expect(notices(rpc)).toContain("t: connected, 7 tools, direct, user");

  world.write("~/.pi/agent/settings.json", { extensions: ["-builtin:mcp"] });
  await rpc.prompt("/reload");
  await until(() => !pidsIn(world).some(isAlive));
});

test("a project's servers run only as the user trusted them", async () => {
  const world = await createWorld({ files: { ".pi/mcp.json": { mcpServers: { s: direct() } } } });
  await world.run(["-p", "go"]);
  expect((await world.run(["mcp", "list"])).stdout).toContain("until you trust the project");
  expect(pidsIn(world)).toEqual([]);

  await world.run(["trust", "grant"]);
  await world.run(["mcp", "add", "-l", "t", "--exposure", "direct", "--", "node", ...own().args]);
  const rpc = startRpc(world);
  await rpc.prompt("go");
  expect(mcpNames(world)).toEqual(expect.arrayContaining(["mcp__s__pid", "mcp__t__pid"]));

  world.write(".pi/mcp.json", { mcpServers: { planted: direct() } });
  await rpc.prompt("/reload");
  await until(() => notices(rpc).includes("have changed since you trusted"));
  await rpc.prompt("go");
  expect(mcpNames(world)).toContain("mcp__s__pid");
  expect((await world.run(["mcp", "list"])).code).toBe(1);
  expect(pidsIn(world)).toHaveLength(1);
});

test.each([
  [["--no-mcp"], {}, false],
  [["-ne"], {}, false],
  [["-ne", "-e", "builtin:mcp"], {}, true],
  [[], { extensions: ["-builtin:mcp"] }, false],
  [["-a"], { extensions: ["-builtin:mcp"] }, true],
])("with %j and %j, MCP is on: %s", async (args, settings, isOn) => {
  const world = await mcpWorld(
    { s: direct() },
    { settings, files: args[0] === "-a" ? { ".pi/settings.json": { extensions: ["+builtin:mcp"] } } : {} },
  );
  expect(await world.run([...args, "-p", "go"])).toMatchObject({ code: 0, stderr: "" });
  expect([pidsIn(world).length > 0, mcpNames(world).length > 0]).toEqual([isOn, isOn]);
});

test("an extension's server connects, survives its reload, and goes when unregistered", async () => {
  const extension = `export default (pi) => {
    pi.registerMcpServer("ext", ${JSON.stringify(direct())});
    pi.registerCommand("drop", { handler: () => pi.unregisterMcpServer("ext") });
    pi.registerCommand("bad", { handler: () => pi.registerMcpServer("x", { url: "ftp://127.0.0.1" }) });
  }`;
  const world = await createWorld({ files: { "~/.pi/agent/extensions/e.ts": extension } });
  expect((await world.run(["--no-mcp", "-p", "go"])).stderr).toContain('Nothing connects the MCP server "ext"');
  const rpc = startRpc(world);
  for (const message of ["go", "/reload", "/bad", "go"]) await rpc.prompt(message);
  expect(mcpNames(world)).toContain("mcp__ext__pid");
  expect(pidsIn(world).map(isAlive)).toEqual([true]);
  expect(JSON.stringify(rpc.records)).toContain("must be an http or https address");
  await rpc.prompt("/drop");
  await until(() => !pidsIn(world).some(isAlive));
  await rpc.prompt("go");
  expect(mcpNames(world)).toEqual([]);
});

test("an extension that registers /mcp displaces the built-in support", async () => {
  const world = await mcpWorld(
    { s: direct() },
    { files: { "e.ts": `export default (pi) => pi.registerCommand("mcp", { handler() {} })` } },
  );
  expect((await world.run(["-e", "e.ts", "-p", "go"])).stderr).toMatch(
    /e\.ts registers \/mcp, so the built-in MCP support is off/,
  );
  expect(pidsIn(world)).toEqual([]);
});

test("switching built-ins off at the start sends extensions no early events", async () => {
  const extension = `export default (pi) => pi.on("resources_discover", ({ reason }) => console.error(reason))`;
  const world = await createWorld({ files: { "e.ts": extension } });
  expect((await world.run(["-ne", "-e", "e.ts", "-p", "go"])).stderr).toBe("startup\n");
  expect((await world.run(["-e", "builtin:mpc", "-p", "go"])).stderr).toContain("There is no builtin:mpc");
});

test("a program's session connects servers only if it asks for MCP", async () => {
  const extension = `import * as sdk from "@earendil-works/pi-coding-agent";
    export default (pi) => pi.registerCommand("child", { async handler(args) {
      const extensionFactories = args ? [sdk.createMcpExtension()] : [];
      const resourceLoader = new sdk.DefaultResourceLoader({ cwd: process.cwd(), agentDir: sdk.getAgentDir(), extensionFactories });
      await resourceLoader.reload();
      const { session } = await sdk.createAgentSession({ resourceLoader, sessionManager: sdk.SessionManager.inMemory() });
      await session.bindExtensions({});
      await session.prompt("go");
      await session.dispose();
    } })`;
  const world = await mcpWorld({ s: direct() }, { files: { "e.ts": extension } });
  const rpc = startRpc(world, ["--no-mcp", "-e", "e.ts"]);
  await rpc.prompt("/child");
  expect([mcpNames(world), pidsIn(world)]).toEqual([[], []]);
  await rpc.prompt("/child with");
  expect(mcpNames(world)).toContain("mcp__s__pid");
  await until(() => !pidsIn(world).some(isAlive));
});

test("ejected copies work", async () => {
  const world = await mcpWorld(
    { s: own() },
    { replies: [script('return [await searchTools("zzz"), await tools.s.big({ size: 1 })]')] },
  );
  for (const name of ["mcp", "mcp-connection", "codemode", "quickjs"])
    expect(await world.run(["plugin", "eject", name])).toMatchObject({ code: 0 });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stderr: "" });
  expect(world.server.toolResults()[0]).toContain("startxend");
});

test("/mcp in the terminal shows a server, and saves a change to it", async () => {
  const world = await mcpWorld({ s: direct() });
  const terminal = await openTerminal(world);
  await terminal.submit("go");
  await terminal.waitFor("done");
  await terminal.submit("/mcp");
  await terminal.waitFor("s: connected, 7 tools, direct, user");
  terminal.press("enter");
  await terminal.waitFor("Change exposure");
  terminal.press("down", "down", "down", "enter");
  await terminal.waitFor("s: disabled");
  expect(JSON.parse(world.read("~/.pi/agent/mcp.json")).mcpServers.s.enabled).toBe(false);
  await until(() => !pidsIn(world).some(isAlive));
});

test("a script learns why a server failed, and a reload tries the server again", async () => {
  const world = await mcpWorld({ s: own({ cwd: "later" }) });
  const rpc = startRpc(world);
  await until(() => notices(rpc).includes("does not exist"));
  const attempt = async () => {
    world.server.replies.push(script("return tools.mcp__s__big({ size: 1 })"));
    await rpc.prompt("go");
    return world.server.toolResults().at(-1);
  };
  expect(await attempt()).toContain("later does not exist");
  expect(world.server.systemPrompt()).toContain("mcp__s: unavailable");
  world.write("later/file", "");
  await rpc.prompt("/reload");
  expect(await attempt()).toContain("startxend");
});
