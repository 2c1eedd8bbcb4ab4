/** Asks a provider's server which models it has. */
import { writeFileSafely } from "pi-lib/files";
import { requestJson } from "pi-lib/json-request";
import { THINKING_LEVELS } from "pi-lib/model-basics";
import { messageOf } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import { cachePath, readCache, type ServerList } from "./catalog.ts";
import { redact, secretsOf } from "./credentials.ts";
import type { ModelDefinition, ProviderCode } from "./provider-types.ts";
import type { Access, Provider } from "./types.ts";

const LIMIT_MS = 10_000;
const MAX_MODELS = 10_000;

/** Where each API lists its models and takes its key, if not as chat completions do. */
const DIALECTS: Record<string, { path: string; keyHeader: string; headers?: Record<string, string> }> = {
  "anthropic-messages": {
    path: "/v1/models?limit=1000",
    keyHeader: "x-api-key",
    headers: { "anthropic-version": "2023-06-01" },
  },
  "google-generative-ai": { path: "/models?pageSize=1000", keyHeader: "x-goog-api-key" },
};

/** Gets a provider's list, and caches it. Rejects with a message that holds no secret. */
export async function discover(
  pi: Pi,
  provider: Provider,
  code: ProviderCode | undefined,
  signal: AbortSignal = AbortSignal.timeout(LIMIT_MS),
): Promise<ServerList> {
  const { id, config, data } = provider;
  const path = cachePath(pi.use("session").agentDir, id, "server");
  const list: ServerList = {
    baseUrl: config.baseUrl,
    checkedAt: Date.now(),
    stored: readCache<ServerList>(path)?.stored,
  };
  // A cache that cannot be written only costs the next start a request.
  const save = (): Promise<void> => writeFileSafely(path, JSON.stringify(list), { mode: 0o600 }).catch(() => {});
  const access = await pi.use("models").access(provider.model(""), { signal });
  try {
    if (config.refreshModels) {
      const stored = pi.use("auth").get(id);
      const models = await config.refreshModels({
        credential: access.isOAuth ? stored : { type: "api_key", ...stored, key: access.apiKey },
        baseUrl: config.baseUrl,
        allowNetwork: !pi.use("host").env.PI_OFFLINE,
        signal,
        stored: list.stored,
        async publish({ persist, update }) {
          if (persist !== undefined) {
            list.stored = persist ?? undefined;
            await save();
          }
          update?.();
          return true;
        },
      });
      // An extension's definitions may hold secret headers, so they stay in memory.
      return { ...list, models };
    }
    const get = <T>(url: string, schema?: object): Promise<T> =>
      requestJson<T>(pi, url, { headers: headersOf(access), signal, schema });
    const { api, baseUrl } = access.model;
    const url = baseUrl.replace(
      /\/*(\?.*)?$/,
      (_, query = "") => (data.modelsPath ?? DIALECTS[api]?.path ?? "/models") + query,
    );
    list.models = code?.listModels ? await code.listModels(baseUrl, get) : parseList(await get(url));
    await save();
    return list;
  } catch (error) {
    throw new Error(redact(messageOf(error), secretsOf(access)));
  }
}

function headersOf({ model, apiKey, headers }: Access): Record<string, string> {
  const dialect = DIALECTS[model.api];
  const key = apiKey && (dialect ? { [dialect.keyHeader]: apiKey } : { authorization: `Bearer ${apiKey}` });
  const all = Object.entries({ ...dialect?.headers, ...key, ...headers }).map(([name, value]) => [
    name.toLowerCase(),
    value,
  ]);
  return Object.fromEntries(Object.entries(Object.fromEntries(all)).filter(([, value]) => value !== null)) as Record<
    string,
    string
  >;
}

/** Takes figures only: a server never gets to name a URL, an API or a header. */
function parseList(body: unknown): ModelDefinition[] {
  const entries = [body, Object(body).data, Object(body).models].find(Array.isArray);
  if (!entries) throw new Error("its answer is not a list of models.");
  if (entries.length === 0) throw new Error("its server has none yet. Download or load one there.");
  if (entries.length > MAX_MODELS) throw new Error(`it lists more than the limit of ${MAX_MODELS} models.`);
  const isName = (value: unknown): value is string => typeof value === "string" && /^\P{Cc}{1,500}$/u.test(value);
  const size = (...values: unknown[]): number | undefined =>
    values.find((value): value is number => typeof value === "number" && value > 0);
  return entries.map(Object).flatMap((entry): ModelDefinition | [] => {
    const id = [entry.id, entry.name].find(isName)?.replace(entry.id ? "" : /^models\//, "");
    if (!id || /(^|[-/_])(embed|rerank)/i.test(id)) return [];
    const { input, output, cacheRead, cacheWrite } = Object(entry.cost);
    const levels = Object.entries(Object(entry.thinkingLevelMap)).filter(
      ([level, value]) => THINKING_LEVELS.some((known) => known === level) && (value === null || isName(value)),
    );
    const media = [entry.input, entry.architecture?.input_modalities].flat();
    return {
      id,
      name: [entry.display_name, entry.displayName, entry.id && entry.name].find(isName),
      reasoning: entry.reasoning === true,
      ...(levels.length > 0 && { thinkingLevelMap: Object.fromEntries(levels) }),
      input: media.includes("image") ? ["text", "image"] : ["text"],
      cost: { input: size(input), output: size(output), cacheRead: size(cacheRead), cacheWrite: size(cacheWrite) },
      contextWindow: size(
        entry.contextWindow,
        entry.max_model_len,
        entry.context_length,
        entry.context_window,
        entry.max_input_tokens,
        entry.inputTokenLimit,
        entry.meta?.n_ctx,
      ),
      maxTokens: size(entry.maxTokens, entry.max_completion_tokens, entry.outputTokenLimit),
    };
  });
}
