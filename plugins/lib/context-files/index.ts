import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, sep } from "node:path";
import { ancestorsOf, isInside } from "pi-lib/paths";
import { messageOf } from "pi-microkernel/kernel";
import { readTextFile } from "pi-microkernel/plugin";

/** In each folder, the first of these that exists. */
const NAMES = ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "agents.md", "CLAUDE.md", "CLAUDE.MD", "claude.md"];

/** The user's instructions, then those of each folder down to `cwd`. */
export function findContextFiles(
  { cwd, agentDir }: { cwd: string; agentDir: string },
  isTrusted: boolean,
  warn: (text: string) => void,
): { path: string; content: string }[] {
  /** A link in a project that nobody has trusted must not carry the user's other files to the model. */
  function assertStaysInProject(path: string, target: string): void {
    const dir = dirname(path);
    if (dir === agentDir || dir === homedir() || isTrusted) return;
    // A repository that holds the whole home folder is not the project.
    const repository = ancestorsOf(dir).find((each) => !isInside(each, homedir()) && existsSync(join(each, ".git")));
    const root = realpathSync(repository ?? dir);
    if (isInside(root, target) && !relative(root, target).split(sep).includes(".git")) return;
    throw new Error(`${path} links to a file outside this untrusted project. Pass --approve to follow it.`);
  }

  const files = [];
  const seen = new Set<string>();
  for (const dir of [agentDir, ...ancestorsOf(cwd).reverse()]) {
    const path = NAMES.map((name) => join(dir, name)).find((candidate) => existsSync(candidate));
    if (!path) continue;
    try {
      const target = realpathSync(path);
      if (seen.has(target)) continue;
      assertStaysInProject(path, target);
      seen.add(target);
      const content = readTextFile(path)?.replace(/\r\n?/g, "\n");
      if (content?.trim()) files.push({ path, content });
    } catch (error) {
      warn(`${messageOf(error)} It is left out of the prompt.`);
    }
  }
  return files;
}
