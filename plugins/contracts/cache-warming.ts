import type { Hook } from "pi-microkernel/plugin";

export type CacheWarmingAction = "warm" | "stop";

export type CacheWarmingMode = "off" | "streaming" | "idle";

/** Whether one refresh pays. Costs are in US dollars. */
export interface CacheWarmingDecision {
  /** `streaming` until the run has settled. */
  phase: "streaming" | "idle";
  warmCost: number;
  /** How much more the next request costs if the cache is gone. */
  missCost: number;
  /** The chance that there is a next request in time. */
  continuationProbability: number;
  expectedSavings: number;
  /** False if the prompt's size or the model's prices are unknown. */
  economicsAvailable: boolean;
  action: CacheWarmingAction;
}

export interface CacheWarmingStatus {
  state: "inactive" | "scheduled" | "refreshing";
  /** Why it is inactive. */
  reason?: string;
  nextWarmAt?: number;
  /** The next decision as things stand, or the one that ended the warming. */
  decision?: CacheWarmingDecision;
  /** A plugin changed the decision's `action`. */
  extensionOverride?: boolean;
}

export type DecisionEvent = Pick<CacheWarmingDecision, "warmCost" | "missCost" | "continuationProbability" | "action">;

declare module "pi-microkernel/plugin" {
  interface Services {
    "cache-warming": () => CacheWarmingStatus;
  }
  interface Settings {
    cacheWarming: CacheWarmingMode;
    "notices.cacheWarming": boolean;
  }
  interface Hooks {
    /** A prompt cache is about to expire. Transform; the last `action` wins, and `stop` holds until the next turn. */
    cache_warming_decision: Hook<DecisionEvent, { action?: CacheWarmingAction }>;
  }
}
