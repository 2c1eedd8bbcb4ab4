import { summaryOf, waitForAll } from "pi-lib/tool-ranking";
import {
  type ConfigFile,
  type Exposure,
  namespaceOf,
  readConfiguration,
  type ServerConfig,
  type ServerEntry,
} from "pi-mcp/config";
import { Connection } from "pi-mcp/connection";
import type { Pi } from "pi-microkernel/plugin";
import type { RegisteredServer } from "../../contracts/mcp-registrations.ts";
import type { ToolDefinition } from "../../core/tools/types.ts";
import { resourceTools } from "./resources.ts";
import { serverTools } from "./tools.ts";

/** What outlives a reload. */
export interface Kept {
  connections: Map<string, Connection>;
  /** The project's file as it was last admitted. */
  projectText?: string;
  /** The extension that has taken `/mcp`. */
  rival?: string;
  /** The warnings that have been given. */
  shown: Set<string>;
  /** The tools that were switched on for a server. Each is switched on once, so a later choice stands. */
  activated: Set<string>;
  /** This session's changes to servers that extensions registered. */
  overrides: Map<string, Partial<ServerConfig>>;
  /** The servers of the files when they could last be parsed. */
  lastGood?: ServerEntry[];
}

export interface Server extends ServerEntry {
  /** Absent while it is disabled. */
  connection?: Connection;
  /** The extension whose registration of this name a file overrides. */
  overrides?: string;
}

const DIRECT_WAIT_MS = 10_000;
/** Connecting takes the processor for a while, so servers that no prompt waits for let the first screen and request go first. */
const HEAD_START_MS = 200;
const GATEWAYS = { codemode: "codemode", deferred: "tool_search" } as const;

const exposuresOf = ({ exposure = "codemode", toolExposure = {} }: ServerConfig): Exposure[] => [
  exposure,
  ...Object.values(toolExposure),
];

/** The part of an entry whose change takes a new connection. */
const addressOf = ({ exposure, toolExposure, description, enabled, ...rest }: ServerConfig): string =>
  JSON.stringify(rest);

/** Keeps a session's connections and tools in step with its configuration. */
export class Servers {
  list: Server[] = [];
  problems: string[] = [];
  readonly #pi: Pi;
  readonly #kept: Kept;
  /** Each registered tool, with what it was made from, so that only a change registers it again. */
  readonly #registered = new Map<string, { tool: ToolDefinition; key: string }>();
  readonly #announced = new WeakSet<Promise<unknown>>();
  #autoEnableCodemode = true;
  #endHeadStart = (): void => {};
  readonly #headStart = new Promise<void>((resolve) => {
    this.#endHeadStart = resolve;
    setTimeout(resolve, HEAD_START_MS);
  });

  constructor(pi: Pi, kept: Kept) {
    this.#pi = pi;
    this.#kept = kept;
    const scope = pi.use("scope");
    pi.on("before_agent_start", async ({ systemPromptOptions }) => {
      for (const { connection } of this.list) if (connection?.hasNewCredentials) void connection.connect();
      await this.whenConnected(DIRECT_WAIT_MS, undefined, ({ config }) => exposuresOf(config).includes("direct"));
      const section = this.#section();
      if (section) systemPromptOptions.sections.mcp_servers = section;
    });
    // For a tool of someone else's that reaches other tools, but knows nothing of pending namespaces.
    pi.on("tool_call", async ({ toolName, input }, { signal }) => {
      this.#endHeadStart();
      const words = pi.use("tools").definition(toolName)?.reachesTools?.(input) ?? [];
      const isNamed = ({ name }: Server) => words === "all" || words.some((word) => word.includes(namespaceOf(name)));
      await this.whenConnected(60_000, signal, isNamed).catch(() => {}); // the abort ends the call anyway
    });
    pi.on("tool_missing", ({ name }) => {
      const squash = (text: string): string => text.toLowerCase().replace(/[\W_]/g, "");
      const isNamed = (server: Server) =>
        squash(name).replace(/^mcp/, "").startsWith(squash(server.name).replace(/^mcp/, ""));
      return this.list.find((server) => server.connection?.error && isNamed(server))?.connection?.error;
    });
    pi.on("resources_changed", () => {
      for (const { connection } of this.list) if (connection?.state === "failed") void connection.connect();
    });
    pi.defer(() => {
      for (const connection of kept.connections.values()) connection.onChange = undefined;
      // A reload takes the connections over. Being switched off leaves them to nobody.
      setTimeout(() => {
        for (const [name, connection] of kept.connections) {
          const isOff = scope.list().some(({ spec, state }) => spec.manifest.name === "mcp" && state === "disabled");
          if (isOff && kept.connections.delete(name)) void connection.close();
        }
      }, 200).unref();
    });
  }

  whenConnected(timeoutMs: number, signal?: AbortSignal, isWanted = (_: Server) => true): Promise<void> {
    const connecting = this.list.filter((server) => server.connection?.state === "connecting" && isWanted(server));
    return waitForAll(
      connecting.flatMap(({ connection }) => connection?.connect() ?? []),
      timeoutMs,
      signal,
    );
  }

  configure(files: ConfigFile[], registered: RegisteredServer[]): void {
    const { connections, overrides } = this.#kept;
    const { servers, problems, isPartial, autoEnableCodemode } = readConfiguration(files);
    // A file that is saved half-written stops no server.
    if (!isPartial || !this.#kept.lastGood) this.#kept.lastGood = servers;
    this.list = this.#kept.lastGood.map((entry) => ({ ...entry }));
    this.problems = problems;
    this.#autoEnableCodemode = autoEnableCodemode;
    for (const { name, config, extensionPath: source } of registered) {
      const configured = this.list.find((server) => namespaceOf(server.name) === namespaceOf(name));
      if (configured) configured.overrides = source;
      else this.list.push({ name, config: { ...config, ...overrides.get(name) }, scope: "extension", source });
    }
    for (const problem of problems) this.#warnOnce(problem);

    const enabled = this.list.filter(({ config }) => config.enabled !== false);
    for (const [name, connection] of connections) {
      const address = addressOf(connection.target.config);
      if (enabled.some((server) => server.name === name && addressOf(server.config) === address)) continue;
      connections.delete(name);
      connection.onChange = undefined;
      void connection.close();
    }
    for (const server of enabled) this.#attach(server);
    this.#registerTools();
  }

  #attach(server: Server): void {
    const { name, config } = server;
    const { cwd, agentDir } = this.#pi.use("session");
    const scope = this.#pi.use("scope");
    const known = this.#kept.connections.get(name);
    const connection = known ?? new Connection({ name, config, cwd, agentDir, scope, host: this.#pi.use("host") });
    this.#kept.connections.set(name, connection);
    server.connection = connection;
    if (!known) void connection.connect(exposuresOf(config).includes("direct") ? undefined : this.#headStart);
    connection.onChange = () => {
      const { state, error } = connection;
      if (error) scope.warn(state === "disconnected" ? `${error}\nIts next use reconnects it.` : error);
      if (state === "connected") this.#registerTools();
      this.#announce(server);
    };
    this.#announce(server);
  }

  /** Lets scripts name the tools of a server that has none yet. */
  #announce(server: Server): void {
    const { connection, config } = server;
    if (connection?.state !== "connecting" || connection.tools) return;
    const ready = connection.connect();
    if (this.#announced.has(ready) || !exposuresOf(config).some((each) => each in GATEWAYS)) return;
    this.#announced.add(ready);
    this.#pi.registerPendingNamespace(
      this.namespace(server),
      ready.then(() => {}),
    );
  }

  namespace({ name, config, connection }: Server): NonNullable<ToolDefinition["namespace"]> {
    const instructions = connection?.instructions;
    const description = config.description ?? (instructions && summaryOf(instructions));
    return { name: namespaceOf(name), aliases: [name], description, instructions };
  }

  #registerTools(): void {
    const tools = new Map<string, ToolDefinition>();
    const needs = new Set<Exposure>();
    for (const server of this.list) {
      if (!server.connection) continue;
      for (const exposure of exposuresOf(server.config)) needs.add(exposure);
      const demote = (tool: string): void => {
        needs.add("codemode");
        this.#warnOnce(
          `${tool} has a parameter name that some providers refuse, so only codemode scripts can call it.`,
        );
      };
      for (const tool of serverTools(this.#pi, this, server, tools, demote)) tools.set(tool.name, tool);
    }
    for (const tool of resourceTools(this.#pi, this)) tools.set(tool.name, tool);
    // Tools cannot be unregistered.
    for (const [name, { tool }] of this.#registered)
      if (!tools.has(name)) tools.set(name, { ...tool, exposure: "hidden" });
    for (const [name, tool] of tools) {
      const key = JSON.stringify({ ...tool, namespace: tool.namespace?.description });
      if (this.#registered.get(name)?.key === key) continue;
      this.#registered.set(name, { tool, key });
      this.#pi.registerTool(tool);
    }
    this.#openGateways(needs);
  }

  #isGateway(name: string): boolean {
    const tools = this.#pi.use("tools");
    return tools.definition(name)?.reachesTools !== undefined && tools.activeNames().includes(name);
  }

  /** Switches on the tools through which the model reaches those that are not declared to it. */
  #openGateways(needs: Set<Exposure>): void {
    const tools = this.#pi.use("tools");
    const refused =
      this.#pi
        .use("flags")
        .string("tools")
        ?.split(/\s*,\s*/) ?? [];
    for (const [exposure, name] of Object.entries(GATEWAYS)) {
      if (!needs.has(exposure as Exposure) || this.#kept.activated.has(name) || refused.includes(`-${name}`)) continue;
      if (!tools.definition(name)?.reachesTools || (name === "codemode" && !this.#autoEnableCodemode)) continue;
      this.#kept.activated.add(name);
      tools.setActive([...tools.activeNames(), name]);
    }
    if (Object.values(GATEWAYS).some((name) => this.#isGateway(name))) return;
    if (this.#pi.getAllTools().some(({ name, exposure }) => exposure === "deferred" && this.#registered.has(name)))
      this.#warnOnce(
        'Some MCP tools cannot be called, since codemode and tool_search are both off. Turn one on, or set "exposure": "direct".',
      );
  }

  /** The servers that the `codemode` section does not list. */
  #section(): string {
    const hasCodemode = this.#isGateway("codemode");
    if (!hasCodemode && !this.#isGateway("tool_search")) return "";
    const lines = this.list.flatMap((server) => {
      const state = server.connection?.state;
      if (!state || !exposuresOf(server.config).some((each) => each in GATEWAYS)) return [];
      const { name, description } = this.namespace(server);
      if (state === "failed") return `- ${name}: unavailable, it failed to connect`;
      if (state === "needs-auth") return `- ${name}: unavailable until the user signs in with /mcp`;
      return hasCodemode ? [] : `- ${name}, whose tools tool_search loads${description ? `: ${description}` : ""}`;
    });
    return lines.join("\n");
  }

  #warnOnce(text: string): void {
    if (!this.#kept.shown.has(text)) this.#pi.use("scope").warn(text);
    this.#kept.shown.add(text);
  }
}
