/** What each word of `pi mcp` does. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { FlagValues } from "pi-lib/args";
import {
  type ConfigFile,
  checkServer,
  exposureOf,
  namespaceOf,
  readConfiguration,
  type ServerEntry,
  saveServer,
} from "pi-mcp/config";
import { Connection } from "pi-mcp/connection";
import { type FlagSpec, readJsonFile, readTextFile, suggest } from "pi-microkernel/plugin";
import type { Session } from "../../core/sessions/types.ts";
import { ADD_FLAGS, entryFrom, LOCAL } from "./add.ts";

interface Call {
  session: Session;
  name: string;
  flags: FlagValues;
  command: readonly string[];
}

export interface Action {
  words: string;
  flags: Record<string, FlagSpec>;
  /** Gives the text to print, and the exit code. */
  run(call: Call): Promise<[text: string, exitCode?: number]>;
}

const pathOf = ({ request }: Session, isLocal: unknown): string =>
  join(isLocal ? join(request.cwd, ".pi") : request.agentDir, "mcp.json");
const isTrusted = ({ scope }: Session): boolean => scope.get("trust")?.isTrusted() === true;
const namesIn = (path: string): string[] => Object.keys(readJsonFile<{ mcpServers?: object }>(path)?.mcpServers ?? {});

function distrustNote(session: Session): string[] {
  const path = pathOf(session, true);
  if (isTrusted(session) || !existsSync(path)) return [];
  return [`${path} has no effect until you trust the project: ${session.use("host").name} trust grant`];
}

async function edit({ session, name, flags }: Call, entry: object | undefined): Promise<string> {
  const path = pathOf(session, flags.local);
  const save = () => saveServer(path, [name], entry);
  const trust = flags.local ? session.scope.get("trust") : undefined;
  await (trust ? trust.whileEditing(save) : save());
  return path;
}

function configurationOf(session: Session) {
  const scopes: ConfigFile["scope"][] = isTrusted(session) ? ["user", "project"] : ["user"];
  const files = scopes.map((scope) => ({ scope, path: pathOf(session, scope === "project") }));
  return readConfiguration(files.map((file) => ({ ...file, text: readTextFile(file.path) })));
}

function connectionTo(session: Session, { name, config }: ServerEntry): Connection {
  const { cwd, agentDir } = session.request;
  return new Connection({ name, config, cwd, agentDir, scope: session.scope, host: session.use("host") });
}

function namedConnection({ session, name, flags }: Call): Connection {
  const { servers, problems } = configurationOf(session);
  const server = servers.find((each) => each.name === name && (!flags.local || each.scope === "project"));
  if (server) return connectionTo(session, server);
  const hint = suggest(
    name,
    servers.map((each) => each.name),
  );
  throw new Error(
    [
      `There is no MCP server "${name}"${flags.local ? " in this project" : ""}.${hint}`,
      ...problems,
      ...distrustNote(session),
    ].join("\n"),
  );
}

async function inspect(session: Session, server: ServerEntry) {
  const { name, scope, source, config } = server;
  const connection = config.enabled === false ? undefined : connectionTo(session, server);
  await connection?.connect().catch(() => {}); // its state says so
  const { state = "disabled", error, tools = [] } = connection ?? {};
  await connection?.close();
  const { exposure = "codemode" } = config;
  const others = tools
    .map((tool) => [tool.name, exposureOf(config, tool.name)])
    .filter(([, each]) => each !== exposure);
  return {
    name,
    scope: scope === "user" ? "global" : scope,
    source,
    enabled: connection !== undefined,
    exposure,
    transport: config.url ?? [config.command, ...(config.args ?? [])].join(" "),
    state,
    tools: tools.map((tool) => tool.name),
    toolExposure: others.length > 0 ? (Object.fromEntries(others) as Record<string, string>) : undefined,
    error,
  };
}

export const ACTIONS: Record<string, Action> = {
  add: {
    words: "<server> [options] (--url <url> | -- <command> [args...])",
    flags: ADD_FLAGS,
    async run(call) {
      const { session, name, flags } = call;
      const entry = checkServer(name, entryFrom(flags, call.command));
      const twin = namesIn(pathOf(session, flags.local)).find((each) => namespaceOf(each) === namespaceOf(name));
      if (twin && twin !== name)
        throw new Error(`"${name}" would have the tool names of "${twin}". Choose another name.`);
      const done = `${twin ? "Replaced" : "Added"} the MCP server "${name}" in ${await edit(call, entry)}.`;
      return [flags.local ? `${done} It is used only while the project is trusted.` : done];
    },
  },
  remove: {
    words: "<server>",
    flags: LOCAL,
    async run(call) {
      const path = pathOf(call.session, call.flags.local);
      if (!namesIn(path).includes(call.name))
        throw new Error(`There is no MCP server "${call.name}" in ${path}.${suggest(call.name, namesIn(path))}`);
      return [`Removed the MCP server "${call.name}" from ${await edit(call, undefined)}.`];
    },
  },
  list: {
    words: "",
    flags: { json: { type: "boolean", description: "Print JSON" } },
    async run({ session, flags }) {
      const { servers: entries, problems } = configurationOf(session);
      const servers = await Promise.all(entries.map((server) => inspect(session, server)));
      const exitCode = Number(
        problems.length > 0 || servers.some(({ enabled, state }) => enabled && state !== "connected"),
      );
      const [note] = distrustNote(session);
      if (flags.json) return [JSON.stringify({ servers, errors: problems, note }, null, 2), exitCode];
      const blocks = servers.map(({ name, state, exposure, scope, transport, tools, toolExposure = {}, error }) => {
        const names = tools.map((tool) =>
          Object.hasOwn(toolExposure, tool) ? `${tool} (${toolExposure[tool]})` : tool,
        );
        const lines = [
          `${name}: ${state}, ${tools.length} tools (${exposure}, ${scope})`,
          transport,
          names.join(", "),
          error,
        ];
        return lines.filter(Boolean).join("\n").replaceAll("\n", "\n  ");
      });
      const none = `There are no MCP servers in ${pathOf(session, false)}.`;
      return [[...blocks, ...problems, ...distrustNote(session)].join("\n") || none, exitCode];
    },
  },
  login: {
    words: "<server>",
    flags: { ...LOCAL, timeout: { type: "string", value: "seconds", description: "How long to wait; 300 by default" } },
    async run(call) {
      const seconds = Number(call.flags.timeout ?? 300);
      if (!(seconds > 0 && seconds < 2 ** 21)) throw new Error("--timeout takes a number of seconds above 0.");
      const connection = namedConnection(call);
      const login = await call.session.scope.load("login");
      const { dialogs, close } = (await import("pi-lib/line-dialogs")).openTerminalDialogs();
      const deadline = AbortSignal.timeout(Math.ceil(seconds * 1000));
      deadline.addEventListener("abort", () => void connection.close());
      try {
        const isDone = await login.signIn(
          dialogs,
          {
            async login(callbacks) {
              await connection.signIn({
                ...callbacks,
                signal: AbortSignal.any([deadline, callbacks.signal ?? deadline]),
              });
              return true;
            },
          },
          true,
        );
        if (!isDone) throw new Error("The sign-in was cancelled.");
        await connection.reconnect();
        return [`Signed in to the MCP server "${call.name}". It has ${connection.tools?.length} tools.`];
      } catch (error) {
        throw deadline.aborted ? new Error(`The sign-in did not finish in ${seconds} seconds.`) : error;
      } finally {
        close();
        await connection.close();
      }
    },
  },
  logout: {
    words: "<server>",
    flags: LOCAL,
    run: async (call) => [
      (await namedConnection(call).signOut())
        ? `Signed out of "${call.name}".`
        : `No sign-in is saved for "${call.name}".`,
    ],
  },
};
