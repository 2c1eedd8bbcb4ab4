import { expect, test } from "vitest";
import { createConsumer } from "../../support/consumer.ts";
import { call } from "../../support/model-server.ts";
import { createWorld, parseLines } from "../../support/world.ts";

test("importing and using the library adds no handler to the process, and lets it end without dispose", async () => {
  const { json } = await createConsumer();
  const found = await json(`
    const state = () => JSON.stringify([process.eventNames().map((name) => [String(name), process.listenerCount(name)]), Object.hasOwn(process.stdout, "write")]);
    const before = state();
    for (const name of ["/ai", "/agent", "/tui", "/kernel", "/plugin"]) await import("pi-microkernel" + name);
    const { createAgentSession, SessionManager } = await import("pi-microkernel");
    const imported = state();
    const { session } = await createAgentSession({ sessionManager: SessionManager.inMemory() });
    await session.prompt("hi");
    console.log(JSON.stringify([before, imported, state()]));`);
  expect(new Set(found).size).toBe(1);
});

test("sessions side by side share no messages, folder, settings or extension state", async () => {
  const counter = `let count = 0; export default (pi) => pi.on("input", ({ text }, ctx) => ({ action: "transform", text: [text, ++count, ctx.mode].join() }));`;
  const files = { "~/.pi/agent/extensions/count.ts": counter, "a/AGENTS.md": "Rule of a", "b/AGENTS.md": "Rule of b" };
  const { json, server, read } = await createConsumer({ files });
  const before = read("~/.pi/agent/settings.json");
  const found = await json(`
    import { createAgentSession, SessionManager, SettingsManager } from "pi-microkernel";
    const open = async (cwd) => (await createAgentSession({ sessionManager: SessionManager.inMemory(cwd), settingsManager: SettingsManager.inMemory() })).session;
    const [a, b] = await Promise.all([open("a"), open("b")]);
    a.setSteeringMode("all");
    await Promise.all([a.prompt("A"), b.prompt("B")]);
    await a.dispose();
    await b.prompt("B");
    console.log(JSON.stringify([a, b].map((each) => each.messages.flatMap(({ role, content }) => (role === "user" ? content[0].text : []))).concat(b.steeringMode)));`);
  expect(found).toEqual([["A,1,print"], ["B,1,print", "B,2,print"], "one-at-a-time"]);
  expect(server.requests.map(({ messages }) => messages[0].content.match(/Rule of ./g).join()).sort()).toEqual([
    "Rule of a",
    "Rule of b",
    "Rule of b",
  ]);
  expect(read("~/.pi/agent/settings.json")).toBe(before);
});

test("a project's extensions and settings wait for trust, and a loader's guard survives a reload", async () => {
  const files = {
    ".pi/settings.json": { shellPath: "/own/shell" },
    ".pi/extensions/guard.ts": `export default (pi) => pi.on("tool_call", () => ({ block: true, reason: "Guarded" }));`,
  };
  const { json, server } = await createConsumer({ files, replies: [call("read", { path: "x" })] });
  const found = await json(`
    import { createAgentSession, DefaultResourceLoader, SessionManager, SettingsManager } from "pi-microkernel";
    const found = [];
    for (const projectTrusted of [undefined, true]) {
      const settingsManager = SettingsManager.create(".", undefined, { projectTrusted });
      const resourceLoader = new DefaultResourceLoader({ settingsManager });
      await resourceLoader.reload();
      found.push([settingsManager.getShellPath(), resourceLoader.getExtensions().extensions.length]);
      if (!projectTrusted) continue;
      const { session } = await createAgentSession({ resourceLoader, sessionManager: SessionManager.inMemory() });
      await session.reload();
      await session.prompt("go");
    }
    console.log(JSON.stringify(found));`);
  expect(found).toEqual([
    [null, 0],
    ["/own/shell", 1],
  ]);
  expect(server.requests[1].messages.at(-1).content).toBe("Guarded");
});

test("a settings manager saves without losing comments, and a file that is broken stops a session", async () => {
  const { json, read, write } = await createConsumer({
    files: { "~/.pi/agent/settings.json": '\uFEFF{ // mine\r\n"theme": "light", }' },
  });
  const source = `
    import { createAgentSession, SettingsManager } from "pi-microkernel";
    const settings = SettingsManager.create();
    settings.setDefaultThinkingLevel("low");
    await settings.flush();
    const failure = await createAgentSession().then(() => "", (error) => error.message);
    console.log(JSON.stringify([settings.getTheme(), settings.getRetrySettings().enabled, settings.drainErrors().length, failure]));`;
  expect(await json(source)).toEqual(["light", true, 0, ""]);
  expect(read("~/.pi/agent/settings.json")).toMatch(/mine.*"defaultThinkingLevel": "low"/s);
  write("~/.pi/agent/settings.json", "{ broken");
  expect((await json(source)).slice(2)).toEqual([2, expect.stringContaining("settings.json")]);
  expect(read("~/.pi/agent/settings.json")).toBe("{ broken");
});

test("an agent's callbacks shape the run, at most maxConcurrency calls run at once, and abort ends it", async () => {
  const calls = ["a", "b", "blocked", "c", "d"].map((text) => ({ name: "echo", args: { text } }));
  const { json, server } = await createConsumer({
    replies: [
      { calls },
      "first",
      "forced",
      (_, response) =>
        void response
          .writeHead(200, { "content-type": "text/event-stream" })
          .write('data: {"choices":[{"delta":{"content":"…"}}]}\n\n'),
    ],
  });
  const found = await json(`
    import { Agent } from "pi-microkernel/agent";
    import { getModels } from "pi-microkernel/ai";
    let running = 0, most = 0, turns = 0;
    const echo = { name: "echo", description: "Echoes", parameters: { type: "object" }, async execute(_, { text }) {
      most = Math.max(most, ++running);
      await new Promise(setImmediate);
      running--;
      return { content: [{ type: "text", text }] };
    } };
    const agent = new Agent({
      initialState: { systemPrompt: "Prompt", model: { ...getModels("groq")[0], baseUrl: "${server.url}/v1" }, tools: [echo], messages: [{ role: "note", text: "noted" }, { role: "secret" }] },
      getApiKey: () => "made-up",
      maxConcurrency: 2,
      transformContext: (messages) => messages.filter(({ role }) => role !== "secret" && role !== "system"),
      convertToLlm: (messages) => messages.map((each) => (each.role === "note" ? { role: "user", content: each.text } : each)),
      beforeToolCall: ({ args }) => (args.text === "blocked" ? { block: true, reason: "No" } : undefined),
      afterToolCall: ({ result }) => ({ content: [{ type: "text", text: result.content[0].text + "!" }] }),
      finishTurn: () => (++turns === 2 ? { action: "continue" } : undefined),
    });
    await agent.prompt("go");
    agent.subscribe(({ type }) => type === "message_update" && agent.abort());
    const aborted = agent.prompt("more");
    const busy = await agent.prompt("too soon").catch((error) => error.message);
    await aborted;
    console.log(JSON.stringify([most, turns, agent.state.messages.at(-1).stopReason, agent.state.isStreaming, busy]));`);
  expect(found).toEqual([2, 4, "aborted", false, expect.stringContaining("already processing")]);
  const { messages } = server.requests[1];
  expect([...messages.slice(0, 2), ...messages.slice(-5)].map(({ content }) => content[0].text ?? content)).toEqual([
    "Prompt",
    "noted",
    "a!",
    "b!",
    "No",
    "c!",
    "d!",
  ]);
});

test("a child session has its parent's providers and key, and nothing of it is printed or stored with the parent's", async () => {
  const world = await createWorld({
    hasModel: false,
    replies: [call("delegate"), "from the child", "from the parent"],
  });
  world.write(
    "child.ts",
    `import { createAgentSession, DefaultResourceLoader, SessionManager } from "@earendil-works/pi-coding-agent";
    export default (pi) => {
      pi.registerProvider("own", { api: "openai-completions", baseUrl: "${world.server.url}/v1", models: [{ id: "m" }] });
      pi.registerTool({ name: "delegate", description: "Delegates", parameters: { type: "object" }, async execute(_, __, ___, ____, ctx) {
        let mode;
        const resourceLoader = new DefaultResourceLoader({ extensionFactories: [(pi) => pi.on("agent_start", (_, ctx) => { mode = ctx.mode; })] });
        await resourceLoader.reload();
        const { session } = await createAgentSession({ model: ctx.model, resourceLoader, sessionManager: SessionManager.inMemory() });
        await session.prompt("a secret task");
        await session.dispose();
        return { content: [{ type: "text", text: mode + " " + session.getLastAssistantText().length }] };
      } });
    };`,
  );
  const { stdout, stderr } = await world.run([
    "-e",
    "child.ts",
    "--model",
    "own/m",
    "--api-key",
    "made-up-flag",
    "--mode",
    "json",
    "go",
  ]);
  expect(stderr).toBe("");
  expect(world.server.requests.map(({ headers }) => headers.authorization)).toEqual(
    Array(3).fill("Bearer made-up-flag"),
  );
  expect(world.server.requests[2].messages.at(-1).content).toBe("print 14");
  expect(parseLines(stdout).filter(({ type }) => type === "session" || type === "agent_start")).toHaveLength(2);
  expect(stdout + world.read(world.sessionFiles()[0])).not.toMatch(/secret task|from the child/);
});

test("a runtime makes each replacement with the program's function, whoever asks, and returns to an unsaved session", async () => {
  const { json } = await createConsumer();
  const found = await json(`
    import { createAgentSessionFromServices, createAgentSessionRuntime, createAgentSessionServices, getAgentDir, SessionManager } from "pi-microkernel";
    const seen = [];
    const extension = (pi) => {
      for (const hook of ["session_start", "session_shutdown"]) pi.on(hook, ({ reason }) => void seen.push(hook.slice(8) + " " + reason));
      pi.registerCommand("fresh", { handler: (_, ctx) => ctx.newSession({ withSession: (next) => next.sendUserMessage("hi") }) });
    };
    const create = async (target) => {
      const services = await createAgentSessionServices({ cwd: target.cwd, resourceLoaderOptions: { extensionFactories: [extension] } });
      return { ...(await createAgentSessionFromServices({ ...target, services })), services, diagnostics: [] };
    };
    const runtime = await createAgentSessionRuntime(create, { cwd: ".", agentDir: getAgentDir(), sessionManager: SessionManager.create(".") });
    const { sessionFile, sessionId } = runtime.session;
    runtime.setRebindSession(() => seen.push("rebind"));
    await runtime.session.prompt("/fresh");
    const [{ entryId }] = runtime.session.getUserMessagesForForking();
    seen.push((await runtime.fork(entryId)).selectedText);
    await runtime.switchSession(sessionFile);
    seen.push(runtime.session.sessionId === sessionId, (await SessionManager.list(".")).map(({ firstMessage }) => firstMessage));
    await runtime.dispose();
    console.log(JSON.stringify(seen));`);
  const replaced = (reason) => [`shutdown ${reason}`, `start ${reason}`, "rebind"];
  expect(found).toEqual([
    "start startup",
    ...replaced("new"),
    ...replaced("fork"),
    "hi",
    ...replaced("resume"),
    true,
    ["hi"],
    "shutdown quit",
  ]);
});

test("a faux provider drives a bare loop and a whole session, and a store's expired login is renewed once", async () => {
  const { json } = await createConsumer({ hasModel: false });
  const found = await json(`
    import { createAgentSession, ModelRuntime, SessionManager } from "pi-microkernel";
    import { agentLoop } from "pi-microkernel/agent";
    import { contentText, createModels, fauxAssistantMessage, fauxProvider, fauxToolCall, InMemoryCredentialStore } from "pi-microkernel/ai";
    const faux = fauxProvider();
    let renewals = 0;
    const oauth = { name: "Faux", refresh: async (old) => ({ ...old, access: "new-" + ++renewals, expires: Date.now() + 1e7 }), toAuth: async ({ access }) => ({ apiKey: access }) };
    const provider = { ...faux.provider, auth: { oauth } };
    const sayKey = (_, { apiKey }) => fauxAssistantMessage(apiKey);
    const credentials = new InMemoryCredentialStore();
    const expire = () => credentials.modify("faux", async () => ({ type: "oauth", access: "old", refresh: "r", expires: 0 }));
    await expire();
    faux.setResponses([fauxAssistantMessage(fauxToolCall("none", {})), sayKey, sayKey]);
    const models = createModels({ providers: [provider], credentials });
    const added = await agentLoop([{ role: "user", content: "go" }], { messages: [] }, { model: faux.getModel() }, undefined, models.streamSimple).result();

    await expire();
    const modelRuntime = await ModelRuntime.create({ credentials, modelsPath: null });
    modelRuntime.registerNativeProvider(provider);
    const { session } = await createAgentSession({ modelRuntime, sessionManager: SessionManager.inMemory() });
    await session.prompt("go");
    console.log(JSON.stringify([added.map(({ role }) => role), contentText(added[3].content), session.getLastAssistantText(), (await credentials.read("faux")).access]));`);
  expect(found).toEqual([["user", "assistant", "toolResult", "assistant"], "new-1", "new-2", "new-2"]);
});

test("the RPC client drives the binary, and says why a command or the start failed", async () => {
  const { json } = await createConsumer({ replies: ["a\u2028b"] });
  const found = await json(`
    import { RpcClient } from "pi-microkernel";
    const client = new RpcClient({ args: ["--no-session"] });
    await client.start();
    const events = await client.promptAndWait("hi");
    await client.waitForIdle();
    const found = [events.at(-1).type, await client.getLastAssistantText(), await client.fork("none").catch(String)];
    await client.stop();
    console.log(JSON.stringify([...found, await new RpcClient({ model: "nowhere" }).start().catch(String)]));`);
  expect(found).toEqual([
    "agent_settled",
    "a\u2028b",
    expect.stringContaining("not found"),
    expect.stringContaining("nowhere"),
  ]);
});

test("a session manager saves early on request, reopens, forks and lists, and refuses to drop a change silently", async () => {
  const { json } = await createConsumer();
  const found = await json(`
    import { SessionManager } from "pi-microkernel";
    const first = SessionManager.create(".", "kept");
    first.appendCustomEntry("note", { n: 1 });
    first._rewriteFile();
    const again = SessionManager.open(first.getSessionFile());
    again.appendMessage({ role: "user", content: "hi", timestamp: 0 });
    again._rewriteFile();
    const fork = SessionManager.forkFrom(again.getSessionFile(), "elsewhere");
    const found = [fork.getEntries().length, fork.getHeader().parentSession === first.getSessionFile(), (await SessionManager.listAll()).length];
    found.push(SessionManager.continueRecent(".", "kept").getSessionId() === first.getSessionId());
    again.getEntries()[0].data.n = 2;
    try { again._rewriteFile(); } catch (error) { found.push(error.message); }
    console.log(JSON.stringify(found));`);
  expect(found).toEqual([2, true, 1, true, expect.stringContaining("changed in memory")]);
});

test("a loader's order is that of the handlers, its skills and templates expand, and bindings give a UI", async () => {
  const files = {
    "~/.pi/agent/extensions/user.ts": `export default (pi) => pi.on("input", ({ text }) => ({ action: "transform", text: text + " user" }));`,
  };
  const { json, server } = await createConsumer({ files });
  const found = await json(`
    import { createAgentSession, DefaultResourceLoader, SessionManager } from "pi-microkernel";
    const seen = [];
    const resourceLoader = new DefaultResourceLoader({
      extensionFactories: [(pi) => {
        pi.on("input", ({ text }) => ({ action: "transform", text: text + " inline" }));
        pi.on("session_start", async (_, ctx) => void seen.push(ctx.mode, ctx.hasUI, await ctx.ui.select("Which?", ["a", "b"])));
        pi.on("agent_end", () => { throw new Error("Oops"); });
      }],
      extensionsOverride: (found) => ({ ...found, extensions: found.extensions.toReversed() }),
      promptsOverride: () => ({ prompts: [{ name: "say", content: "Say $@" }] }),
      skillsOverride: () => ({ skills: [{ name: "brought", description: "By the program", filePath: "/none" }] }),
    });
    await resourceLoader.reload();
    const bindings = { mode: "rpc", uiContext: { select: async (_, options) => options[1] }, onError: ({ event }) => seen.push(event) };
    const { session } = await createAgentSession({ resourceLoader, bindings, sessionManager: SessionManager.inMemory() });
    await session.prompt("/say hi");
    console.log(JSON.stringify(seen));`);
  expect(found).toEqual(["rpc", true, "b", "agent_end"]);
  expect(JSON.stringify(server.requests[0].messages)).toMatch(/By the program.*"Say hi inline user"/);
});

test("a package manager installs, lists, resolves and removes a package, and a loader finds what is in it", async () => {
  const files = { "kit/extensions/a.ts": "export default () => {};", "kit/prompts/hello.md": "Hello" };
  const { json, path } = await createConsumer({ files });
  const found = await json(`
    import { DefaultPackageManager, DefaultResourceLoader } from "pi-microkernel";
    const [packages, loader] = [new DefaultPackageManager(), new DefaultResourceLoader()];
    await packages.installAndPersist("./kit");
    await loader.reload();
    const found = [packages.listConfiguredPackages()[0].installedPath, (await packages.resolve()).extensions, loader.getExtensions().extensions[0].path, loader.getPrompts().prompts[0].name];
    await packages.removeAndPersist("./kit");
    console.log(JSON.stringify([...found, packages.listConfiguredPackages()]));`);
  const file = path("kit/extensions/a.ts");
  expect(found).toMatchObject([
    path("kit"),
    [{ path: file, enabled: true, metadata: { origin: "package" } }],
    file,
    "hello",
    [],
  ]);
});
