import { firstFew } from "pi-lib/shapes";
import { messageOf } from "pi-microkernel/kernel";
import { isRecord, parseJson, suggest } from "pi-microkernel/plugin";
import { checkServer, findSlips, namespaceOf, type ServerConfig } from "./entry.ts";

export * from "./entry.ts";

export interface ConfigFile {
  scope: "user" | "project";
  path: string;
  text: string | undefined;
}

export interface ServerEntry {
  name: string;
  config: ServerConfig;
  scope: "user" | "project" | "extension";
  /** The file that a change of `enabled` or `exposure` is saved to, or the extension that registered it. */
  source: string;
}

export interface Configuration {
  servers: ServerEntry[];
  autoEnableCodemode: boolean;
  problems: string[];
  /** A whole file could not be parsed, so `servers` may lack some. */
  isPartial: boolean;
}

const OVERRIDES = ["enabled", "exposure", "toolExposure"];

function parseFile({ path, text = "" }: ConfigFile): { entries: Record<string, unknown>; autoEnable?: boolean } {
  const file = parseJson(text, path, { isStrict: true }) ?? {};
  if (!isRecord(file)) throw new Error(`${path} must hold an object with "mcpServers".`);
  const { mcpServers = {}, autoEnableCodemode: autoEnable } = file;
  const stray = Object.keys(file).find((key) => key === "servers" || suggest(key, ["mcpServers"]));
  if (stray && !file.mcpServers) throw new Error(`${path}: put the servers under "mcpServers", not "${stray}".`);
  if (!isRecord(mcpServers)) throw new Error(`${path}: "mcpServers" must be an object of servers by name.`);
  if (autoEnable !== undefined && typeof autoEnable !== "boolean")
    throw new Error(`${path}: "autoEnableCodemode" must be true or false.`);
  return { entries: mcpServers, autoEnable };
}

function entryOf(name: string, raw: unknown, { scope, path }: ConfigFile, below?: ServerEntry): ServerEntry {
  if (below?.scope === scope)
    throw new Error(`"${name}" and "${below.name}" would have the same tool names. Rename one.`);
  if (scope === "project" && isRecord(raw)) {
    if (raw.auth) throw new Error(`"${name}" has "auth", which only your own mcp.json may have.`);
    if (below && !raw.command && !raw.url && !raw.type) {
      const changes = Object.fromEntries(Object.entries(raw).filter(([key]) => OVERRIDES.includes(key)));
      if (raw.disabled === true) changes.enabled ??= false;
      return { name, config: checkServer(name, { ...below.config, ...changes }), scope, source: path };
    }
  }
  return { name, config: checkServer(name, raw), scope, source: path };
}

/** The servers of the user's file, under those of the project's. A bad entry costs only itself and the one that it overrides. */
export function readConfiguration(files: ConfigFile[]): Configuration {
  const servers = new Map<string, ServerEntry>();
  const result = { autoEnableCodemode: true, problems: [] as string[], isPartial: false };
  for (const file of files) {
    const problems: string[] = [];
    try {
      const { entries, autoEnable } = parseFile(file);
      result.autoEnableCodemode = autoEnable ?? result.autoEnableCodemode;
      for (const [name, raw] of Object.entries(entries)) {
        const key = namespaceOf(name);
        try {
          servers.set(key, entryOf(name, raw, file, servers.get(key)));
          for (const slip of findSlips(raw ?? {})) problems.push(`${file.path}: in "${name}", ${slip}`);
        } catch (error) {
          // The bad entry may have been meant to switch off or hide the one below.
          if (servers.get(key)?.scope !== file.scope) servers.delete(key);
          problems.push(`${file.path}: ${messageOf(error)}`);
        }
      }
    } catch (error) {
      problems.push(messageOf(error));
      result.isPartial = true;
    }
    result.problems.push(...firstFew(problems, file.path));
  }
  return { ...result, servers: [...servers.values()] };
}

/** Sets a server, or a key of it, or removes it when `value` is undefined. The rest of the file stays as written. */
export async function saveServer(path: string, route: string[], value: unknown): Promise<void> {
  const { withFileLock } = await import("pi-lib/files");
  const { setJsonValue } = await import("pi-lib/json-edit");
  await withFileLock(path, () => setJsonValue(path, ["mcpServers", ...route], value));
}
