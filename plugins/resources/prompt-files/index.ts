import { existsSync } from "node:fs";
import { join } from "node:path";
import { resolveUserPath } from "pi-lib/paths";
import { type Pi, readTextFile } from "pi-microkernel/plugin";

const LOOKS_LIKE_PATH = /^(\S+\.(md|txt)|(\.\.?|~)\/\S+)$/i;

export default function promptFiles(pi: Pi): void {
  const { cwd, agentDir } = pi.use("session");
  const { cwd: startDir } = pi.use("host");
  const flags = pi.use("flags");
  const trust = pi.use("trust");

  const read = (path: string): string | undefined => readTextFile(path)?.replaceAll("\r\n", "\n").trim();
  // Callers pass temporary files, and delete them once the process is up.
  const lastRead = pi.keep("files", () => new Map<string, string>());
  function fromFlag(value: string): string {
    const path = resolveUserPath(startDir, value);
    if (value && existsSync(path)) lastRead.set(path, read(path) ?? "");
    else if (!lastRead.has(path) && LOOKS_LIKE_PATH.test(value))
      throw new Error(`There is no file ${path} for the system prompt. Check the path, or give the text itself.`);
    return lastRead.get(path) ?? value;
  }
  const fromFolders = (name: string): string | undefined =>
    (trust?.isTrusted() ? read(join(cwd, ".pi", name)) : undefined) ?? read(join(agentDir, name));

  function gather(): { customPrompt: string | undefined; appendSystemPrompt: string } {
    const replacement = flags.string("system-prompt");
    const additions = flags.strings("append-system-prompt").map(fromFlag);
    return {
      customPrompt: replacement === undefined ? fromFolders("SYSTEM.md") : fromFlag(replacement),
      appendSystemPrompt: additions.length > 0 ? additions.join("\n\n") : (fromFolders("APPEND_SYSTEM.md") ?? ""),
    };
  }

  const kept = pi.keep<{ parts?: ReturnType<typeof gather> }>("read", () => ({}));
  const refresh = (): void => {
    kept.parts = gather();
  };
  pi.on("setup_flags", refresh);
  pi.on("resources_changed", refresh);
  pi.contributePrompt((options) => Object.assign(options, kept.parts));
}
