import type { ServerConfig } from "pi-mcp/config";
import type { Caller, Pi } from "pi-microkernel/plugin";
import type { RegisteredServer } from "../../contracts/mcp-registrations.ts";

declare module "../../contracts/mcp-registrations.ts" {
  interface McpServerConfig extends ServerConfig {}
}

export default function mcpRegistrations(pi: Pi): void {
  const scope = pi.use("scope");
  const claims = new Map<string, { server: RegisteredServer; owner: Caller; isReported?: boolean }>();
  const changed = pi.hook("mcp_servers_change", "notify");
  const config = () => require("pi-mcp/config") as typeof import("pi-mcp/config");
  const list = (): RegisteredServer[] => [...claims.values()].map(({ server }) => structuredClone(server));
  const session = pi.keep("session", () => ({ isReady: false }));

  /** A plugin that unloads may be about to register its servers again, so that is told only once the change is over. */
  let hasUnloads = false;

  function reportUnconnected(): void {
    if (claims.size === 0 || scope.hooks().taps.some(({ hook }) => hook === "mcp_servers_change")) return;
    for (const claim of claims.values()) {
      const error = new Error(
        `Nothing connects the MCP server "${claim.server.name}": MCP support is off or replaced.`,
      );
      if (!claim.isReported) claim.owner.report(error, "registerMcpServer");
      claim.isReported = true;
    }
  }

  function announce(): void {
    hasUnloads = false;
    if (!session.isReady) return;
    void changed({ servers: list() });
    reportUnconnected();
  }

  function unregister(owner: Caller, name: string): void {
    const key = config().namespaceOf(name);
    if (claims.get(key)?.owner === owner && claims.delete(key)) announce();
  }

  function register(owner: Caller, name: string, raw: unknown): void {
    const server = { name, config: config().checkServer(name, raw), extensionPath: owner.spec.path };
    const key = config().namespaceOf(name);
    const rival = claims.get(key)?.owner;
    if (rival && rival !== owner) throw new Error(`"${rival.name}" has already registered the MCP server "${name}".`);
    claims.set(key, { server, owner });
    owner.defer(() => {
      if (claims.get(key)?.owner === owner) hasUnloads = claims.delete(key);
    });
    if (!hasUnloads) announce();
  }

  pi.on("plugins_changed", () => {
    if (hasUnloads) announce();
  });
  pi.on("session_start", () => {
    session.isReady = true;
  });
  pi.on("session_ready", reportUnconnected);
  pi.on("session_shutdown", () => {
    session.isReady = false;
  });
  pi.provide(
    "mcp-registrations",
    { list },
    {
      verbs: {
        registerMcpServer: (caller) => (name, raw) => register(caller, name, raw),
        unregisterMcpServer: (caller) => (name) => unregister(caller, name),
        getMcpServers: () => list,
      },
    },
  );
}
