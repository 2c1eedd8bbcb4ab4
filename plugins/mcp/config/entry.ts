import { findProblems, matchesWildcard, suggest } from "pi-microkernel/plugin";

export const EXPOSURES = ["codemode", "deferred", "direct", "hidden"] as const;
export type Exposure = (typeof EXPOSURES)[number];

export interface OAuthConfig {
  clientId?: string;
  clientSecret?: string;
  clientName?: string;
  clientRegistration?: "auto" | "dcr" | "cimd";
  callbackPort?: number;
  callbackUrl?: string;
  scope?: string;
  authServerMetadataUrl?: string;
}

/** An entry of `mcpServers`. It has either `command` or `url`. */
export interface ServerConfig {
  type?: string;
  command?: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
  url?: string;
  headers?: Record<string, string>;
  oauth?: OAuthConfig;
  auth?: { provider: string };
  /** In seconds. */
  timeout?: number;
  protocol?: "auto" | "2026-07-28";
  enabled?: boolean;
  exposure?: Exposure;
  toolExposure?: Record<string, Exposure>;
  description?: string;
}

const text = { type: "string" };
const texts = { type: "object", additionalProperties: text };
const exposure = { enum: [...EXPOSURES, "codemode-deferred"] };
const SCHEMA = {
  type: "object",
  properties: {
    type: { enum: ["stdio", "http", "streamable-http"] },
    command: { type: "string", minLength: 1 },
    args: { type: "array", items: text },
    env: texts,
    cwd: text,
    url: text,
    headers: texts,
    oauth: {
      type: "object",
      properties: {
        clientId: text,
        clientSecret: text,
        clientName: text,
        clientRegistration: { enum: ["auto", "dcr", "cimd"] },
        callbackPort: { type: "integer", minimum: 1, maximum: 65535 },
        callbackUrl: text,
        scope: text,
        authServerMetadataUrl: text,
      },
    },
    auth: { type: "object", required: ["provider"], properties: { provider: text } },
    timeout: { type: "number", exclusiveMinimum: 0 },
    protocol: { enum: ["auto", "2026-07-28"] },
    enabled: { type: "boolean" },
    disabled: { type: "boolean" },
    exposure,
    toolExposure: { type: "object", additionalProperties: exposure },
    description: text,
  },
};

const isLoopback = (url: URL): boolean => ["localhost", "127.0.0.1", "[::1]"].includes(url.hostname);
const isPrivate = (url: URL): boolean => url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url));
const isUrl = (address: string, test: (url: URL) => boolean): boolean =>
  URL.canParse(address) && test(new URL(address));

function problemOf(name: string, raw: unknown): string | undefined {
  if (!/^[\w-]+$/.test(name)) return "its name may have only letters, digits, _ and -";
  if ((raw as ServerConfig | null)?.type === "sse")
    return 'the SSE transport is not supported. Use "type": "http" with its streamable address, often /mcp';
  const problems = findProblems(SCHEMA, raw);
  if (problems.length > 0) return problems.join("; ");
  const { type, command, url, auth, oauth = {} } = raw as ServerConfig; // checked above
  if ((command === undefined) === (url === undefined)) return 'it needs either "command" or "url"';
  if (type && (type === "stdio") !== (url === undefined))
    return `the type "${type}" needs "${url === undefined ? "url" : "command"}"`;
  if (url !== undefined && !isUrl(url, ({ protocol }) => /^https?:$/.test(protocol)))
    return '"url" must be an http or https address';
  if (auth && !isUrl(url ?? "", isPrivate)) return '"auth" needs a "url" that is https, or on this machine';
  if (oauth.authServerMetadataUrl && !isUrl(oauth.authServerMetadataUrl, isPrivate))
    return '"oauth.authServerMetadataUrl" must be https, or on this machine';
  if (oauth.callbackUrl && !isUrl(oauth.callbackUrl, (each) => each.protocol === "http:" && isLoopback(each)))
    return '"oauth.callbackUrl" must be an http address of this machine: localhost, 127.0.0.1 or [::1]';
  return undefined;
}

/** Gives a checked copy of an entry, or throws what is wrong with it. */
export function checkServer(name: string, raw: unknown): ServerConfig {
  // The round trip drops the undefined members that a program may pass.
  const copy: unknown = JSON.parse(JSON.stringify(raw ?? null));
  const problem = problemOf(name, copy);
  if (problem) throw new Error(`The MCP server "${name}" cannot be used: ${problem}.`);
  const { disabled, ...config } = copy as ServerConfig & { disabled?: boolean }; // checked above
  if (disabled) config.enabled ??= false; // as other clients write it
  const current = (written: string): Exposure => written.replace("codemode-deferred", "codemode") as Exposure;
  if (config.exposure) config.exposure = current(config.exposure);
  const { toolExposure = {} } = config;
  for (const [tool, written] of Object.entries(toolExposure)) toolExposure[tool] = current(written);
  return config;
}

/** Other clients' keys are let through, but a near miss of one of ours would silently change what the model can reach. */
export function findSlips(config: object): string[] {
  const known = Object.keys(SCHEMA.properties);
  return Object.keys(config).flatMap((key) => {
    const hint = known.includes(key) ? "" : suggest(key, known);
    return hint ? `"${key}" has no effect.${hint}` : [];
  });
}

/** An exact name wins over patterns, and the first pattern over later ones. */
export function exposureOf({ exposure = "codemode", toolExposure = {} }: ServerConfig, tool: string): Exposure {
  const rules = Object.entries(toolExposure);
  const rule = rules.find(([name]) => name === tool) ?? rules.find(([pattern]) => matchesWildcard(pattern, tool));
  return rule?.[1] ?? exposure;
}

/** What a server's tool names start with. Two servers with the same one are the same server. */
export const namespaceOf = (server: string): string => `mcp__${server.replaceAll("-", "_")}`;
