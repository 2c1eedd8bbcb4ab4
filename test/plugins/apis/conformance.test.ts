import { afterEach, describe, expect, test, vi } from "vitest";
import { connect, resultOf, tool, user } from "../../support/wire.ts";
import { APIS, contentTypeOf, eventsOf, KEY } from "../../support/wire-streams.ts";

const FULL = { thinking: "Hmm…", deltas: ["Grüße ", "😀"], call: { name: "read", json: '{"path":"a.txt"}' } };
const tick = () => new Promise(setImmediate);
const refuse = (status, body, headers) => (response) => response.writeHead(status, headers).end(body);

afterEach(() => vi.unstubAllEnvs());

describe.each(APIS)("%s", (api) => {
  const open = (response) => response.writeHead(200, { "content-type": contentTypeOf(api) });
  /** The events up to and with the one that holds the call's arguments. */
  const untilArguments = () => {
    const events = eventsOf(api, FULL);
    return Buffer.concat(events.slice(0, events.findIndex((event) => event.includes("a.txt")) + 1));
  };

  test("streams thinking, text and a call to a slow listener, however the bytes are split", async () => {
    const { ask } = await connect(api);
    const types = [];
    async function answer(response) {
      const bytes = Buffer.concat(eventsOf(api, FULL));
      open(response);
      for (let at = 0; at < bytes.length; at += 3) await tick(response.write(bytes.subarray(at, at + 3)));
      response.end();
    }
    const reply = await ask({ answer, onEvent: ({ type }) => tick().then(() => types.push(type)) });
    expect(reply).toMatchObject({
      api,
      stopReason: "toolUse",
      content: [{ thinking: "Hmm…" }, { text: "Grüße 😀" }, { name: "read", arguments: { path: "a.txt" } }],
      usage: { input: 60, cacheRead: 40, output: 7, totalTokens: 107 },
    });
    expect(reply.usage.cost.total).toBeCloseTo(134e-6, 10);
    expect(types.join(" ")).toBe(
      "start thinking_start thinking_delta thinking_end text_start text_delta text_delta text_end toolcall_start toolcall_delta toolcall_end",
    );
  });

  test("sends its own thinking back, and images only to a model that sees them", async () => {
    const { ask, sent } = await connect(api);
    const reply = await ask({ answer: FULL });
    const image = { type: "image", mimeType: "image/png", data: "UElDVFVSRQ==" };
    const messages = [user([image]), reply, resultOf(reply.content[2], [image])];
    const own = await sent({ messages, tools: [tool("read")] });
    expect(own.text).toContain(/completions|mistral/.test(api) ? "Hmm…" : "U0lHTkVE");
    expect(own.text.split(image.data)).toHaveLength(3);
    const other = await sent({ messages, model: { id: "other", input: ["text"] } });
    expect(other.text).not.toMatch(/Hmm|U0lHTkVE|UElDVFVSRQ/);
  });

  test("a stream that is cut, dropped, silent or empty is a failure to retry", async () => {
    const { ask, url } = await connect(api);
    const replies = [
      await ask({ answer: (response) => open(response).end(untilArguments()) }),
      await ask({ answer: (response) => open(response).write(untilArguments(), () => response.destroy()) }),
      await ask({ answer: (response) => open(response).write(untilArguments()), timeoutMs: 30 }),
      await ask({ answer: () => {}, timeoutMs: 30 }),
      await ask({ answer: (response) => response.destroy() }),
      await ask({ answer: "" }),
    ];
    for (const reply of replies) {
      expect(reply).toMatchObject({ stopReason: "error", errorKind: "transient" });
      expect(reply.errorMessage).toContain(`Provider "mock" (${url}/`);
    }
  });

  test.skipIf(/google|bedrock/.test(api))(
    "a reply ends with its last event, even if the connection stays open",
    async () => {
      const { ask } = await connect(api);
      const reply = await ask({ answer: (response) => open(response).write(Buffer.concat(eventsOf(api, FULL))) });
      expect(reply).toMatchObject({ stopReason: "toolUse", usage: { output: 7 } });
    },
  );

  test("an abort keeps what had arrived and closes the connection", async () => {
    const { ask } = await connect(api);
    const controller = new AbortController();
    let closed: unknown;
    function answer(response) {
      closed = new Promise((resolve) => response.on("close", resolve));
      open(response).write(untilArguments());
    }
    const onEvent = ({ type }) => type === "text_delta" && controller.abort();
    const reply = await ask({ answer, signal: controller.signal, onEvent });
    expect(reply).toMatchObject({ stopReason: "aborted", content: [{ thinking: "Hmm…" }, { text: "Grüße " }] });
    await closed;
  });

  test("a refusal is classed, and explained without the key or a page's markup", async () => {
    const { ask, requests } = await connect(api);
    const json = (message) => JSON.stringify({ error: { message } });
    const page = "<!DOCTYPE html><html><title>Portal</title><body>Sign in</body></html>";
    const html = { "content-type": "text/html" };
    const cases = [
      [refuse(401, json(`Bad key ${KEY}`)), "fatal", /401: Bad key \[hidden\].*pi auth login mock/],
      [refuse(404, page, html), "fatal", /404: a web page titled "Portal".*"baseUrl"/],
      [refuse(200, page, html), "fatal", /200, but with no event stream/],
      [refuse(407, ""), "fatal", /407.*proxy's user name/],
      [refuse(400, json("prompt is too long")), "overflow", /400: prompt is too long/],
      [refuse(429, json("Too many tokens"), { "retry-after": "7" }), "transient", /429/, 7000],
      [refuse(429, json("insufficient_quota")), "fatal", /balance/],
      [refuse(529, "", { "retry-after-ms": "250", "retry-after": "9" }), "transient", /529/, 250],
      [refuse(500, "\x1b[2Jbroken", { "x-should-retry": "false" }), "fatal", /500/],
    ];
    for (const [answer, kind, text, retryAfterMs] of cases) {
      const reply = await ask({ answer });
      expect([reply.errorKind, reply.retryAfterMs, reply.errorMessage]).toEqual([
        kind,
        retryAfterMs,
        expect.stringMatching(text),
      ]);
      expect(reply.errorMessage).not.toMatch(/made-up|<|\x1b/);
    }
    expect(requests).toHaveLength(cases.length);
  });

  test.skipIf(api.startsWith("google"))("arguments that are not JSON are never guessed at", async () => {
    const { ask } = await connect(api);
    const { content } = await ask({
      answer: { deltas: ["x"], call: { name: "write", json: '{"path":"a","content":"cut' } },
    });
    expect(content[1]).toMatchObject({ argumentsError: expect.any(String) });
    expect(content[1].arguments).toEqual({});
  });

  test("the variables that the SDKs read never reach a provider", async () => {
    for (const name of ["API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "AUTH_TOKEN"]) {
      for (const sdk of ["OPENAI", "ANTHROPIC"]) vi.stubEnv(`${sdk}_${name}`, "leaked");
    }
    for (const sdk of ["OPENAI", "ANTHROPIC"]) vi.stubEnv(`${sdk}_CUSTOM_HEADERS`, "x-private: leaked");
    const { sent } = await connect(api, { headers: { "X-Model": "1", "X-Gone": "1" } });
    const { headers } = await sent({ headers: { "x-gone": null } });
    expect(Object.values(headers).filter((value) => value.includes(KEY))).toHaveLength(1);
    expect([headers["x-model"], headers["x-gone"]]).toEqual(["1", undefined]);
    expect(JSON.stringify(headers)).not.toContain("leaked");
    if (/vertex|codex|bedrock/.test(api)) return;
    expect(JSON.stringify((await sent({ apiKey: undefined })).headers)).not.toMatch(/leaked|authorization|api-key/);
  });

  test("listeners see the payload, the response and each raw event, and may replace the payload", async () => {
    const { sent } = await connect(api);
    const [onResponse, onProviderStreamEvent] = [vi.fn(), vi.fn()];
    const { body } = await sent({ onPayload: (payload) => ({ wrapped: payload }), onResponse, onProviderStreamEvent });
    expect(body.wrapped).toEqual((await sent()).body);
    expect(onResponse).toHaveBeenCalledWith({
      status: 200,
      headers: expect.objectContaining({ "content-type": contentTypeOf(api) }),
    });
    expect(onProviderStreamEvent.mock.calls.length).toBeGreaterThan(1);
  });
});
