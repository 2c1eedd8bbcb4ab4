import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { reveal } from "pi-lib/reveal";
import { readJsonFile } from "pi-microkernel/plugin";
import type { Pins } from "./types.ts";

const CODE = /\.[cm]?[jt]sx?$|^(plugin|package)\.json$/;
const MAX_FILES = 10_000;
const MAX_FILE_BYTES = 64 * 1024 * 1024;

export function hashOf(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("hex");
}

export function pinsPath(agentDir: string): string {
  return join(agentDir, "trust-pins.json");
}

export function readAllPins(agentDir: string): Record<string, Pins> {
  const pins = { type: "object", required: ["pinnedAt", "files"], properties: { files: { type: "object" } } };
  return readJsonFile(pinsPath(agentDir), { type: "object", additionalProperties: pins }) ?? {};
}

/** The hashes, by real path, of the project's settings, MCP servers and plugin code, and of the files pinned before. */
export function pinNow(cwd: string, before?: Pins): Pins {
  const pinnedAt = Date.now() + 1;
  const files: Record<string, string> = {};
  const visited = new Set<string>();
  let count = 0;
  const visit = (path: string, isWanted: boolean): void => {
    if (!existsSync(path)) return;
    const real = realpathSync(path);
    const stats = statSync(real);
    if (stats.isFile() && isWanted) {
      if (stats.size > MAX_FILE_BYTES)
        throw new Error(`${path} is larger than the limit of 64 MB, so it cannot be trusted.`);
      if (!files[real]) count++;
      files[real] ??= hashOf(readFileSync(real));
    }
    if (Math.max(count, visited.size) > MAX_FILES)
      throw new Error(
        `${join(cwd, ".pi")} holds more than ${MAX_FILES} plugin files or folders, which is too many to trust.`,
      );
    if (!stats.isDirectory() || visited.has(real)) return;
    visited.add(real);
    const names = readdirSync(real).filter((name) => name !== "node_modules" && name !== ".git");
    for (const name of names) visit(join(real, name), CODE.test(name));
  };
  for (const name of ["settings.json", "mcp.json", "packages-lock.json", "extensions"])
    visit(join(cwd, ".pi", name), true);
  for (const path of Object.keys(before?.files ?? {})) visit(path, true);
  return { pinnedAt, files };
}

/** A line for each file that was added, changed or removed. A removed one counts, since it may have been a guard. */
export function describeChanges(before: Pins, now: Pins): string[] {
  return Object.keys({ ...before.files, ...now.files })
    .filter((path) => before.files[path] !== now.files[path])
    .sort()
    .map((path) => `${reveal(path)} (${!before.files[path] ? "new" : now.files[path] ? "changed" : "removed"})`);
}
