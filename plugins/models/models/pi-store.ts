/** `models-store.json`, where Pi keeps the catalogues that it has fetched. */
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { cachePath, readCache } from "./catalog.ts";
import { isValidModel } from "./models-file.ts";
import type { ModelDefinition } from "./provider-types.ts";

/** One provider's part. The store may have megabytes, which no start should parse twice. */
interface Excerpt {
  modifiedAt: number;
  models: ModelDefinition[];
}

/** A gateway serves each of these at its own base URL. Any other API needs an address, and so a rule of the plugin's. */
const AT_BASE_URL = ["openai-completions", "openai-responses"];
const EMPTY_BYTES = "{}\n".length;

/** Where a key goes, and under whose identity, is for the provider's plugin alone to say. */
function adopt(entry: unknown): ModelDefinition | [] {
  const { api, baseUrl, headers, provider, ...model } = Object(entry);
  if (AT_BASE_URL.includes(api)) model.api = api;
  return (model.type ?? "chat") === "chat" && isValidModel(model) ? model : [];
}

/** Gives the function that lists a provider's chat models. */
export function openPiStore(agentDir: string): (provider: string) => ModelDefinition[] {
  const storePath = join(agentDir, "models-store.json");
  let parsed: { modifiedAt: number; store?: Record<string, { models?: unknown } | null> } | undefined;
  return (provider) => {
    const stats = statSync(storePath, { throwIfNoEntry: false });
    if (!stats || stats.size <= EMPTY_BYTES) return [];
    const path = cachePath(agentDir, provider, "pi");
    const excerpt = readCache<Excerpt>(path);
    if (excerpt?.modifiedAt === stats.mtimeMs && Array.isArray(excerpt.models)) return excerpt.models;
    if (parsed?.modifiedAt !== stats.mtimeMs) parsed = { modifiedAt: stats.mtimeMs, store: readCache(storePath) };
    const stored = parsed.store?.[provider]?.models;
    const models = Array.isArray(stored) ? stored.flatMap(adopt) : [];
    try {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, JSON.stringify({ modifiedAt: stats.mtimeMs, models } satisfies Excerpt));
    } catch {
      // Without the excerpt, the next start reads the store again.
    }
    return models;
  };
}
