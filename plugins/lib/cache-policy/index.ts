/** When a prompt cache is worth a request that only keeps it alive. The names are those of `pi-ai`. */
import { clampThinkingLevel, costOf } from "pi-lib/model-basics";
import type { CacheWarmingDecision } from "../../contracts/cache-warming.ts";
import type { Model, StreamOptions } from "../../models/models/types.ts";

/** How long after a turn's request its cache is kept warm at most: during the run, and after it. */
export const CACHE_WARMING_MAX_AGE_MS = 60 * 60_000;
export const CACHE_WARMING_MAX_IDLE_AGE_MS = 30 * 60_000;
/** In US dollars. */
export const CACHE_WARMING_MINIMUM_EXPECTED_SAVINGS = 0.05;
export const CACHE_WARMING_IDLE_CONTINUATION_PROBABILITY = 0.15;

const MIN_MARGIN_MS = 10_000;
const CLAUDE_APIS = ["anthropic-messages", "bedrock-converse-stream"];

type Options = Pick<StreamOptions, "cacheRetention" | "reasoning">;

/** The wait from one request to its refresh. Undefined if the cache lives too briefly to be refreshed in time. */
export function getCacheWarmingDelayMs(ttlMs: number): number | undefined {
  const delayMs = Math.floor(ttlMs - Math.max(ttlMs / 10, MIN_MARGIN_MS));
  return delayMs > 0 ? delayMs : undefined;
}

/** How long the provider keeps what a request caches, if the model says. */
export function getPromptCacheTtlMs(model: Model, { cacheRetention = "short" }: Options = {}): number | undefined {
  if (cacheRetention === "none") return undefined;
  const tier = model.compat?.supportsLongCacheRetention === false ? "short" : cacheRetention;
  return (model.promptCache?.[tier] ?? 0) * 1000 || undefined;
}

/** Whether the request can be sent again for one token of output, and still find its cache. */
export function isCacheWarmingReplayable(model: Model, { reasoning = "off" }: Options = {}): boolean {
  if (model.api === "openai-codex-responses" || model.compat?.supportsMaxOutputTokens === false) return false;
  // Claude's cache is keyed by the thinking budget, and no budget fits in one token.
  const hasBudget = CLAUDE_APIS.includes(model.api) && !model.compat?.forceAdaptiveThinking;
  return !hasBudget || clampThinkingLevel(model, reasoning) === "off";
}

export function getCacheWarmingRequestOptions<Given extends object>(options: Given, signal: AbortSignal) {
  return { ...options, signal, maxTokens: 1, maxRetries: 0, disableContinuation: true };
}

export function evaluateCacheWarming(
  model: Model,
  promptTokens: number,
  phase: CacheWarmingDecision["phase"],
): CacheWarmingDecision {
  const price = (tokens: object): number =>
    costOf(model, { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, ...tokens }).total;
  const hitCost = price({ cacheRead: promptTokens });
  // A provider with no price for writing its cache charges a miss as plain input.
  const coldCost = price({ cacheWrite: promptTokens }) || price({ input: promptTokens });
  const warmCost = price({ cacheRead: promptTokens, output: 1 });
  const missCost = Math.max(0, coldCost - hitCost);
  const continuationProbability = phase === "idle" ? CACHE_WARMING_IDLE_CONTINUATION_PROBABILITY : 1;
  const expectedSavings = continuationProbability * missCost - warmCost;
  const action = expectedSavings >= CACHE_WARMING_MINIMUM_EXPECTED_SAVINGS ? "warm" : "stop";
  const economicsAvailable = coldCost > 0;
  return { phase, warmCost, missCost, continuationProbability, expectedSavings, economicsAvailable, action };
}
