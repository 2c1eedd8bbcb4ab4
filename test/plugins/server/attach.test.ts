import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { call } from "../../support/model-server.ts";
import { heldReply, linesOf, rawConnection, serve } from "../../support/session-server.ts";
import { openTerminal } from "../../support/terminal.ts";
import { createWorld, PI_BIN, until } from "../../support/world.ts";

const count = (text, word) => text.split(word).length - 1;

test("two terminals share a session, and leaving does not stop its run", async () => {
  const [first, second] = [heldReply(), heldReply()];
  const replies = [call("bash", { command: "echo $((6 * 7))" }), first.reply, "Steered.", second.reply];
  const world = await createWorld({ replies });
  const server = await serve(world);
  const attach = () => openTerminal(world, ["attach", "--socket", server.socket], { rows: 50 });
  const left = await attach();
  left.submit("Work it out");
  await first.say("The answer ");
  await left.waitFor("The answer");

  const right = await attach();
  await right.waitFor(/Work it out.*42.*The answer.*Working/s);
  await first.say("is known.");
  right.submit("Now turn");
  await left.waitFor(/The answer is known.*Steering: Now turn/s);
  await first.end();
  for (const terminal of [left, right]) {
    const text = await terminal.waitFor((shown) => shown.includes("Steered.") && !shown.includes("Working"));
    for (const word of ["Work it out", "echo $", "The answer is known.", "Now turn"]) expect(count(text, word)).toBe(1);
  }

  right.submit("Go on alone");
  await second.say("Nobody ");
  await left.waitFor("Nobody");
  for (const terminal of [left, right]) terminal.press("ctrl+d");
  expect((await Promise.all([left.exited, right.exited])).map(({ exitCode }) => exitCode)).toEqual([0, 0]);
  await second.say("watched.");
  await second.end();
  const [, id] = /To come back: pi attach (\S+)/.exec(left.history());
  const back = await openTerminal(world, ["attach", id.slice(0, 20), "--socket", server.socket], { rows: 50 });
  await back.waitFor("Nobody watched.");
});

test("a terminal stops runs, queues follow-ups, chooses models and rides out a restart", async () => {
  const [stopped, followed] = [heldReply(), heldReply()];
  const world = await createWorld({
    replies: [stopped.reply, followed.reply, "Followed."],
    model: { reasoning: true },
  });
  const config = JSON.parse(world.read("~/.pi/agent/models.json"));
  config.providers.mock.models.push({ id: "plain" });
  world.write("~/.pi/agent/models.json", config);
  const server = await serve(world);
  const terminal = await openTerminal(world, ["attach", "--socket", server.socket], { rows: 50 });
  terminal.submit("/model pla");
  await terminal.waitFor(/· plain$/m);
  terminal.press("ctrl+p");
  await terminal.waitFor("m medium");
  terminal.submit("/thinking high");
  await terminal.waitFor("m high");
  await terminal.waitForNo("Model: ");
  terminal.submit("/name Shared");
  await terminal.waitFor("· Shared");
  await terminal.waitForNo("Working");
  terminal.submit("First");
  await stopped.say("Endless");
  await terminal.waitFor("Endless");
  terminal.press("escape");
  await terminal.waitForNo("Working");
  terminal.submit("Second");
  await followed.say("Busy");
  await terminal.waitFor("Busy");
  terminal.paste("Later");
  terminal.press("alt+enter");
  await terminal.waitFor("Follow-up: Later");
  await followed.end();
  await terminal.waitFor((text) => text.includes("Followed.") && !text.includes("Working"));

  server.child.kill("SIGKILL");
  await terminal.waitFor("out of reach");
  terminal.submit("Kept");
  await terminal.waitFor(/reconnecting.*─\n *Kept/s);
  const again = await serve(world);
  await terminal.waitFor("Connected again");
  terminal.press("enter");
  expect(count(await terminal.waitFor("done"), "Followed.")).toBe(1);
  const client = await again.connect();
  const lease = await client.acquire(client.snapshot.sessions[0].id);
  expect(linesOf(lease.snapshot)).toContain("user: Kept");
});

test("a terminal attaches through a command and a WebSocket, and says what is wrong when it cannot", async () => {
  const world = await createWorld({ replies: ["Piped.", "Socketed."] });
  const piped = await openTerminal(world, ["attach", "--command", `"${process.execPath}" "${PI_BIN}" serve --stdio`]);
  piped.submit("Hello");
  await piped.waitFor("Piped.");

  const server = await serve(world, ["--websocket", "0"]);
  const [url] = await until(() => /ws:\S+/.exec(server.stderr));
  const remote = await openTerminal(world, ["attach", "--new", "--websocket", url]);
  remote.submit("Hello");
  await remote.waitFor("Socketed.");
  await openTerminal(world, ["attach", "--socket", "nowhere"], { ready: "No server listens" });
  await openTerminal(world, ["attach", "nothing", "--socket", server.socket], { ready: "There is no session nothing" });
});

test("a ! command runs on the server, shows in every terminal, and Escape stops it", async () => {
  const world = await createWorld({ files: { "far/marker.txt": "" } });
  const server = await serve(world);
  const attach = () => openTerminal(world, ["attach", "--socket", server.socket, "--cwd", "far"], { rows: 50 });
  const [left, right] = [await attach(), await attach()];
  left.submit("!ls; exit 3");
  for (const terminal of [left, right])
    await terminal.waitFor((text) => count(text, "marker.txt") === 1 && text.includes("Exit code 3"));
  left.submit("!!echo $((6 * 7))x; sleep 600");
  await left.waitFor("42x");
  left.press("escape");
  await right.waitFor(/not sent to the model.*42x.*Stopped/s);
  right.submit("What did I run?");
  expect(count(await left.waitFor("done"), "42x")).toBe(1);
  const sent = JSON.stringify(world.server.requests[0].messages);
  expect([sent.includes("marker.txt"), sent.includes("42x")]).toEqual([true, false]);
  await (await attach()).waitFor(/marker.txt.*Exit code 3.*42x.*Stopped.*What did I run/s);
});

const ASKING = `export default (pi) => {
  pi.on("session_start", (_, { ui }) => ui.setStatus("mood", "All calm"));
  pi.registerCommand("say", { handler: () => pi.sendMessage({ customType: "a", content: "From a plugin", display: true }) });
  pi.registerCommand("ask", {
    async handler(_, { ui }) {
      const answers = [await ui.confirm("Sure?", "Very"), await ui.input("Secret?", "", { isSecret: true })];
      ui.notify(\`Got \${answers[0]} and \${answers[1].length}\`);
    },
  });
};`;

test("the server's plugins reach the terminals with their dialogs, notices and statuses", async () => {
  const world = await createWorld({ files: { "~/.pi/agent/extensions/asking.ts": ASKING } });
  const server = await serve(world);
  const terminal = await openTerminal(world, ["attach", "--socket", server.socket]);
  await terminal.waitFor("All calm");
  terminal.submit("/ask");
  await terminal.waitFor(/Sure\?.*Very/s);
  terminal.press("enter");
  await terminal.waitFor("Secret?");
  terminal.type("sesame\r");
  await terminal.waitFor("Got true and 6");
  expect(terminal.raw).not.toContain("sesame");
  await terminal.waitForNo("Working");
  terminal.submit("/session");
  await terminal.waitFor("Tokens");
  await terminal.waitForNo("Working");
  terminal.submit("/compact");
  await terminal.waitFor("Nothing to compact");
  await terminal.waitForNo("Working");
  terminal.submit("/say");
  await terminal.waitFor("From a plugin");
  terminal.submit("/tree");
  await terminal.waitFor("cannot do that");
  expect(world.server.requests).toEqual([]);
});

test("any terminal answers a permission request, and with none left the call is refused", async () => {
  const touch = (name) => call("bash", { command: `touch ${name}` });
  const world = await createWorld({
    replies: [touch("allowed"), touch("abandoned"), touch("unwatched"), "Finished."],
    settings: { permissions: { ask: ["bash"] } },
  });
  const server = await serve(world);
  const attach = (options) => openTerminal(world, ["attach", "--socket", server.socket], options);
  const first = await attach();
  // It knows only Pi's protocol, so it must be sent nothing else.
  const watcher = await rawConnection(server.socket);
  const [{ id: sessionId }] = (await watcher.request({ command: "list" })).result.sessions;
  await watcher.request({ command: "attach", sessionId });
  first.submit("Go");
  await first.waitFor(/Allow this.*touch allowed/s);
  const [second, third] = [await attach({ ready: "Allow this" }), await attach({ ready: "Allow this" })];
  await third.kill("SIGTERM");
  second.press("down", "enter");
  await first.waitFor(/Allow this.*touch abandoned/s);
  await Promise.all([first.kill(), second.kill()]);

  await until(() => world.server.requests.length === 4);
  const [, abandoned, unwatched] = world.server.toolResults();
  expect(abandoned).toContain("did not allow");
  expect(unwatched).toContain("nobody is here");
  expect(readdirSync(world.cwd)).toEqual(["allowed"]);
  expect(watcher.messages.filter(({ event }) => event?.type === "session_ui")).toEqual([]);
});

test("a distribution without user-bash refuses a client's commands", async () => {
  const world = await createWorld({ files: { "d.json": { name: "d", extends: "server", remove: ["user-bash"] } } });
  const server = await serve(world, ["--distro", "d.json"]);
  const lease = await (await server.connect()).create({ cwd: world.cwd });
  await expect(lease.bash("touch made")).rejects.toMatchObject({ code: "invalid_request" });
  expect(readdirSync(world.cwd)).toEqual(["d.json"]);
});

test("an installed package adds a transport", async () => {
  const flags = { pipe: { type: "string", description: "A socket of our own" } };
  const world = await createWorld({
    replies: ["Carried."],
    files: {
      "pipe/plugin.json": {
        name: "transport-pipe",
        scope: "host",
        start: "on-demand",
        provides: ["transport:pipe"],
        data: { serve: flags, attach: flags },
      },
      "pipe/index.ts": `import { connect, createServer } from "node:net";
        export default (pi) => pi.provide("transport:pipe", {
          connect: async ({ pipe }) => connect(pipe),
          async listen({ pipe }, accept) {
            const server = createServer(accept).listen(pipe);
            return { address: pipe, close: () => server.close() };
          },
        });`,
    },
  });
  expect(await world.run(["install", "./pipe"])).toMatchObject({ code: 0 });
  const server = await serve(world, ["--pipe", "own.sock"]);
  await until(() => server.stderr.includes("Listening on own.sock"));
  const terminal = await openTerminal(world, ["attach", "--pipe", "own.sock"]);
  terminal.submit("Hello");
  await terminal.waitFor("Carried.");
});
