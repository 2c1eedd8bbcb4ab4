import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { realTargetOf } from "pi-lib/files";
import { isInside, resolveUserPath } from "pi-lib/paths";
import { type Access, accessOf, checkFileTools } from "pi-lib/tool-access";
import { type CallVerdict, messageOf } from "pi-microkernel/kernel";
import { type HookEvent, matchesWildcard, type Pi } from "pi-microkernel/plugin";
import { Jail } from "./jail.ts";
import { watchForRepositories } from "./new-repositories.ts";
import { objectionTo, readPolicy } from "./policy.ts";
import { createSurveyor, type Survey } from "./survey.ts";

export type Guard = (call: HookEvent<"tool_call">) => Promise<CallVerdict | undefined>;

interface Kept {
  jail?: Jail;
  /** Empty folders that were made so that they could be made read-only. */
  standIns: string[];
}

const SECRET_NAME = /TOKEN|SECRET|PASSW|CREDENTIAL|(^|_)(API)?KEY(_|$)|(^|_)AUTH(_|$)/i;
/** On Linux the way to the proxy opens a moment after the command has started. */
const AWAIT_PROXY = `for _ in {1..200}; do (: </dev/tcp/127.0.0.1/3128) 2>/dev/null && break; sleep 0.01; done; `;

/** Resolves once a trial command has been confined. From then on, so is every call. */
export async function confine(pi: Pi): Promise<Guard> {
  const settings = pi.use("settings");
  const { cwd } = pi.use("session");
  const project = realTargetOf(cwd);
  const survey = createSurveyor(project);
  const kept = pi.keep<Kept>(
    "jail",
    () => ({ standIns: [] }),
    async ({ jail, standIns }) => {
      await jail?.close();
      for (const dir of standIns) if (existsSync(dir) && readdirSync(dir).length === 0) rmdirSync(dir);
    },
  );

  async function wrap(jail: Jail, command: string, look: () => Promise<Survey>): Promise<string> {
    for (const name of [".pi", ".git", ".git/hooks"]) {
      const dir = join(project, name);
      if (existsSync(dir) || (name === ".git/hooks" && !existsSync(join(project, ".git/HEAD")))) continue;
      mkdirSync(dir);
      kept.standIns.push(dir);
    }
    const { controls } = await look();
    const domains = settings.get("sandbox.allowedDomains");
    const prelude = [
      domains.length > 0 && process.platform === "linux" && AWAIT_PROXY,
      // Clients are told to reach local addresses directly, which in here leads nowhere.
      domains.some((domain) => /^(localhost|[\d.]+|\[.*\])(:\d+)?$/.test(domain)) && "unset NO_PROXY no_proxy; ",
    ];
    const chosen = settings.get("shellPath");
    const shell = chosen?.includes("/") ? resolveUserPath(cwd, chosen) : chosen;
    return jail.wrap(
      prelude.filter(Boolean).join("") + command,
      readPolicy(pi, project, jail.temporary, controls),
      domains,
      shell,
    );
  }

  async function start(): Promise<Jail> {
    if (isInside(project, realTargetOf(homedir())))
      throw new Error("this folder holds your whole home folder. Start in a project");
    const jail = new Jail(pi.use("host"), project);
    try {
      const barred = join(jail.scratch, "trial");
      const trial = await wrap(jail, `(: > "$TMPDIR/../trial") 2>/dev/null; test -w "$TMPDIR"`, survey);
      await promisify(execFile)("/bin/sh", ["-c", trial], { cwd, env: pi.use("host").env }).catch((cause) => {
        throw new Error(cause.stderr?.trim() || "a trial command failed", { cause });
      });
      if (existsSync(barred)) throw new Error("a trial command could write outside it");
      return jail;
    } catch (error) {
      await jail.close();
      throw error;
    }
  }

  kept.jail ??= await start().catch((cause) => {
    throw new Error(`The sandbox cannot start: ${messageOf(cause).replace(/\.$/, "")}.`, { cause });
  });
  const { jail } = kept;

  async function check(access: Access): Promise<void> {
    const controls = access.kind === "write" ? (await survey()).controls : [];
    const objection = objectionTo(access, readPolicy(pi, project, jail.temporary, controls));
    if (objection) throw new Error(`The sandbox refuses this: ${objection}.`);
  }
  checkFileTools(pi, cwd, (access) => {
    // A file tool acts from outside the sandbox, and a job could move a link just after the check.
    if (pi.use("scope").get("jobs")?.hasRunning())
      throw new Error("The sandbox refuses file tools while a job runs. Use bash, or wait for the job or stop it.");
    return check(access);
  });
  const guard: Guard = async ({ toolName, input }) => {
    const owner = pi.use("tools").ownerOf(toolName)?.name;
    try {
      if (toolName === "bash" && owner !== "tool-bash")
        throw new Error(`The sandbox cannot confine the bash of "${owner}".`);
      const access = accessOf(cwd, toolName, input);
      if (access) await check(access);
      return undefined;
    } catch (error) {
      return { block: true, reason: messageOf(error) };
    }
  };
  const beforeCommand = watchForRepositories(pi, project, survey);
  pi.on("shell_spawn", async ({ command, env, origin, dialect, ended }) => {
    if (origin === "user") return undefined;
    if (dialect !== "bash") throw new Error(`The sandbox cannot confine ${dialect}. Use bash.`);
    const allowed = settings.get("shellAllowedVariables");
    // The shell that starts the sandbox is still outside it, and would run the file that BASH_ENV names.
    const isShown = (name: string): boolean =>
      name !== "BASH_ENV" && (!SECRET_NAME.test(name) || allowed.some((pattern) => matchesWildcard(pattern, name)));
    return {
      command: await wrap(jail, command, () => beforeCommand(ended)),
      env: Object.fromEntries(Object.entries(env).filter(([name]) => isShown(name))),
    };
  });

  // Git would take its hooks and configuration from wherever this file points. No mount can stand in for it.
  const redirect = join(project, ".git/commondir");
  const hadRedirect = existsSync(redirect);
  const removeRedirect = (): void => {
    if (hadRedirect || !existsSync(redirect)) return;
    rmSync(redirect, { recursive: true });
    pi.use("scope").warn(`A command made ${redirect}, which changes where git finds its hooks. It has been removed.`);
  };
  pi.on("tool_execution_end", removeRedirect);
  pi.defer(removeRedirect);
  pi.contributePrompt(({ promptGuidelines }) => {
    const hosts = settings.get("sandbox.allowedDomains").join(", ") || "none";
    promptGuidelines.push(
      `You are in a sandbox. You can write only in the project, except .pi and git's hooks and config, and in $TMPDIR. Credentials are hidden. Reachable hosts: ${hosts}. When it stops you, tell the user rather than look for a way round.`,
    );
  });
  return guard;
}
