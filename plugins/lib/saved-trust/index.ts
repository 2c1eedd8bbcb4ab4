import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { ancestorsOf, resolveUserPath } from "pi-lib/paths";
import { readJsonFile } from "pi-microkernel/plugin";

const GATED = [
  "settings.json",
  "mcp.json",
  "extensions",
  "skills",
  "prompts",
  "themes",
  "SYSTEM.md",
  "APPEND_SYSTEM.md",
];

/** The project's files and folders that take effect only with trust. */
export function gatedPaths(cwd: string): string[] {
  const skills = ancestorsOf(cwd)
    .filter((dir) => dir !== homedir())
    .map((dir) => join(dir, ".agents", "skills"));
  return [...GATED.map((name) => join(cwd, ".pi", name)), ...skills].filter((path) => existsSync(path));
}

/** The form in which `trust.json` names a path. */
export const realOf = (path: string): string => (existsSync(path) ? realpathSync(path) : path);

/** Pi's `trust.json`: a decision for each real path. One that was typed may start with `~` or end with a slash. */
export function readDecisions(agentDir: string): Record<string, boolean | null> {
  const schema = { type: "object", additionalProperties: { type: ["boolean", "null"] } };
  const saved = readJsonFile<Record<string, boolean | null>>(join(agentDir, "trust.json"), schema) ?? {};
  const plain = (path: string): string =>
    isAbsolute(path) || path[0] === "~" ? resolve(resolveUserPath("/", path)) : path;
  return Object.fromEntries(Object.entries(saved).map(([path, value]) => [plain(path), value]));
}

/** The saved decision for a folder or for the nearest one above it, with the folder that it is about. */
export function savedEntry(agentDir: string, cwd: string): { path: string; decision: boolean } | undefined {
  const saved = readDecisions(agentDir);
  // A refusal follows a link. Trust does not, since the link may have come to lead elsewhere.
  const refused = Object.keys(saved).flatMap((path) => (saved[path] === false && isAbsolute(path) ? realOf(path) : []));
  const path = ancestorsOf(realOf(cwd)).find((dir) => typeof saved[dir] === "boolean" || refused.includes(dir));
  return path === undefined ? undefined : { path, decision: saved[path] === true };
}

export function savedDecision(agentDir: string, cwd: string): boolean | undefined {
  return savedEntry(agentDir, cwd)?.decision;
}
