import type { Hook } from "pi-microkernel/plugin";

export interface RegisteredServer {
  name: string;
  config: McpServerConfig;
  extensionPath: string;
}

/** An entry of `mcp.json`. The plugin brings its members. */
export interface McpServerConfig {}

declare module "pi-microkernel/plugin" {
  interface Services {
    "mcp-registrations": { list(): RegisteredServer[] };
  }
  interface Pi {
    /** Adds a server for this session. Throws if the entry is invalid, or another plugin has the name. */
    registerMcpServer(name: string, config: McpServerConfig): void;
    unregisterMcpServer(name: string): void;
    getMcpServers(): RegisteredServer[];
  }
  interface Hooks {
    /** A plugin registered or unregistered a server after the session began. Tapping it says that you connect them. Notify. */
    mcp_servers_change: Hook<{ servers: RegisteredServer[] }>;
  }
}
