export interface ContextUsage {
  /** Null from a compaction until the next reply. */
  tokens: number | null;
  contextWindow: number;
  percent: number | null;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    /** Undefined without a model. Looks only at the messages that are new since the last call. */
    "context-usage": () => ContextUsage | undefined;
    /** The same count, with an estimate in place of null. */
    "context-tokens": () => number;
  }
  interface Context {
    getContextUsage(): ContextUsage | undefined;
  }
}
