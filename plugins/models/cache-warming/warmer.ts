import {
  CACHE_WARMING_MAX_AGE_MS,
  CACHE_WARMING_MAX_IDLE_AGE_MS,
  evaluateCacheWarming,
  getCacheWarmingDelayMs,
  getCacheWarmingRequestOptions,
  getPromptCacheTtlMs,
  isCacheWarmingReplayable,
} from "pi-lib/cache-policy";
import { type AssistantMessage, messageOf } from "pi-microkernel/kernel";
import type { Context, Pi } from "pi-microkernel/plugin";
import type { CacheWarmingDecision, CacheWarmingStatus, DecisionEvent } from "../../contracts/cache-warming.ts";
import type { TurnRequest } from "../models/types.ts";

/** The keeping warm of one request's cache. */
interface Job {
  request: TurnRequest;
  sentAt: number;
  ttlMs: number;
  delayMs: number;
  phase: CacheWarmingDecision["phase"];
  /** When the cache was last written or read. */
  touchedAt: number;
  isRefreshing: boolean;
  timer?: NodeJS.Timeout;
  ending: AbortController;
}

/** After these the next request starts differently, so the cache is of no use to it. */
const CHANGES = ["model_select", "thinking_level_select", "session_compact", "session_tree"] as const;

const dollars = (value: number): string => `$${value.toFixed(3)}`;
const promptTokensOf = ({ usage }: AssistantMessage): number => usage.input + usage.cacheRead + usage.cacheWrite;

/** Sends the last turn's request again, for one token, shortly before its cache would expire. */
export class Warmer {
  #job: Job | undefined;
  #stopped: Omit<CacheWarmingStatus, "state"> = {};

  constructor(
    readonly pi: Pi,
    readonly ctx: Context,
    readonly decide: (event: DecisionEvent, signal: AbortSignal) => Promise<DecisionEvent> | DecisionEvent,
  ) {
    pi.defer(() => this.#stop("the session has ended"));
    for (const hook of CHANGES) pi.on(hook, () => this.#stop("the next request cannot use this cache"));
    pi.on("settings_changed", () => this.#schedule());
    pi.on("turn_end", ({ message }) => {
      if (message.stopReason === "error") this.#stop("the last request failed");
    });
    pi.on("agent_settled", () => {
      if (this.#job) this.#job.phase = "idle";
      this.#schedule();
    });
    pi.on("session_report", ({ lines }) => void lines.push(`Cache warming: ${describe(this.status())}`));
  }

  follow(request: TurnRequest): void {
    const { model, options } = request;
    const ttlMs = getPromptCacheTtlMs(model, options) ?? 0;
    const delayMs = getCacheWarmingDelayMs(ttlMs);
    this.#stop(delayMs ? "the request cannot be repeated for one token" : "the model has no cache lifetime to go by");
    if (!delayMs || !isCacheWarmingReplayable(model, options)) return;
    const [sentAt, ending] = [Date.now(), new AbortController()];
    this.#job = { request, sentAt, ttlMs, delayMs, ending, phase: "streaming", touchedAt: sentAt, isRefreshing: false };
    this.#schedule();
  }

  status(): CacheWarmingStatus {
    const job = this.#job;
    if (!job) return { state: "inactive", ...this.#stopped };
    const decision = this.#evaluate(job);
    if (job.isRefreshing) return { state: "refreshing", decision };
    return { state: "scheduled", nextWarmAt: job.touchedAt + job.delayMs, decision };
  }

  #stop(reason: string, more?: Partial<CacheWarmingStatus>): void {
    clearTimeout(this.#job?.timer);
    this.#job?.ending.abort();
    this.#job = undefined;
    this.#stopped = { reason, ...more };
  }

  #schedule(): void {
    const job = this.#job;
    if (!job) return;
    const mode = this.pi.use("settings").get("cacheWarming");
    const isIdle = job.phase === "idle";
    const dueAt = job.touchedAt + job.delayMs;
    if (mode === "off" || (mode === "streaming" && isIdle)) this.#stop(`the setting cacheWarming is "${mode}"`);
    else if (dueAt - job.sentAt > (isIdle ? CACHE_WARMING_MAX_IDLE_AGE_MS : CACHE_WARMING_MAX_AGE_MS))
      this.#stop("the next refresh would come too long after the last request");
    else if (!job.isRefreshing) {
      clearTimeout(job.timer);
      const fail = (error: unknown): unknown => job === this.#job && this.#stop(messageOf(error));
      job.timer = setTimeout(() => this.#refresh(job).catch(fail), dueAt - Date.now()).unref();
    }
  }

  #evaluate({ request, phase }: Job): CacheWarmingDecision {
    const measured = this.pi
      .use("session-log")
      .current.contextMessages()
      .findLast((message): message is AssistantMessage => message.role === "assistant" && promptTokensOf(message) > 0);
    return evaluateCacheWarming(request.model, measured ? promptTokensOf(measured) : 0, phase);
  }

  async #refresh(job: Job): Promise<void> {
    const { pi } = this;
    const { signal } = job.ending;
    const { model, context, options } = job.request;
    job.isRefreshing = true;
    const decision = this.#evaluate(job);
    const { warmCost, missCost, continuationProbability } = decision;
    const event = { warmCost, missCost, continuationProbability, action: decision.action };
    const { action } = await this.decide(event, signal);
    if (signal.aborted) return;
    if (action === "stop") {
      const extensionOverride = decision.action !== action;
      const reason = extensionOverride ? "a plugin stopped it" : "a refresh would save too little";
      return this.#stop(reason, { decision: { ...decision, action }, extensionOverride });
    }
    // The machine may have slept. A late refresh would pay for the whole prompt.
    if (Date.now() - job.touchedAt >= job.ttlMs) return this.#stop("the cache has expired");

    job.touchedAt = Date.now();
    const repeated = { ...options, onEvent: undefined, isTurn: false, isObserved: true };
    const reply = await pi.use("models").stream(model, context, getCacheWarmingRequestOptions(repeated, signal));
    const { usage } = reply;
    if (usage.totalTokens > 0) {
      pi.appendUsage({ kind: "cache_warm", provider: model.provider, model: model.id, usage });
      if (pi.use("settings").get("notices.cacheWarming"))
        this.ctx.ui?.notify(`Refreshed the prompt cache for ${dollars(usage.cost.total)}.`);
    }
    if (signal.aborted) return;
    if (reply.stopReason === "error") return this.#stop(`a refresh failed: ${reply.errorMessage}`);
    if (usage.cacheRead === 0) return this.#stop("a refresh found nothing in the cache");
    job.isRefreshing = false;
    this.#schedule();
  }
}

function describe({ state, reason, nextWarmAt = 0, decision }: CacheWarmingStatus): string {
  if (state === "inactive" || !decision) return `stopped, since ${reason}`;
  if (state === "refreshing") return "refreshing now";
  const plan = `will ${decision.action} in ${Math.max(0, Math.round((nextWarmAt - Date.now()) / 1000))} s`;
  return `${plan} (a refresh costs ${dollars(decision.warmCost)}, a miss ${dollars(decision.missCost)})`;
}
