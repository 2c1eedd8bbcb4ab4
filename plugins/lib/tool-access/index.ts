import { realpathSync } from "node:fs";
import { findToolPath, realTargetOf, resolveToolPath } from "pi-lib/files";
import { ancestorsOf } from "pi-lib/paths";
import type { MaybePromise } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";

/** `search` reads every file under a folder, and `list` only their names. */
const KINDS = { read: "read", grep: "search", find: "list", ls: "list", edit: "write", write: "write" } as const;

export interface Access {
  kind: (typeof KINDS)[keyof typeof KINDS];
  /** Absolute, as the tool will spell it. */
  path: string;
  /** With every link followed. */
  target: string;
}

/** What a call would reach, if it is of a file tool. Throws if the path's links cannot be followed to their end. */
export function accessOf(cwd: string, toolName: string, input: unknown): Access | undefined {
  if (!Object.hasOwn(KINDS, toolName)) return undefined;
  const given = (input as { path?: unknown } | undefined)?.path;
  const path = (toolName === "write" ? resolveToolPath : findToolPath)(cwd, typeof given === "string" ? given : ".");
  const target = realTargetOf(path);
  // A chain of links can be too long to resolve and still be opened.
  for (const place of ancestorsOf(target)) {
    try {
      realpathSync.native(place);
      break;
    } catch (error) {
      if (!["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    }
  }
  return { kind: KINDS[toolName as keyof typeof KINDS], path, target };
}

/**
 * Calls `check`, which throws to refuse, just before each file tool acts. File tools and shell commands then take
 * turns, so that a command of the same reply cannot move a link between the check and the act.
 */
export function checkFileTools(
  pi: Pi,
  cwd: string,
  check: (access: Access, toolName: string) => MaybePromise<void>,
): void {
  const line = pi.keep("tool-turns", () => ({
    isShell: false,
    earlier: Promise.resolve() as Promise<unknown>,
    all: Promise.resolve() as Promise<unknown>,
  }));
  for (const name of [...Object.keys(KINDS), "bash", "job"]) {
    pi.wrapTool(name, (next) => (id, args, signal, ...rest) => {
      const isShell = !Object.hasOwn(KINDS, name);
      if (isShell !== line.isShell) Object.assign(line, { isShell, earlier: line.all });
      const result = line.earlier.then(async () => {
        signal.throwIfAborted();
        const access = accessOf(cwd, name, args);
        if (access) await check(access, name);
        return next(id, args, signal, ...rest);
      });
      line.all = Promise.allSettled([line.all, result]).then(() => {});
      return result;
    });
  }
}
