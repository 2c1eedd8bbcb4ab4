import { lstatSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isInside } from "pi-lib/paths";
import { messageOf } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import { list } from "./folders.ts";
import { readIfFile, type Survey } from "./survey.ts";

/** What `git init`, `clone` and `commit` need. None of it names a program. */
const HARMLESS = new RegExp(
  `^(${[
    "core\\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|worktree|autocrlf|sparsecheckout\\w*)",
    "remote\\.(url|fetch|mirror|tagopt|promisor|partialclonefilter)",
    "branch\\.(remote|merge)",
    "submodule\\.(url|active)",
    "user\\.(name|email)",
    "(commit|tag)\\.gpgsign",
    "(extensions|init|index|pull|push)\\.\\w+",
  ].join("|")})$`,
  "i",
);

function harmlessPartOf(config: string): string {
  let section = "";
  const isHarmless = (line: string): boolean => {
    if (/^\s*\[/.test(line)) {
      section = /^\s*\[(\w+)( "[^"\\]*")?\]\s*$/.exec(line)?.[1] ?? "";
      return section !== "";
    }
    const key = /^\s*(\w+)\s*=.*(?<!\\)$/.exec(line)?.[1];
    return /^\s*([#;].*)?$/.test(line) || HARMLESS.test(`${section}.${key ?? ""}`);
  };
  return config.split("\n").filter(isHarmless).join("\n");
}

/** Renames whatever in a git folder could make git run a program, and gives the new names. */
function disarm(gitDir: string): string[] {
  const moved: string[] = [];
  const statOf = (path: string) => lstatSync(path, { throwIfNoEntry: false });
  function setAside(path: string): void {
    let aside = `${path}.disabled`;
    for (let count = 2; statOf(aside); count++) aside = `${path}.disabled-${count}`;
    renameSync(path, aside);
    moved.push(aside);
  }
  const hooks = join(gitDir, "hooks");
  if (statOf(hooks)?.isSymbolicLink() || list(hooks).some(({ name }) => !name.endsWith(".sample"))) setAside(hooks);
  for (const path of ["config", "config.worktree"].map((name) => join(gitDir, name))) {
    const text = readIfFile(path);
    const harmless = harmlessPartOf(text);
    const isLink = statOf(path)?.isSymbolicLink();
    if (harmless !== text || isLink) setAside(path);
    // Only a file that exists can be made read-only for later commands.
    if (!statOf(path)) writeFileSync(path, isLink ? "" : harmless, { flag: "wx" });
  }
  return moved;
}

/** Stays the same when the folder is moved, and differs for another that takes its place. */
function identityOf(dir: string): string {
  const stats = statSync(dir, { throwIfNoEntry: false, bigint: true });
  return `${stats?.dev} ${stats?.ino}`;
}

/**
 * No mount can guard a repository that does not exist when a command starts, so one that a command makes is disarmed
 * afterwards. Returns the function to await before each confined command, which gives the project as it then is.
 */
export function watchForRepositories(
  pi: Pi,
  project: string,
  survey: () => Promise<Survey>,
): (ended: Promise<void>) => Promise<Survey> {
  const scope = pi.use("scope");
  const state = pi.keep(
    "repositories",
    () => ({
      known: new Set<string>(),
      /** The commands and writes that have begun, and whose end has not been swept up after. */
      active: 0,
      writes: new Set<string>(),
      line: Promise.resolve() as Promise<unknown>,
    }),
    sweepIfActive,
  );

  /** Steps take turns, so that none takes for the user's what an earlier one has yet to disarm. */
  function inTurn<T>(step: () => Promise<T>): Promise<T> {
    const result = state.line.then(step);
    state.line = result.catch(() => {}); // its caller gets it
    return result;
  }

  /** What appeared while the model could do nothing is the user's. */
  const begin = (): Promise<Survey> =>
    inTurn(async () => {
      const wasIdle = state.active++ === 0;
      const found = await survey();
      if (wasIdle) state.known = new Set([...found.gitDirs].map(identityOf));
      return found;
    });
  const end = (): Promise<unknown> => inTurn(() => sweep().then(() => state.active--));
  function sweepIfActive(): Promise<void> {
    return inTurn(async () => (state.active > 0 ? sweep() : undefined));
  }

  async function sweep(): Promise<void> {
    for (const gitDir of (await survey()).gitDirs) {
      if (!isInside(project, gitDir) || state.known.has(identityOf(gitDir))) continue;
      try {
        const moved = disarm(gitDir).join(" and ");
        if (moved)
          scope.warn(
            `A new repository had hooks or settings that git could run outside the sandbox. They were moved to ${moved}. Read them before you put them back.`,
          );
      } catch (error) {
        scope.warn(
          `The new repository ${gitDir} could not be made safe (${messageOf(error)}). Read its hooks and config before you run git there.`,
        );
      }
    }
  }

  pi.on("tool_execution_start", async ({ toolName, toolCallId }) => {
    if (toolName !== "write") return;
    state.writes.add(toolCallId);
    await begin();
  });
  // A command's sweep is in the line by now, and its result waits for that.
  pi.on("tool_execution_end", async ({ toolCallId }) => {
    await (state.writes.delete(toolCallId) ? end() : state.line);
  });
  pi.on("agent_end", sweepIfActive);
  pi.defer(sweepIfActive);

  return (ended) => {
    const found = begin();
    void ended.then(end);
    return found;
  };
}
