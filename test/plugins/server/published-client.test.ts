import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { installPiClient } from "../../bench/install.ts";
import { call } from "../../support/model-server.ts";
import { heldReply, linesOf, serve } from "../../support/session-server.ts";
import { createWorld, until } from "../../support/world.ts";

test.skipIf(Number.parseInt(process.versions.node, 10) < 24)("Pi's own client drives all nine commands", async () => {
  const dir = installPiClient();
  const { exports } = JSON.parse(readFileSync(join(dir, "package.json"), "utf8"));
  const load = (name) => import(pathToFileURL(join(dir, exports[name].import)).href);
  const [{ PiClient }, { createUnixTransportFactory }] = await Promise.all([".", "./unix"].map(load));
  const [steered, aborted] = [heldReply(), heldReply()];
  const world = await createWorld({
    model: { reasoning: true },
    replies: [
      { status: 500 },
      { text: "Let me see.", calls: [{ name: "bash", args: { command: "echo hi" } }] },
      call("read", { path: "missing" }),
      steered.reply,
      "turned",
      aborted.reply,
      { status: 400 },
    ],
  });
  // With a built-in provider's key, so that its catalogue is checked too.
  const server = await serve(world, [], { env: { OPENROUTER_API_KEY: "made-up" } });
  const connect = async () => {
    const client = await PiClient.connect({ transportFactory: createUnixTransportFactory({ path: server.socket }) });
    onTestFinished(() => client.dispose());
    return client;
  };
  const [client, other] = [await connect(), await connect()];
  expect(client.snapshot.models.length).toBeGreaterThan(100);
  const session = await client.createSession({ cwd: world.cwd, name: "Theirs", thinkingLevel: "low" });
  const watcher = await other.attachSession(session.id);
  const kinds = new Set();
  watcher.onEvent((event) => kinds.add(event.progress?.type ?? event.snapshot.phase));
  expect((await session.setThinking("high")).thinkingLevel).toBe("high");
  expect((await session.setModel({ provider: "mock", id: "m" })).model).toEqual({ provider: "mock", id: "m" });
  await expect(watcher.prompt("mine")).rejects.toMatchObject({ code: "session_locked" });

  const run = session.prompt("go");
  await steered.say("thinking of it");
  expect((await session.steer("turn")).queuedSteer).toMatchObject([{ content: [{ text: "turn" }] }]);
  await steered.end();
  expect(linesOf(await run)).toEqual(expect.arrayContaining(["tool: hi\n", "user: turn", "assistant: turned"]));
  const cut = session.prompt("again");
  await aborted.say("half");
  expect((await session.abort()).phase).toBe("idle");
  expect((await cut).transcript.at(-1).status).toBe("aborted");
  await session.detach();
  expect((await watcher.prompt("fail")).transcript.at(-1).status).toBe("error");
  expect(await client.listSessions()).toMatchObject([{ id: session.id, sessionName: "Theirs", cwd: world.cwd }]);
  await until(() => other.snapshot.sessions.length === 1);
  expect([...kinds]).toEqual(
    expect.arrayContaining([
      "item_started",
      "assistant_delta",
      "item_updated",
      "item_finished",
      "turn",
      "retry",
      "idle",
    ]),
  );
  // What one of our own clients adds must still be within Pi's protocol.
  const ours = await (await server.connect()).acquire(session.id);
  await ours.attend(() => {});
  expect(await ours.bash("echo typed; exit 2")).toMatchObject({ output: "typed\n", exitCode: 2 });
  await ours.prompt("/session");
  expect(linesOf(await watcher.setThinking("low")).at(-1)).toBe("tool: typed\n");
  expect([client.connected, other.connected]).toEqual([true, true]);
});
