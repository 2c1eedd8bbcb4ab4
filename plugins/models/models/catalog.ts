import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { ModelDefinition } from "./provider-types.ts";

/** Prices are per million tokens: input, output, cache read, cache write. `more` holds any other fields of a model. */
export type CatalogRow = [
  id: string,
  name: string,
  contextWindow: number,
  maxTokens: number,
  prices: number[],
  hasImages: 0 | 1,
  thinking: boolean | string,
  more?: Partial<ModelDefinition>,
];

/** `catalog.json`. A row's `thinking` is a yes or no, or the efforts that the model takes, with spaces between. */
export interface Catalog {
  source: string;
  date: string;
  models: CatalogRow[];
}

/** What a provider's server last listed. */
export interface ServerList {
  baseUrl?: string;
  checkedAt?: number;
  models?: ModelDefinition[];
  /** What an extension's `refreshModels` asked to keep. */
  stored?: unknown;
}

const LEVELS = ["minimal", "low", "medium", "high", "xhigh", "max"];

/** Where the user's own copy of a provider's catalogue, of its server's list, or of Pi's, is kept. */
export function cachePath(agentDir: string, provider: string, kind: "catalog" | "server" | "pi"): string {
  return join(agentDir, "catalogs", `${encodeURIComponent(provider)}.${kind}.json`);
}

/** A cached file. A damaged one counts as absent: the next refresh writes it again. */
export function readCache<T>(path: string): T | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false }) && JSON.parse(readFileSync(path, "utf8"));
  } catch {
    return undefined;
  }
}

/** The newer of the catalogue in a plugin's folder and the one that `pi update --models` fetched. */
export function readCatalog(dir: string, updatedPath: string): ModelDefinition[] {
  const path = join(dir, "catalog.json");
  const shipped: Catalog | undefined =
    statSync(path, { throwIfNoEntry: false }) && JSON.parse(readFileSync(path, "utf8"));
  const updated = readCache<Catalog>(updatedPath);
  const newest = Array.isArray(updated?.models) && updated.date >= (shipped?.date ?? "") ? updated : shipped;
  return newest?.models.map(expand) ?? [];
}

function expand([id, name, contextWindow, maxTokens, prices, hasImages, thinking, more]: CatalogRow): ModelDefinition {
  const [input = 0, output = 0, cacheRead = 0, cacheWrite = 0] = prices;
  return {
    id,
    name,
    contextWindow,
    maxTokens,
    input: hasImages ? ["text", "image"] : ["text"],
    reasoning: thinking !== false,
    ...(typeof thinking === "string" && { thinkingLevelMap: levelMap(thinking.split(" ")) }),
    ...more,
    cost: { input, output, cacheRead, cacheWrite, ...more?.cost },
  };
}

/** Among efforts, `none` is an effort that turns thinking off, and `off` is a switch that does. */
function levelMap(efforts: string[]): ModelDefinition["thinkingLevelMap"] {
  const off = efforts.includes("none") ? { off: "none" } : efforts.includes("off") ? {} : { off: null };
  return { ...off, ...Object.fromEntries(LEVELS.map((level) => [level, efforts.includes(level) ? level : null])) };
}
