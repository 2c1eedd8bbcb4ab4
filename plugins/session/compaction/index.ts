import { failureKind } from "pi-lib/model-basics";
import type { CompactionResult, CompactionSettings } from "pi-lib/summary";
import { calculateContextTokens } from "pi-lib/tokens";
import type { AssistantMessage } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import type { Cause } from "../../contracts/compaction.ts";
import { declareHooks } from "./hooks.ts";

/** What has been tried, so that nothing is tried in a loop. */
export interface State {
  /** Set while a compaction is in progress. */
  controller?: AbortController;
  /** A compaction failed in this run. Only an overflow is worth another. */
  hasFailed?: boolean;
  /** An overflow was met with a compaction, and no whole reply has come since. */
  hasRecovered?: boolean;
}

export default function compaction(pi: Pi): void {
  const conversation = pi.use("conversation");
  const choice = pi.use("model-choice");
  const settings = pi.use("settings");
  const contextTokens = pi.use("context-tokens");
  const state = pi.keep<State>("state", () => ({}));
  const parts = { scope: pi.use("scope"), logs: pi.use("session-log"), conversation, state, hooks: declareHooks(pi) };
  const windowTokens = (): number => choice.answeringModel?.contextWindow || Number.POSITIVE_INFINITY;

  /** Budgets that a small window cannot hold are scaled down, or it would be compacted always, or never. */
  function settingsInForce(): CompactionSettings {
    const own = settings.get("compaction.modelOverrides")[`${choice.model?.provider}/${choice.model?.id}`];
    const reserve = own?.reserveTokens ?? settings.get("compaction.reserveTokens");
    const keep = own?.keepRecentTokens ?? settings.get("compaction.keepRecentTokens");
    const reserveTokens = reserve < windowTokens() ? reserve : Math.floor(windowTokens() / 4);
    const keepRecentTokens = Math.min(keep, Math.floor((windowTokens() - reserveTokens) / 2));
    return { enabled: settings.get("compaction.enabled"), reserveTokens, keepRecentTokens };
  }

  function isNearLimit(tokens: number): boolean {
    return tokens > windowTokens() - settingsInForce().reserveTokens;
  }

  /** The reply failed, or stopped short of its own limit, for want of room. */
  function ranOutOfRoom(reply: AssistantMessage): boolean {
    if (reply.stopReason !== "length") return failureKind(reply) === "overflow";
    const isEarly = reply.usage.output < (choice.answeringModel?.maxTokens ?? 0);
    const hasCalls = reply.content.some(({ type }) => type === "toolCall");
    return isEarly && !hasCalls && isNearLimit(calculateContextTokens(reply.usage));
  }

  async function createJob(cause: Cause) {
    const { Job } = await import("./job.ts");
    return new Job(parts, cause, settingsInForce(), contextTokens());
  }

  function compactIfFull(reason: Cause["reason"], signal: AbortSignal): Promise<unknown> | undefined {
    const isAllowed = settings.get("compaction.enabled") && !state.hasFailed && !signal.aborted;
    if (!isAllowed || !isNearLimit(contextTokens())) return undefined;
    return createJob({ reason, willRetry: false }).then((job) => job.plan && job.attempt(signal));
  }

  async function compact(customInstructions?: string): Promise<CompactionResult> {
    if (state.controller) throw new Error("A compaction is already in progress.");
    if (conversation.activity() === "run") await conversation.abort();
    return conversation.occupy("compaction", async (signal) => {
      const job = await createJob({ reason: "manual", willRetry: false });
      return job.run(signal, customInstructions?.trim() || undefined);
    });
  }

  pi.on("turn_prepare", ({ signal }) => compactIfFull("threshold", signal)?.then(() => {}));
  pi.on("run_end", async ({ message, signal }) => {
    // After a failed request the summary's would most likely fail too. The next prompt checks again.
    if (!message || message.stopReason === "error") return;
    await compactIfFull(failureKind(message, windowTokens()) === "overflow" ? "overflow" : "threshold", signal);
  });
  pi.on("run_recovery", async ({ message }) => {
    if (!settings.get("compaction.enabled") || state.hasRecovered || !ranOutOfRoom(message)) return undefined;
    state.hasRecovered = true;
    const job = await createJob({ reason: "overflow", willRetry: true });
    return job.plan && { recover: (signal) => job.attempt(signal) };
  });
  pi.on("turn_end", ({ message: { stopReason } }) => {
    if (stopReason === "stop" || stopReason === "toolUse") state.hasRecovered = false;
  });
  pi.on("agent_settled", () => {
    state.hasFailed = false;
    state.hasRecovered = false;
  });

  const isCompacting = (): boolean => state.controller !== undefined || conversation.activity() === "compaction";
  pi.provide(
    "compaction",
    { compact, isCompacting, abort: () => state.controller?.abort(), settings: settingsInForce },
    {
      context: {
        compact:
          (caller) =>
          ({ customInstructions, onComplete, onError } = {}) => {
            compact(customInstructions)
              .then(onComplete, onError ?? passIfAnnounced)
              .catch((error) => caller.report(error, "compact"));
          },
      },
    },
  );
  pi.registerCommand("compact", {
    description: "Replace older turns with a summary",
    argumentHint: "[instructions]",
    handler: (instructions, ctx) => (ctx.hasUI ? compact(instructions).catch(passIfAnnounced) : compact(instructions)),
  });
  pi.registerRpc<{ customInstructions?: string }>("compact", {
    parameters: { properties: { customInstructions: { type: "string" } } },
    handler: ({ customInstructions }) => compact(customInstructions),
  });
  pi.registerRpc<{ enabled: boolean }>("set_auto_compaction", {
    parameters: { required: ["enabled"], properties: { enabled: { type: "boolean" } } },
    handler: ({ enabled }) => settings.set("compaction.enabled", enabled),
  });
  pi.on("rpc_state", () => ({
    isCompacting: isCompacting(),
    autoCompactionEnabled: settings.get("compaction.enabled"),
  }));
}

/** A failure that `compaction_end` has carried to the user is not told a second time. */
function passIfAnnounced(error: Error & { isAnnounced?: boolean }): void {
  if (!error.isAnnounced) throw error;
}
