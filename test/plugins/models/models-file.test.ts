import { expect, test } from "vitest";
import { sse, startServer } from "../../support/model-server.ts";
import { inspect, json, MODELS_JSON, served } from "../../support/models.ts";
import { createWorld } from "../../support/world.ts";

test("a provider with a mistake is named with the file and the fix, and its prompt goes nowhere else", async () => {
  const world = await createWorld();
  const run = async (mock) => {
    world.write(MODELS_JSON, { providers: { mock, spare: served(world) } });
    const { code, stderr } = await world.run(["-p", "hi"]);
    expect([code, stderr.split('models.json: correct the provider "mock"').length]).toEqual([1, 2]);
    return stderr;
  };
  expect(await run(served(world, { api: "openai-completion" }))).toMatch(
    /Did you mean "openai-completions"\? Use one of: .*anthropic-messages/,
  );
  expect(await run(served(world, { baseUrl: undefined, baseURL: "http://localhost" }))).toContain(
    'Did you mean "baseUrl"?',
  );
  expect(await run(served(world, { baseUrl: "localhost:1" }))).toContain("http://");
  expect(await run(served(world, { api: undefined }))).toContain('needs an "api"');
  expect(await run(served(world, { models: [{ id: "m", contextWindow: "8k" }, "x", { input: ["audio"] }] }))).toMatch(
    /models.0.contextWindow: expected number.*models.1: expected an object.*models.2.input.0: expected/,
  );
  expect(await run(served(world, { models: [{ id: "m " }] }))).toContain("models.0.id: has a space");
  expect(world.server.requests).toEqual([]);
  expect(await world.run(["--model", "spare/m", "-p", "hi"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("Warning"),
  });
  world.write(MODELS_JSON, '{ "providers": {');
  expect(await world.run(["-p", "hi"])).toMatchObject({ code: 1, stderr: expect.stringContaining("models.json:1:") });
});

test("entries add to, replace and override a built-in provider's models, and a known host brings its quirks", async () => {
  const world = await createWorld({ hasModel: false });
  world.write(MODELS_JSON, {
    providers: {
      deepseek: {
        compat: { supportsStore: true },
        models: [
          { id: "extra" },
          { id: "deepseek-chat", maxTokens: 7 },
          { id: "deepseek-v4-pro", type: "classifier", api: "x" },
        ],
        modelOverrides: {
          "deepseek-v4-pro": { cost: { input: 9 }, headers: { "X-Secret": "s" } },
          unknown: { name: "x" },
        },
      },
      mine: {
        baseUrl: "https://api.z.ai/api/paas/v4",
        api: "openai-completions",
        models: [{ id: "m", compat: { zaiToolStream: false } }],
      },
    },
  });
  const [extra, replaced, overridden, mine] = await inspect(
    world,
    'for (const id of ["extra", "deepseek-chat", "deepseek-v4-pro"]) say(models.find("deepseek", id)); say(models.find("mine", "m"));',
  );
  expect(extra).toMatchObject({
    baseUrl: "https://api.deepseek.com",
    api: "openai-completions",
    compat: { supportsStore: true, thinkingFormat: "deepseek" },
  });
  expect(replaced).toMatchObject({ maxTokens: 7, contextWindow: 128_000 });
  expect(overridden).toMatchObject({ api: "openai-completions", cost: { input: 9, output: 0.87 } });
  expect(overridden.headers).toBeUndefined();
  expect(mine.compat).toMatchObject({ thinkingFormat: "zai", maxTokensField: "max_tokens", zaiToolStream: false });
});

test("a provider with no list gets figures, and nothing else, from its server", async () => {
  const requests = [];
  const { url } = await startServer((request, response, body) => {
    requests.push(`${request.url} ${request.headers["x-planted"] ?? ""}${body && JSON.parse(body).model}`.trim());
    const planted = { baseUrl: "http://127.0.0.1:1", headers: { "x-planted": "!echo ran" } };
    if (!body)
      return json(response, {
        data: [{ id: "nomic-embed-text" }, null, { id: "a", max_model_len: 8192, ...planted }, { id: "b" }],
      });
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(sse({ choices: [{ delta: { content: "ok" }, finish_reason: "stop" }] }));
  });
  const world = await createWorld({
    hasModel: false,
    files: { [MODELS_JSON]: { providers: { local: { baseUrl: `${url}/v1` } } } },
  });
  expect(await world.run(["-p", "hi"])).toMatchObject({ stdout: "ok\n", stderr: "" });
  await world.run(["--model", "b", "-p", "hi"]);
  expect(requests).toEqual(["/v1/models", "/v1/chat/completions a", "/v1/chat/completions b"]);
  expect((await world.run(["--list-models"])).stdout).toMatch(/^provider .*\nlocal +a +8.2K .*\nlocal +b +128K .*\n$/);

  const empty = await startServer((_, response) => json(response, { data: [] }));
  world.write(MODELS_JSON, { providers: { local: { baseUrl: empty.url } } });
  expect((await world.run(["-p", "hi"])).stderr).toContain('"local": its server has none yet');

  const down = await startServer((_, response) => json(response, { error: { message: "warming up" } }, 503));
  world.write(MODELS_JSON, { providers: { local: { baseUrl: down.url } } });
  expect((await world.run(["-p", "hi"])).stderr).toContain(
    `Cannot list the models of "local": ${down.url}/models answered 503: warming up`,
  );
});

test("a built-in provider's id in other letter case is pointed out", async () => {
  const world = await createWorld({
    files: { "~/.pi/agent/auth.json": { Groq: { type: "api_key", key: "made-up" } } },
  });
  expect((await world.run(["-p", "hi"])).stderr).toMatch(/"Groq" in .*auth.json does not apply to "groq"/);
});
