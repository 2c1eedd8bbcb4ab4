import type { CompactionEntry, ProjectedEntry } from "pi-lib/session";
import {
  type CompactionPreparation,
  type CompactionResult,
  type CompactionSettings,
  createSessionSummarizer,
  findSafeCuts,
  planCompaction,
  withoutCheckpoints,
  writeCompaction,
} from "pi-lib/summary";
import { estimateAllTokens } from "pi-lib/tokens";
import { messageOf } from "pi-microkernel/kernel";
import type { Scope, Services } from "pi-microkernel/plugin";
import type { Cause } from "../../contracts/compaction.ts";
import type { declareHooks } from "./hooks.ts";
import type { State } from "./index.ts";

interface Parts {
  scope: Scope;
  logs: Services["session-log"];
  conversation: Services["conversation"];
  state: State;
  hooks: ReturnType<typeof declareHooks>;
}

/** One compaction. The log is not touched until a good summary is in hand. */
export class Job {
  /** Undefined if there is nothing old enough to summarize. */
  readonly plan: CompactionPreparation | undefined;
  readonly #context: ProjectedEntry[];
  /** The reply that overflowed, which the next attempt must not see. */
  readonly #failedReply: ProjectedEntry | undefined;
  #fromExtension = false;
  #isDeclined = false;

  constructor(
    readonly parts: Parts,
    readonly cause: Cause,
    settings: CompactionSettings,
    tokensBefore: number,
  ) {
    const { entries } = parts.logs.current.buildSessionProjection();
    if (cause.willRetry) this.#failedReply = entries.findLast(({ messages }) => messages[0]?.role === "assistant");
    this.#context = entries.filter((entry) => entry !== this.#failedReply);
    // The provider has refused this context, so keeping all of it cannot be right, whatever the settings allow.
    const half = Math.floor(estimateAllTokens(withoutCheckpoints(this.#context.flatMap((e) => e.messages))) / 2);
    const keepRecentTokens = cause.willRetry ? Math.min(half, settings.keepRecentTokens) : settings.keepRecentTokens;
    this.plan = planCompaction(this.#context, { ...settings, keepRecentTokens }, tokensBefore);
  }

  /** As `run`, for a compaction that nobody asked for: says whether it succeeded. */
  attempt(signal: AbortSignal): Promise<boolean> {
    return this.run(signal).then(
      () => true,
      () => false, // `compaction_end` has told of it
    );
  }

  async run(outerSignal: AbortSignal, customInstructions?: string): Promise<CompactionResult> {
    const { conversation, hooks, state } = this.parts;
    const controller = new AbortController();
    const signal = AbortSignal.any([outerSignal, controller.signal]);
    state.controller = controller;
    await conversation.emit({ type: "compaction_start", reason: this.cause.reason });
    let stored: { result: CompactionResult; compactionEntry: CompactionEntry };
    try {
      const result = await this.#summarize(signal, customInstructions);
      this.#isDeclined = !result;
      if (!result || signal.aborted) throw new Error("Compaction cancelled.");
      stored = this.#store(result);
    } catch (error) {
      throw await this.#announceFailure(error, signal.aborted || this.#isDeclined);
    }
    await hooks.done(
      { ...this.cause, compactionEntry: stored.compactionEntry, fromExtension: this.#fromExtension },
      signal,
    );
    state.controller = undefined;
    await conversation.emit({ type: "compaction_end", ...this.cause, result: stored.result, aborted: false });
    return stored.result;
  }

  /** Undefined if an extension cancels. */
  async #summarize(signal: AbortSignal, customInstructions?: string): Promise<CompactionResult | undefined> {
    const { plan: preparation, cause, parts } = this;
    if (!preparation) throw new Error("Nothing to compact: the conversation is still short.");
    const { cancel, compaction } = await parts.hooks.before(() => {
      const branchEntries = parts.logs.current.getBranch();
      return { ...cause, preparation, branchEntries, customInstructions, signal };
    });
    if (cancel) return undefined;
    if (!compaction) {
      const summarizer = createSessionSummarizer(parts.scope, { source: "compaction", reason: cause.reason }, signal);
      return writeCompaction(summarizer, preparation, customInstructions);
    }
    this.#fromExtension = true;
    const { firstKeptEntryId = preparation.firstKeptEntryId, tokensBefore = preparation.tokensBefore } = compaction;
    return { ...compaction, firstKeptEntryId: this.#safeCutAt(firstKeptEntryId), tokensBefore };
  }

  /** Moves an extension's cut back if it parts a call from its result. An id that is not on the branch keeps nothing. */
  #safeCutAt(id: string): string {
    const steps = this.#context.map(({ messages }) => withoutCheckpoints(messages));
    const index = this.#context.findIndex(({ sourceEntry }) => sourceEntry.id === id);
    const firstSaid = steps.findIndex((step, at) => at >= index && step.length > 0);
    const safe = findSafeCuts(steps).findLast((cut) => cut <= firstSaid) ?? index;
    return safe < index ? (this.#context[safe]?.sourceEntry.id ?? id) : id;
  }

  #store(result: CompactionResult): { result: CompactionResult; compactionEntry: CompactionEntry } {
    const log = this.parts.logs.current;
    const entry = this.#failedReply && log.getEntry(log.appendContextEdit(this.#failedReply.sourceEntry.id, null));
    if (entry) void this.parts.conversation.emit({ type: "entry_appended", entry });
    const { summary, firstKeptEntryId, tokensBefore, details, usage } = result;
    const id = log.appendCompaction(summary, firstKeptEntryId, tokensBefore, details, this.#fromExtension, usage);
    return {
      result: { ...result, estimatedTokensAfter: estimateAllTokens(log.contextMessages()) },
      compactionEntry: log.getEntry(id) as CompactionEntry, // it was just written
    };
  }

  /** Gives the error for the caller. */
  async #announceFailure(cause: unknown, aborted: boolean): Promise<Error> {
    const { conversation, hooks, scope, state } = this.parts;
    const isAutomatic = this.cause.reason !== "manual";
    const errorMessage = aborted ? undefined : `Compaction failed: ${messageOf(cause)}`;
    state.controller = undefined;
    // An extension that declined cost nothing, and may think otherwise at the next step.
    state.hasFailed = isAutomatic && !this.#isDeclined;
    await conversation.emit({ type: "compaction_end", ...this.cause, willRetry: false, aborted, errorMessage });
    await hooks.failed({ ...this.cause, aborted, errorMessage, fromExtension: this.#fromExtension });
    // Print mode shows no events.
    if (errorMessage && isAutomatic && scope.get("session")?.mode === "print") scope.warn(errorMessage);
    return Object.assign(new Error(aborted ? "Compaction cancelled." : messageOf(cause), { cause }), {
      isAnnounced: true,
    });
  }
}
