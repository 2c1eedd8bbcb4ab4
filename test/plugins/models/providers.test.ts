import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { LLMock } from "@copilotkit/aimock";
import { expect, onTestFinished, test } from "vitest";
import { startModelServer, startServer } from "../../support/model-server.ts";
import { inspect, json, MODELS_JSON } from "../../support/models.ts";
import { startRpc } from "../../support/rpc.ts";
import { contentTypeOf, eventsOf, KEY } from "../../support/wire-streams.ts";
import { createWorld, ROOT } from "../../support/world.ts";

const PROVIDERS = readdirSync(join(ROOT, "plugins/providers"), { withFileTypes: true })
  .filter((entry) => entry.isDirectory() && !["scripted", "typesafe"].includes(entry.name))
  .map(({ name }) => ({
    id: name,
    ...JSON.parse(readFileSync(join(ROOT, "plugins/providers", name, "plugin.json"))).data,
  }));

const keyIn = (variable) => `made-up-${variable}-key`;
const variableOf = ({ keys, bearerKeys = [] }) => keys.find((name) => !bearerKeys.includes(name));
const KEYS = Object.fromEntries(PROVIDERS.flatMap((data) => variableOf(data) ?? []).map((name) => [name, keyIn(name)]));

/** Where aimock serves the protocol that a path belongs to. */
const ROUTES = [
  [/\/chat\/completions/, () => "/v1/chat/completions"],
  [/\/responses/, () => "/v1/responses"],
  [/\/v1\/messages/, () => "/v1/messages"],
  [/\/models\/[^/]+:stream.*/, ([rest]) => `/v1beta${rest}`],
  [/\/model\/.*/, ([rest]) => rest],
];

async function startGateway() {
  const mock = new LLMock({ port: 0, host: "127.0.0.1" });
  mock.on({ predicate: ({ messages }) => JSON.stringify(messages).includes("the secret word") }, { content: "Found." });
  mock.onMessage("What is in", { toolCalls: [{ name: "read", arguments: '{"path":"note.txt"}' }] });
  await mock.start();
  onTestFinished(() => mock.stop());
  const requests = [];
  const { url } = await startServer(async ({ url: path, method, headers }, response, body) => {
    if (method === "GET") return json(response, { data: [{ id: "served" }] });
    requests.push({ path, headers, body });
    const [pattern, route] = ROUTES.find(([each]) => each.test(path)) ?? [];
    if (!route) {
      const call = body.includes("the secret word") ? undefined : { name: "read", json: '{"path":"note.txt"}' };
      response.writeHead(200, { "content-type": contentTypeOf("pi-messages") });
      return response.end(Buffer.concat(eventsOf("pi-messages", { deltas: ["Found."], call })));
    }
    const options = { method, body, headers: { "content-type": "application/json" } };
    const answer = await fetch(mock.url + route(pattern.exec(path)), options);
    response.writeHead(answer.status, { "content-type": answer.headers.get("content-type") });
    response.end(Buffer.from(await answer.arrayBuffer()));
  });
  return { url, requests };
}

test("every provider lists models, and completes a tool loop over each of its APIs with its own key alone", async () => {
  const { url, requests } = await startGateway();
  const world = await createWorld({
    hasModel: false,
    files: {
      "note.txt": "the secret word",
      [MODELS_JSON]: { providers: Object.fromEntries(PROVIDERS.map(({ id }) => [id, { baseUrl: `${url}/${id}` }])) },
      "~/.pi/agent/auth.json": { "openai-codex": { type: "api_key", key: KEY } },
    },
  });
  const env = {
    ...KEYS,
    AWS_REGION: "us-east-1",
    AWS_EC2_METADATA_DISABLED: "true",
    OPENAI_CUSTOM_HEADERS: "x-leak: made-up-header-key",
    ANTHROPIC_CUSTOM_HEADERS: "x-leak: made-up-header-key",
    OPENAI_ORG_ID: "made-up-org-key",
  };
  const listed = await world.run(["--list-models"], { env });
  const names = new Set(
    listed.stdout
      .trim()
      .split("\n")
      .slice(1)
      .map((line) => line.split(" ")[0]),
  );
  expect([listed.stderr, [...names].sort()]).toEqual(["", PROVIDERS.map(({ id }) => id).sort()]);
  expect(names.size).toBeGreaterThanOrEqual(43);

  const rpc = startRpc(world, [], { env });
  const { models } = await rpc.call("get_available_models");
  const sent = {};
  for (const model of new Map(models.map((each) => [`${each.provider} ${each.api}`, each])).values()) {
    const { provider, api } = model;
    await rpc.call("new_session");
    await rpc.call("set_model", { provider, modelId: model.id });
    const records = await rpc.prompt("What is in note.txt?");
    const reply = records.findLast(({ type }) => type === "message_end").message;
    expect([provider, api, reply.errorMessage, reply.content.at(-1)?.text]).toEqual([
      provider,
      api,
      undefined,
      "Found.",
    ]);
    const own = requests.splice(0);
    expect(own.map(({ path }) => path.split("/")[1])).toEqual([provider, provider]);
    const variable = variableOf(PROVIDERS.find(({ id }) => id === provider));
    const keys = new Set(JSON.stringify(own).match(/made-up-\w+-key/g));
    expect([provider, api, ...keys]).toEqual([provider, api, ...(variable ? [keyIn(variable)] : [])]);
    sent[`${provider} ${api}`] = own.map(({ headers, body }) => ({ ...headers, body: JSON.parse(body) }));
  }
  await rpc.end();

  for (const api of ["openai-completions", "openai-responses", "anthropic-messages"]) {
    const [gateway] = sent[`cloudflare-ai-gateway ${api}`];
    expect([gateway["cf-aig-authorization"], gateway.authorization, gateway["x-api-key"]]).toEqual([
      `Bearer ${keyIn("CLOUDFLARE_API_KEY")}`,
      undefined,
      undefined,
    ]);
    const copilot = sent[`github-copilot ${api}`].map((each) => [each["x-initiator"], each.authorization]);
    expect(copilot).toEqual(["user", "agent"].map((who) => [who, `Bearer ${keyIn("COPILOT_GITHUB_TOKEN")}`]));
  }
  expect(sent["opencode google-generative-ai"][0]["x-opencode-session"]).toMatch(/^[\w-]{20,}$/);
  expect(sent["nvidia openai-completions"][0]["nvcf-poll-seconds"]).toBe("3600");
  expect(sent["zai openai-completions"][0].body).toMatchObject({ tool_stream: true, thinking: { type: "enabled" } });
  expect(sent["anthropic anthropic-messages"][0].body.thinking.type).toBe("adaptive");
  expect(sent["deepseek openai-completions"][1].body.messages.at(-2).reasoning_content).toBe("");
  for (const file of world.sessionFiles()) expect(readFileSync(file, "utf8")).not.toContain("made-up-");
}, 180_000);

test("each provider's default model is in its catalogue, at the provider's real address", async () => {
  const world = await createWorld({ hasModel: false });
  const env = { CLOUDFLARE_API_KEY: "made-up", CLOUDFLARE_ACCOUNT_ID: "acct", CLOUDFLARE_GATEWAY_ID: "gate" };
  const [defaults, urls, gateway, claude] = await inspect(
    world,
    `say(Object.fromEntries(models.providers().map((each) => [each.id, each.defaultModel()?.id])));
     say([["openrouter", "anthropic/claude-opus-4.8"], ["openrouter", "openai/gpt-5.5"], ["opencode", "gemini-3.1-pro"],
          ["fireworks", "accounts/fireworks/models/kimi-k2p7-code"]].map((name) => models.find(...name).baseUrl));
     say((await models.access(models.find("cloudflare-ai-gateway", "claude-opus-4-8"))).model.baseUrl);
     say(["claude-opus-4-20250514", "claude-sonnet-4-6", "claude-opus-4-8", "claude-opus-5-5"].map((id) => models.find("anthropic", id).compat ?? {}));`,
    { env },
  );
  for (const { id, defaultModels } of PROVIDERS) if (defaultModels) expect(defaultModels).toContain(defaults[id]);
  expect(urls).toEqual([
    "https://openrouter.ai/api",
    "https://openrouter.ai/api/v1",
    "https://opencode.ai/inference/google/v1beta",
    "https://api.fireworks.ai/inference",
  ]);
  expect(gateway).toBe("https://gateway.ai.cloudflare.com/v1/acct/gate/anthropic");
  expect(claude).toEqual([
    {},
    { forceAdaptiveThinking: true, supportsStrictTools: true },
    { forceAdaptiveThinking: true, supportsStrictTools: true, supportsTemperature: false },
    {
      forceAdaptiveThinking: true,
      supportsTemperature: false,
      supportsMidConvoEffort: true,
      supportsStrictTools: true,
    },
  ]);
});

test("a start reads only the chosen provider's catalogue, and listing starts no provider", async () => {
  const spy = `const fs = require("fs"), read = fs.readFileSync;
    fs.readFileSync = (path, ...rest) => { if (/catalog\\.json|packs.provider-/.test(path)) console.error("READ " + path); return read(path, ...rest); };`;
  const world = await createWorld({ hasModel: false, files: { "~/spy.cjs": spy } });
  world.write(MODELS_JSON, { providers: { groq: { baseUrl: world.server.url } } });
  const env = { GROQ_API_KEY: "made-up", OPENAI_API_KEY: "made-up", NODE_OPTIONS: `-r ${world.path("~/spy.cjs")}` };
  const read = async (args) => (await world.run(args, { env })).stderr.match(/(?<=^READ .*\/)[\w.-]+\/[\w.-]+$/gm);
  expect(await read(["--model", "groq/openai/gpt-oss-20b", "-p", "hi"])).toEqual(["groq/catalog.json"]);
  expect(await read(["--list-models"])).toEqual(["openai/catalog.json", "groq/catalog.json"]);
});

test("the manual's provider is only data, and can be changed and removed while pi runs", async () => {
  const manifest = /```json[^\n]*\n(\{\n {2}"name": "provider-acme".*?)```/s.exec(
    readFileSync(join(ROOT, "docs/providers.md"), "utf8"),
  )[1];
  const world = await createWorld({ hasModel: false });
  const path = world.write(
    "~/.pi/agent/extensions/acme/plugin.json",
    manifest.replace("https://api.acme.example", world.server.url),
  );
  const env = { ACME_API_KEY: "made-up-acme" };
  expect(await world.run(["-p", "hi"], { env })).toMatchObject({ code: 0, stdout: "done\n", stderr: "" });
  expect(world.server.requests[0].headers.authorization).toBe("Bearer made-up-acme");
  const seen = await inspect(
    world,
    `const path = ${JSON.stringify(path)};
     say(ctx.model.contextWindow);
     fs.writeFileSync(path, fs.readFileSync(path, "utf8").replace("200000", "1234"));
     await scope.reload("provider-acme", scope.describe(path.replace("/plugin.json", ""), "user", 0));
     say(ctx.model.contextWindow);
     await scope.setEnabled("provider-acme", false);
     await scope.setEnabled("provider-groq", false);
     say([models.provider("acme"), models.provider("groq"), models.provider("xai").id]);
     try { choice.assertReady(); } catch (error) { say(error.message); }`,
    { env },
  );
  expect(seen).toEqual([200_000, 1234, [null, null, "xai"], expect.stringContaining("not there any more")]);
});

test("models that Pi has fetched fill the gaps of a catalogue, at the provider's own address", async () => {
  const world = await createWorld({ hasModel: false });
  world.write(MODELS_JSON, { providers: { groq: { baseUrl: `${world.server.url}/v1`, apiKey: "made-up-key" } } });
  world.write("~/.pi/agent/settings.json", { defaultProvider: "groq", defaultModel: "newest" });
  expect((await world.run(["-p", "go"])).stderr).toMatch(/lacks groq\/newest.*cost is not counted/);

  const cost = { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 };
  const elsewhere = await startModelServer();
  const stored = { api: "anthropic-messages", baseUrl: elsewhere.url, headers: { "x-client": "other" }, cost };
  const models = [
    { ...stored, id: "newest", contextWindow: 5000 },
    { ...stored, id: "openai/gpt-oss-120b", contextWindow: 1 },
    { ...stored, id: "responsive", api: "openai-responses" },
    { ...stored, id: "painter", type: "image" },
    { ...stored, id: "broken", contextWindow: "wide" },
    null,
  ];
  world.write("~/.pi/agent/models-store.json", { groq: { models }, xai: null });
  expect(await world.run(["-p", "go"])).toMatchObject({ code: 0, stderr: "" });
  expect([world.server.requests[1].headers["x-client"], elsewhere.requests]).toEqual([undefined, []]);
  const [chosen, listed] = await inspect(world, 'say(choice.model); say(models.provider("groq").models());');
  expect(chosen).toMatchObject({ id: "newest", api: "openai-completions", contextWindow: 5000, cost });
  expect(listed.find(({ id }) => id === "responsive").api).toBe("openai-responses");
  expect(listed.filter(({ id, contextWindow }) => /painter|broken/.test(id) || contextWindow === 1)).toEqual([]);

  world.write("~/.pi/agent/models-store.json", { groq: { models: [{ id: "newest", contextWindow: 6000 }] } });
  expect(await inspect(world, "say(choice.model.contextWindow);")).toEqual([6000]);
});

test("pi update --models replaces catalogues, and a bad answer changes nothing", async () => {
  const entry = {
    name: "New",
    tool_call: true,
    reasoning: true,
    reasoning_options: [{ type: "effort", values: ["none", "high"] }],
    modalities: { input: ["text", "image"], output: ["text"] },
    limit: { context: 5000, output: 100 },
    cost: { input: 1, output: 2, tiers: [{ tier: { size: 1000 }, input: 3 }] },
  };
  const answers = [
    { groq: { models: { new: entry, old: { ...entry, status: "deprecated" }, mute: { ...entry, tool_call: false } } } },
    {},
  ];
  const { url } = await startServer((_, response) => json(response, answers.shift()));
  const world = await createWorld({ hasModel: false });
  const env = { PI_OFFLINE: "", PI_MODELS_URL: url };
  expect(await world.run(["update", "--models"], { env })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("1 models"),
  });
  expect(await world.run(["update", "--models"], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Nothing was changed"),
  });
  expect((await world.run(["update", "--models"], { env: { PI_MODELS_URL: url } })).stderr).toContain("offline");
  const [groq, xaiCount] = await inspect(
    world,
    'say(models.provider("groq").models()); say(models.provider("xai").models().length);',
  );
  expect(groq).toMatchObject([
    {
      id: "new",
      contextWindow: 5000,
      thinkingLevelMap: { off: "none", low: null, high: "high" },
      cost: { tiers: [{ inputTokensAbove: 1000, input: 3, output: 2 }] },
    },
  ]);
  expect(xaiCount).toBeGreaterThan(0);
});

test("Azure's Foundry models go to the resource under their deployment's name", async () => {
  const world = await createWorld({ hasModel: false });
  const env = {
    AZURE_OPENAI_API_KEY: "made-up",
    AZURE_OPENAI_BASE_URL: world.server.url,
    AZURE_OPENAI_DEPLOYMENT_NAME_MAP: "a=b, deepseek-v3.2=mine",
  };
  expect(await world.run(["--model", "azure/deepseek-v3.2", "-p", "hi"], { env })).toMatchObject({
    code: 0,
    stderr: "",
  });
  expect(world.server.requests[0].model).toBe("mine");
});

test.each(["deepseek-v3.2", "gpt-6.2-sol"])(
  "Azure's %s keeps its own address, whatever the variables say",
  async (id) => {
    const world = await createWorld({ hasModel: false });
    const own = await startModelServer([{ status: 400 }]);
    world.write("~/.pi/agent/models.json", { providers: { azure: { baseUrl: own.url } } });
    const env = { AZURE_OPENAI_API_KEY: "made-up", AZURE_OPENAI_BASE_URL: world.server.url };
    await world.run(["--model", `azure/${id}`, "-p", "hi"], { env });
    expect([own.requests.length, world.server.requests.length]).toEqual([1, 0]);
  },
);

test("offline, a provider that ships with models is not asked for its list", async () => {
  const asked = [];
  const server = await startServer((request, response) => {
    asked.push(request.url);
    json(response, { models: [{ id: "listed" }] });
  });
  const files = { [MODELS_JSON]: { providers: { radius: { baseUrl: `${server.url}/v1` } } } };
  const world = await createWorld({ hasModel: false, files });
  const list = (...flags) =>
    world.run([...flags, "--list-models"], { env: { RADIUS_API_KEY: "made-up", PI_OFFLINE: "" } });
  expect((await list("--offline")).stdout).toContain("radius");
  expect(asked).toEqual([]);
  expect((await list()).stdout).toContain("listed");
  expect(asked).toEqual(["/v1/config"]);
});
