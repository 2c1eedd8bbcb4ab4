import { failureKind } from "pi-lib/model-basics";
import type { AssistantMessage } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import type { PlannedRetry } from "../../contracts/retry.ts";

export default function retry(pi: Pi): void {
  const conversation = pi.use("conversation");
  const settings = pi.use("settings");
  /** The retries made since the last good reply, and the means to end the wait for the next. */
  const state = pi.keep<{ attempt: number; waiting?: AbortController; failedEntryId?: string }>("state", () => ({
    attempt: 0,
  }));
  const cancel = (): void => state.waiting?.abort();

  /** The reply as a final failure, if its server asks for more patience than the user has. */
  function refuseLongWait(reply: AssistantMessage): AssistantMessage {
    if (!reply.retryAfterMs || failureKind(reply) !== "transient") return reply;
    const limitMs = settings.get("retry.provider.maxRetryDelayMs");
    if (limitMs === 0 || reply.retryAfterMs <= limitMs) return reply;
    const wait = `It asks for a wait of ${Math.ceil(reply.retryAfterMs / 1000)} s`;
    const errorMessage = `${reply.errorMessage} ${wait}, more than the ${limitMs / 1000} s that the setting retry.provider.maxRetryDelayMs allows.`;
    return { ...reply, errorMessage, errorKind: "fatal" };
  }

  function plan(reply: AssistantMessage, attempt: number): PlannedRetry | undefined {
    if (failureKind(reply) !== "transient") return undefined;
    const own = settings.get("retry.enabled") ? settings.get("retry.maxRetries") : 0;
    const maxAttempts = own + settings.get("retry.provider.maxRetries");
    if (attempt > maxAttempts) return undefined;
    const backoffMs = Math.min(
      settings.get("retry.baseDelayMs") * 2 ** (attempt - 1),
      settings.get("retry.maxAgentDelayMs"),
    );
    const delayMs = Math.max(backoffMs, reply.retryAfterMs ?? 0);
    return { attempt, maxAttempts, delayMs, errorMessage: reply.errorMessage ?? "The request failed." };
  }

  /** False if the wait was cut short. */
  async function wait(
    { attempt, maxAttempts, delayMs, errorMessage }: PlannedRetry,
    signal?: AbortSignal,
  ): Promise<boolean> {
    // Every other mode shows the events.
    if (pi.use("session").mode === "print") {
      pi.use("scope").warn(`Retry ${attempt} of ${maxAttempts} in ${delayMs / 1000} s: ${errorMessage}`);
    }
    const { setTimeout } = await import("node:timers/promises");
    return setTimeout(Math.min(delayMs, 2 ** 31 - 1), true, { signal }).catch(() => false);
  }

  async function end(finalError?: string): Promise<void> {
    const { attempt } = state;
    state.attempt = 0;
    if (attempt > 0) await conversation.emit({ type: "auto_retry_end", success: !finalError, attempt, finalError });
  }

  /** The failed reply stays in the file, but leaves the context. */
  async function forgetFailure(): Promise<void> {
    const log = pi.use("session-log").current;
    const entry = state.failedEntryId && log.getEntry(log.appendContextEdit(state.failedEntryId, null));
    if (entry) await conversation.emit({ type: "entry_appended", entry });
  }

  pi.on("message_end", ({ message }) =>
    message.role === "assistant" && message.retryAfterMs ? { message: refuseLongWait(message) } : undefined,
  );
  // Whichever of these two comes first follows a good reply.
  pi.on("tool_execution_start", () => (state.attempt > 0 ? end() : undefined));
  pi.on("turn_end", ({ outcome, messageEntryId }) => {
    state.failedEntryId = outcome === "error" ? messageEntryId : undefined;
    return state.attempt > 0 && outcome === "completed" ? end() : undefined;
  });
  pi.on("run_recovery", ({ message }) => {
    const next = plan(message, state.attempt + 1);
    if (!next) return undefined;
    return {
      async recover(signal) {
        state.attempt = next.attempt;
        state.waiting = new AbortController();
        const either = AbortSignal.any([signal, state.waiting.signal]);
        await conversation.emit({ type: "auto_retry_start", ...next });
        await forgetFailure();
        const hasWaited = await wait(next, either);
        if (!hasWaited) await end("Retry cancelled");
        return hasWaited;
      },
    };
  });
  pi.on("run_end", ({ message }) => end(message?.errorMessage ?? "Retry cancelled"));

  pi.provide("retry", {
    cancel,
    async run(request, { signal, onRetry } = {}) {
      for (let attempt = 1; ; attempt++) {
        const reply = refuseLongWait(await request());
        const next = plan(reply, attempt);
        if (!next) return reply;
        await onRetry?.(next);
        if (!(await wait(next, signal))) return { ...reply, stopReason: "aborted" };
      }
    },
  });
  pi.registerRpc("abort_retry", { handler: cancel });
  pi.registerRpc<{ enabled: boolean }>("set_auto_retry", {
    parameters: { required: ["enabled"], properties: { enabled: { type: "boolean" } } },
    handler: ({ enabled }) => settings.set("retry.enabled", enabled),
  });
}
