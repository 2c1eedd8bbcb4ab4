import type { AssistantMessage, MaybePromise } from "pi-microkernel/kernel";

/** A retry that is about to be waited for. */
export interface PlannedRetry {
  /** From 1. */
  attempt: number;
  maxAttempts: number;
  delayMs: number;
  errorMessage: string;
}

export interface Retry {
  /** Makes a request outside the loop, again and again as the settings allow, and gives its last reply. */
  run(
    request: () => Promise<AssistantMessage>,
    options?: { signal?: AbortSignal; onRetry?(retry: PlannedRetry): MaybePromise<unknown> },
  ): Promise<AssistantMessage>;
  /** Gives up the retry that the conversation is waiting for, if any. */
  cancel(): void;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    retry: Retry;
  }
  interface SessionEvents {
    auto_retry_start: PlannedRetry;
    auto_retry_end: { success: boolean; attempt: number; finalError?: string };
  }
  interface Settings {
    "retry.enabled": boolean;
    "retry.maxRetries": number;
    "retry.baseDelayMs": number;
    "retry.maxAgentDelayMs": number;
    "retry.provider.maxRetries": number;
    "retry.provider.maxRetryDelayMs": number;
  }
}
