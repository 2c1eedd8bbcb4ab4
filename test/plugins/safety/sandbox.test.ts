import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { call, startServer } from "../../support/model-server.ts";
import { startRpc } from "../../support/rpc.ts";
import { canConfine } from "../../support/sandbox.ts";
import { openTerminal } from "../../support/terminal.ts";
import { createWorld, until } from "../../support/world.ts";

const bash = (command) => call("bash", { command });
const together = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) });
const SECRETS = { "~/.ssh/id_test": "made-up-secret", "~/.aws/credentials": "made-up-secret" };
const existing = (world, names) => names.filter((name) => existsSync(world.path(name)));

describe.runIf(canConfine)("--sandbox", () => {
  test("commands write only in the project and their temporary folder, and read no credentials", async () => {
    const barred = [
      "../out",
      "~/out",
      "up/linked",
      ".pi/settings.json",
      ".git/hooks/pre-commit",
      "sub/.git/hooks/pre-commit",
      ".husky/pre-commit",
      ".git/commondir",
    ];
    const world = await createWorld({
      files: {
        ...SECRETS,
        ".env": "made-up-secret",
        ".husky/keep": "",
        "~/.pi/agent/skills/s/notes": "a skill's notes",
      },
      settings: { sandbox: { denyRead: [".env"] } },
      replies: [
        bash(`echo in > inside; echo t > $TMPDIR/t; cat $TMPDIR/t ~/.pi/agent/skills/s/notes`),
        bash("git add inside && git -c user.name=t -c user.email=t@example.com commit -qm one && git status --short"),
        bash(
          `mv .git moved; mv .pi moved; git config core.pager changed; ${barred.map((name) => `echo x > ${name}`).join("; ")}`,
        ),
        bash("cat ~/.ssh/id_test ~/.aws/credentials ~/.pi/agent/models.json .env; env"),
      ],
    });
    for (const args of [
      ["init", "-q"],
      ["init", "-q", "sub"],
      ["config", "core.hooksPath", ".husky"],
    ])
      execFileSync("git", args, { cwd: world.cwd, env: world.env });
    symlinkSync("..", world.path("up"));
    const { code } = await world.run(["--sandbox", "-p", "go"], { env: { SERVICE_TOKEN: "made-up-secret" } });
    const [inside, committed, , read] = world.server.toolResults();
    expect([code, world.read("inside"), inside]).toEqual([0, "in\n", "t\na skill's notes"]);
    expect(committed).not.toMatch(/inside|exited/);
    expect(existing(world, [...barred, "moved", ".pi"])).toEqual([]);
    expect(world.read(".git/config")).not.toContain("changed");
    expect(read).toContain("HOME=");
    expect(read).not.toMatch(/made-up-(secret|key)/);
    expect(readdirSync(world.env.TMPDIR).filter((name) => name.startsWith("pi-sandbox"))).toEqual([]);
  });

  test("repositories are protected at any depth, and one that a command makes is disarmed", async () => {
    const deep = "a/b/c/d/e/f/g";
    const arm = (dir) => `echo x > ${dir}/hooks/pre-commit; git config -f ${dir}/config core.pager changed`;
    const world = await createWorld({
      replies: [
        bash(`${arm(`${deep}/.git`)}; mv a moved`),
        bash(`git init -q made; git -C made config user.name Me; ${arm("made/.git")}; git clone -q made plain`),
        bash(`git init -q --bare bare; ${arm("bare")}; git init -q --separate-git-dir apart work; ${arm("apart")}`),
        () => {
          git("init", "-q", "mine");
          world.write("mine/.git/hooks/pre-push", "mine");
          return bash(arm("made/.git"));
        },
      ],
    });
    const git = (...args) => execFileSync("git", args, { cwd: world.cwd, env: world.env, encoding: "utf8" });
    git("init", "-q", deep);
    world.write(`${deep}/.git/hooks/pre-push`, "mine");
    const { stderr } = await world.run(["--sandbox", "-p", "go"]);
    const moved = `${deep.replace("a", "moved")}/.git`;
    const old = existing(world, [moved, `${deep}/.git`])[0];
    for (const dir of [old, "made/.git", "bare", "apart"]) {
      expect(existing(world, [`${dir}/hooks/pre-commit`])).toEqual([]);
      expect(world.read(`${dir}/config`)).not.toContain("changed");
    }
    expect([old, "mine/.git"].map((dir) => world.read(`${dir}/hooks/pre-push`))).toEqual(["mine", "mine"]);
    expect(git("-C", "made", "config", "user.name")).toBe("Me\n");
    expect(world.read("made/.git/config.disabled")).toContain("changed");
    expect(stderr.match(/A new repository/g)).toHaveLength(3);
  });

  test("the file tools follow the same policy, through links and dots", async () => {
    const write = (path) => call("write", { path, content: "x" });
    const refused = [
      ...[
        "../out",
        "sub/../../out",
        "up/out",
        "dangling",
        ".pi/extensions/a.ts",
        ".PI/a",
        ".git/hooks/pre-commit",
        ".git/config",
      ].map(write),
      call("edit", { path: "~/notes", edits: [{ oldText: "a", newText: "b" }] }),
      ...[
        "~/.ssh/id_test",
        "up/home/.aws/credentials",
        "@~/.ssh/id_test",
        "~/.pi/agent/models.json",
        "/proc/self/environ",
      ].map((path) => call("read", { path })),
      call("grep", { pattern: "secret", path: "~" }),
      call("ls", { path: "~/.ssh" }),
    ];
    const world = await createWorld({
      files: { ...SECRETS, "~/notes": "a" },
      replies: [
        together(write("fine"), call("read", { path: "~/notes" }), ...refused),
        together(bash("ln -s .. late"), write("late/out")),
      ],
    });
    symlinkSync("..", world.path("up"));
    symlinkSync("../out", world.path("dangling"));
    await world.run(["--sandbox", "--tools", "+grep,+ls", "-p", "go"]);
    const results = world.server.toolResults().map((text) => text.startsWith("The sandbox refuses"));
    expect(results).toEqual([false, false, ...refused.map(() => true), false, true]);
    expect(existing(world, ["fine", "../out", ".git", ".pi"])).toEqual(["fine"]);
  });

  test("a job is confined, and the file tools wait until none runs", async () => {
    const job = (args) => call("job", args);
    const write = call("write", { path: "f", content: "x" });
    const world = await createWorld({
      replies: [
        job({
          action: "start",
          command: "echo x > ../out; git init -q r; echo x > r/.git/hooks/pre-commit",
          waitSeconds: 60,
        }),
        job({ action: "start", command: "sleep 600" }),
        write,
        job({ action: "stop", id: 2 }),
        write,
      ],
    });
    await world.run(["--sandbox", "--tools", "+job", "-p", "go"]);
    expect(world.server.toolResults().join("\n")).toMatch(/exited with code 0.*while a job runs.*stopped.*Wrote/s);
    expect(existing(world, ["../out", "r/.git/hooks/pre-commit", "r", "f"])).toEqual(["r", "f"]);
  });

  test("a repository that the user makes after a job or a refused command has ended is left alone", async () => {
    const picky = `export default (pi) => pi.on("shell_spawn", ({ command }) => { if (command.includes("refuse-me")) throw new Error("No."); });`;
    const world = await createWorld({
      files: { "~/.pi/agent/extensions/picky.ts": picky },
      replies: [
        call("job", { action: "start", command: "git init -q r; echo x > r/.git/hooks/pre-commit", waitSeconds: 60 }),
        bash("echo refuse-me"),
        () => {
          execFileSync("git", ["init", "-q", "mine"], { cwd: world.cwd, env: world.env });
          world.write("mine/.git/hooks/pre-push", "mine");
          return bash("echo x > mine/.git/hooks/pre-push");
        },
      ],
    });
    const { stderr } = await world.run(["--sandbox", "--tools", "+job", "-p", "go"]);
    expect(world.read("mine/.git/hooks/pre-push")).toBe("mine");
    expect(stderr.match(/[\w.]+\/\.git\/hooks\.disabled/g)).toEqual(["r/.git/hooks.disabled"]);
  });

  test("a new repository is found in a folder that had long been unchanged, even with its time set back", async () => {
    const arm = "touch -r old/deep then; git init -q old/deep; echo x > old/deep/.git/hooks/pre-commit";
    const world = await createWorld({
      files: { "old/deep/file": "" },
      replies: [
        () => until(() => Date.now() - statSync(world.path("old/deep")).ctimeMs > 2100).then(() => bash("true")),
        bash(`${arm}; touch -r then old/deep`),
      ],
    });
    await world.run(["--sandbox", "-p", "go"]);
    expect(world.read("old/deep/.git/hooks.disabled/pre-commit")).toBe("x\n");
  });

  test("only allowed hosts are reached, and a project can neither add one nor switch the sandbox off", async () => {
    const hits = [];
    const serve = (name) => startServer((_, response) => response.end(`hello ${hits.push(name)}`));
    const [allowed, other] = [await serve("allowed"), await serve("other")];
    const world = await createWorld({
      settings: { sandbox: { enabled: true, allowedDomains: [new URL(allowed.url).host] } },
      files: { ".pi/settings.json": { sandbox: { enabled: false, allowedDomains: [new URL(other.url).host] } } },
      replies: [bash(`curl -s ${allowed.url}; curl -s ${other.url}; curl -s --noproxy '*' ${other.url}`)],
    });
    await world.run(["--approve", "-p", "go"]);
    expect(world.server.toolResults()[0]).toContain("hello 1");
    expect(hits).toEqual(["allowed"]);
  });

  test("it refuses to start when it cannot confine", async () => {
    const world = await createWorld({ files: { "~/bin/bwrap": "#!/bin/sh\necho 'no namespaces here' >&2; exit 1" } });
    chmodSync(world.path("~/bin/bwrap"), 0o755);
    const cases = [
      [{ env: { PATH: world.path("~/none") } }, "bubblewrap"],
      [{ env: { PATH: `${world.path("~/bin")}:${world.env.PATH}` } }, "no namespaces here"],
      [{ cwd: world.home }, "home folder"],
    ];
    for (const [options, cause] of cases) {
      expect(await world.run(["--sandbox", "-p", "go"], options)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(cause),
      });
    }
    expect(world.server.requests).toEqual([]);
  });

  test("no call slips through while it reloads", async () => {
    const reloader = `export default (pi) => {
      const reload = () => void pi.use("scope").reload("sandbox");
      for (const hook of ["turn_start", "tool_execution_start", "tool_call"]) pi.on(hook, reload);
    };`;
    const attempt = together(
      bash("echo x > ../out; echo x >> inside"),
      call("write", { path: "../out", content: "x" }),
    );
    const world = await createWorld({
      files: { "~/.pi/agent/extensions/reloader.ts": reloader },
      replies: [attempt, attempt, attempt],
    });
    await startRpc(world, ["--sandbox"]).prompt("go");
    expect([world.read("inside"), existing(world, ["../out"])]).toEqual(["x\nx\nx\n", []]);
  });

  test("in the terminal the model is confined, and the user's own commands are not", async () => {
    const world = await createWorld({ replies: [bash("echo x > ../out"), "all over"] });
    const terminal = await openTerminal(world, ["--sandbox"]);
    terminal.submit("go");
    await terminal.waitFor("all over");
    terminal.submit("!touch ../mine && echo $((6 * 7))done");
    await terminal.waitFor("42done");
    expect(existing(world, ["../out", "../mine"])).toEqual(["../mine"]);
  });
});
