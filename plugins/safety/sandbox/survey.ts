import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { realTargetOf } from "pi-lib/files";
import { resolveUserPath } from "pi-lib/paths";
import { createWalker, type Folder, list } from "./folders.ts";

export interface Survey {
  /** The places whose content Pi or git would later run, outside the sandbox. */
  controls: string[];
  /** The folders in which git keeps a repository, a submodule or a work tree, with links followed. */
  gitDirs: Set<string>;
}

/** Whoever writes to one of these in a git folder chooses what git runs. */
const GIT_CONTROLS = ["hooks", "config", "config.worktree", "commondir"];
const BARE = ["HEAD", "objects", "refs"];

export function readIfFile(path: string): string {
  try {
    return statSync(path).isFile() ? readFileSync(path, "utf8") : "";
  } catch {
    return ""; // git cannot read it either
  }
}

const linksUnder = (dir: string, depth = 2): string[] =>
  list(dir).flatMap((entry) => {
    const path = join(dir, entry.name);
    return entry.isSymbolicLink() ? path : depth > 1 ? linksUnder(path, depth - 1) : [];
  });

/** Gives a function that looks through every folder of the project but `node_modules`. */
export function createSurveyor(project: string): () => Promise<Survey> {
  const walk = createWalker(project, [".pi", ".git", ...BARE], [".pi", ".git", "node_modules"]);
  return async () => examine(project, await walk());
}

function examine(project: string, folders: Folder[]): Survey {
  const controls = [join(project, ".pi")];
  const gitDirs = new Set<string>();

  function addGitDir(path: string, workDir: string): void {
    const gitDir = realTargetOf(path);
    if (gitDirs.has(gitDir)) return;
    gitDirs.add(gitDir);
    const named = [...readIfFile(join(gitDir, "config")).matchAll(/^\s*(hooks)?path\s*=\s*"?([^"\r\n]+)/gim)];
    controls.push(
      // A stand-in for a missing file would break git. One for the hooks does not.
      ...GIT_CONTROLS.map((name) => join(gitDir, name)).filter(
        (each) => existsSync(each) || basename(each) === "hooks",
      ),
      ...linksUnder(join(gitDir, "hooks"), 1),
      ...named.map(([, isHooks, value = ""]) => resolveUserPath(isHooks ? workDir : gitDir, value.trim())),
    );
    const common = readIfFile(join(gitDir, "commondir")).trim();
    if (common) addGitDir(resolve(gitDir, common), workDir);
    const inner = ["modules", "worktrees"].map((name) => join(gitDir, name));
    for (const dir of inner) {
      for (const entry of list(dir).filter((each) => each.isDirectory())) {
        const below = join(dir, entry.name);
        if (existsSync(join(below, "HEAD"))) addGitDir(below, workDir);
        else inner.push(below);
      }
    }
  }

  function addDotGit(path: string, workDir: string): void {
    if (existsSync(join(path, "HEAD"))) return addGitDir(path, workDir);
    // A file that points to the real folder, or a stand-in where there is no repository.
    controls.push(path);
    const target = /^gitdir: (.+)/.exec(readIfFile(path))?.[1];
    if (target && existsSync(resolve(workDir, target, "HEAD"))) addGitDir(resolve(workDir, target), workDir);
  }

  for (const { path, marks } of folders) {
    if (BARE.every((name) => marks.includes(name))) addGitDir(path, path);
    if (marks.includes(".pi")) controls.push(join(path, ".pi"), ...linksUnder(join(path, ".pi")));
    if (marks.includes(".git")) addDotGit(join(path, ".git"), path);
  }
  return { controls, gitDirs };
}
