import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { defaultSessionDir } from "pi-lib/session";
import { expect, test } from "vitest";
import { startRpc } from "../../support/rpc.ts";
import { assistant, sessionText, textsOf, user } from "../../support/sessions.ts";
import { createWorld, parseLines } from "../../support/world.ts";

const OLD = [user("old"), assistant("reply")];
const sent = (world) => textsOf(world.server.requests.at(-1).messages);
const headerOf = (world, file) => parseLines(world.read(file))[0];
const stored = (world, cwd, id) =>
  world.write(join(defaultSessionDir(cwd, world.agentDir), `x_${id}.jsonl`), sessionText(cwd, OLD, { id }));

test("a session is saved for its owner alone, and continues by -c, id or path", async () => {
  const world = await createWorld({ replies: ["1", "2", "3"] });
  await world.run(["-c", "-n", "My work", "-p", "a"]);
  const [file] = world.sessionFiles();
  const { id } = headerOf(world, file);
  expect(file).toMatch(new RegExp(`-project--/\\d{4}-\\d\\d-\\d\\dT[\\d-]+Z_${id}\\.jsonl$`));
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await world.run(["-c", "-p", "b"]);
  await world.run(["--session", id.slice(0, 8), "-p", "c"]);
  await world.run(["--session", file, "-p", "d"]);
  expect(sent(world)).toEqual(["a", "1", "b", "2", "c", "3", "d"]);
  expect(readdirSync(dirname(file))).toHaveLength(1);
  expect(JSON.parse((await world.run(["sessions", "list", "--json"])).stdout)).toMatchObject([
    { id, name: "My work", path: file },
  ]);
});

test("--no-session, the memory store and a run with no prompt leave nothing behind", async () => {
  const world = await createWorld();
  expect((await world.run(["--no-session", "-p", "a"])).code).toBe(0);
  expect((await world.run(["--storage", "memory", "-p", "a"])).code).toBe(0);
  expect((await world.run(["--mode", "rpc", "-n", "empty"], { input: "" })).code).toBe(0);
  expect(existsSync(join(world.agentDir, "sessions"))).toBe(false);
});

test("--session-id creates and then continues, --fork copies, and a new path starts a session there", async () => {
  const world = await createWorld({ replies: ["1", "2"] });
  await world.run(["--session-id", "job.1", "-p", "a"]);
  await world.run(["--session-id", "job.1", "-p", "b"]);
  const [file] = world.sessionFiles();
  const before = world.read(file);
  await world.run(["--fork", "job.1", "--session-id", "job.2", "-p", "c"]);
  expect(sent(world)).toEqual(["a", "1", "b", "2", "c"]);
  expect(world.read(file)).toBe(before);
  expect(headerOf(world, world.sessionFiles()[1])).toMatchObject({ id: "job.2", parentSession: file });
  await world.run(["--session", "new/one.jsonl", "-p", "d"]);
  expect(headerOf(world, "new/one.jsonl").cwd).toBe(world.cwd);
});

test("the session folder is the flag's, else the variable's, else the setting's", async () => {
  const world = await createWorld({ settings: { sessionDir: "~/set" } });
  const env = { PI_CODING_AGENT_SESSION_DIR: "variable" };
  await world.run(["-p", "a"]);
  await world.run(["-p", "a"], { env });
  await world.run(["--session-dir", "flag", "-p", "a"], { env });
  for (const dir of ["~/set", "variable", "flag"]) expect(readdirSync(world.path(dir))).toHaveLength(1);
  await world.run(["-c", "-p", "elsewhere"], { cwd: world.home });
  expect(sent(world)).toEqual(["elsewhere"]);
});

test("a session named by its path runs in its own folder", async () => {
  const world = await createWorld();
  const other = join(world.root, "other");
  mkdirSync(other);
  await world.run(["--session", stored(world, other, "abc"), "-p", "new"]);
  expect(sent(world)).toEqual(["old", "reply", "new"]);
  expect(world.server.systemPrompt()).toContain(other);
});

test("what cannot be opened is refused with the reason, and left alone", async () => {
  const files = { "notes.txt": "my notes\n", "newer.jsonl": "", "gone.jsonl": sessionText("/no/such/folder", OLD) };
  const world = await createWorld({ files });
  files["newer.jsonl"] = sessionText(world.cwd, OLD, { version: 4 });
  world.write("newer.jsonl", files["newer.jsonl"]);
  stored(world, world.cwd, "ab1");
  stored(world, world.cwd, "ab2");
  stored(world, world.home, "far");
  for (const [args, reason] of [
    [["--session", "notes.txt"], "not a session file"],
    [["--session", "newer.jsonl"], "newer format version 4"],
    [["--session", "gone.jsonl"], "no longer exists"],
    [["--session", "ab"], "2 sessions have an id"],
    [["--session", "far"], "--fork far"],
    [["--session", "zzz"], "No session found"],
    [["--fork", "missing.jsonl"], "no session at"],
    [["--fork", "ab1", "-c"], "cannot be combined"],
    [["--fork", "ab1", "--session-id", "ab2"], "already has"],
    [["--session-id", "../up"], "cannot be a session id"],
    [["--storage", "jsnol"], "jsonl"],
    [["-r"], "needs a terminal"],
  ]) {
    expect(await world.run([...args, "-p", "hi"])).toMatchObject({ code: 1, stderr: expect.stringContaining(reason) });
  }
  for (const [name, text] of Object.entries(files)) expect(world.read(name)).toBe(text);
  expect(world.server.requests).toEqual([]);
});

test("with dialogs, -r picks a session and another folder's is offered as a fork", async () => {
  const world = await createWorld();
  const here = stored(world, world.cwd, "here");
  stored(world, world.home, "far");
  const answer = async (args, reply) => {
    const rpc = startRpc(world, args);
    const request = await rpc.waitFor("extension_ui_request");
    rpc.write({ type: "extension_ui_response", id: request.id, ...reply(request) });
    return rpc;
  };
  const picked = await answer(["-r"], ({ options }) => ({ value: options[0] }));
  expect((await picked.call("get_state")).sessionFile).toBe(here);
  const forked = await answer(["--session", "far"], () => ({ confirmed: true }));
  expect(await forked.call("get_state")).toMatchObject({
    messageCount: 2,
    sessionFile: expect.stringContaining(dirname(here)),
  });
  const cancelled = await answer(["-r"], () => ({ cancelled: true }));
  expect(await cancelled.running.result).toMatchObject({ code: 0, stderr: "" });
});

test("a second process goes on in a fork, and the first keeps its file", async () => {
  const world = await createWorld({ replies: ["1", "2"] });
  const first = startRpc(world, ["--session-id", "busy"]);
  await first.prompt("a");
  const [file] = world.sessionFiles();
  const second = await world.run(["-c", "-p", "b"]);
  expect(second).toMatchObject({ code: 0, stderr: expect.stringMatching(/in use by process.*fork/) });
  expect(sent(world)).toEqual(["a", "1", "b"]);
  expect(await world.run(["--session-id", "busy", "-p", "x"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("in use"),
  });
  await first.prompt("c");
  expect(textsOf(parseLines(world.read(file)).flatMap(({ message }) => message ?? []))).toEqual([
    "a",
    "1",
    "c",
    "done",
  ]);
});

test("a write that runs out of room is reported, and the session continues once there is some", async () => {
  const world = await createWorld({ replies: ["1", "x".repeat(400_000)] });
  await world.run(["-p", "a"]);
  const wrap = ["sh", "-c", 'trap "" XFSZ; ulimit -f 200; exec "$@"', "sh"];
  const failed = await world.run(["-c", "-p", "b"], { wrap });
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining("could not be saved") });
  expect((await world.run(["-c", "-p", "c"])).stderr).toBe("");
  expect(sent(world)).toEqual(["a", "1", "b", "c"]);
});

test("search finds text in any folder's sessions, and prints it as plain text", async () => {
  const world = await createWorld();
  stored(world, world.cwd, "plain");
  const text = sessionText(world.home, [user('the "Größe" (x)\u001b]0;title\u0007')], { id: "wanted" });
  world.write(join(defaultSessionDir(world.home, world.agentDir), "x.jsonl"), text.replace("ö", "\\u00f6"));
  const { stdout } = await world.run(["sessions", "search", '"gRÖße" (x']);
  expect(stdout).toMatch(/^wanted .*Größe.*\n$/);
  expect(stdout).not.toContain("\u001b");
  expect(await world.run(["sessions", "search", "parentId"])).toMatchObject({ code: 1, stdout: "" });
});

test("PI_STATE_DIR keeps sessions and the copies for undo apart from the configuration", async () => {
  const replies = [{ calls: [{ name: "write", args: { path: "f", content: "new" } }] }];
  const world = await createWorld({ replies, files: { f: "old" } });
  const env = { PI_STATE_DIR: "~/.local/state/pi" };
  await world.run(["-p", "go"], { env });
  expect(await world.run(["-c", "-p", "/undo"], { env })).toMatchObject({ code: 0 });
  expect(world.read("f")).toBe("old");
  expect(readdirSync(world.agentDir).sort()).toEqual(["models.json", "settings.json"]);
  expect(readdirSync(world.path("~/.local/state/pi")).sort()).toEqual(["sessions", "undo"]);
});

test("folders whose paths are too long for a file's name each keep their own sessions", async () => {
  const world = await createWorld();
  const [one, two] = ["one", "two"].map((name) => world.path(join(name, "資料".repeat(40), "x".repeat(100))));
  for (const cwd of [one, two]) {
    mkdirSync(cwd, { recursive: true });
    expect(await world.run(["-c", "-p", cwd], { cwd })).toMatchObject({ code: 0, stderr: "" });
  }
  await world.run(["-c", "-p", "again"], { cwd: one });
  expect(sent(world)).toEqual([one, "done", "again"]);
});
