import type { CompactionEntry, SessionEntry } from "pi-lib/session";
import type { CompactionPreparation, CompactionResult, CompactionSettings } from "pi-lib/summary";
import type { Hook } from "pi-microkernel/plugin";

export interface Cause {
  reason: "manual" | "threshold" | "overflow";
  /** The request that overflowed is made again if the compaction succeeds. */
  willRetry: boolean;
}

export interface Compaction {
  /** Stops any run, then compacts. Rejects, with the context unchanged, if that fails, is cancelled or is aborted. */
  compact(customInstructions?: string): Promise<CompactionResult>;
  /** Stops the compaction in progress. A run that it is part of goes on. */
  abort(): void;
  isCompacting(): boolean;
  /** The settings in force for the present model. */
  settings(): CompactionSettings;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    compaction: Compaction;
  }
  interface Settings {
    "compaction.enabled": boolean;
    "compaction.reserveTokens": number;
    "compaction.keepRecentTokens": number;
    "compaction.modelOverrides": Record<string, { reserveTokens?: number; keepRecentTokens?: number }>;
  }
  interface Context {
    /** Starts a compaction, and does not wait for it. */
    compact(options?: {
      customInstructions?: string;
      onComplete?(result: CompactionResult): void;
      onError?(error: Error): void;
    }): void;
  }
  interface SessionEvents {
    compaction_start: Pick<Cause, "reason">;
    compaction_end: Cause & { result?: CompactionResult; aborted: boolean; errorMessage?: string };
  }
  interface Hooks {
    /** The cut is chosen. `cancel` ends the matter; otherwise the last summary given is used. A throw is reported. */
    session_before_compact: Hook<
      Cause & {
        preparation: CompactionPreparation;
        branchEntries: SessionEntry[];
        customInstructions?: string;
        signal: AbortSignal;
      },
      { cancel?: boolean; compaction?: CompactionResult }
    >;
    /** A compaction is in the log. Notify. */
    session_compact: Hook<Cause & { compactionEntry: CompactionEntry; fromExtension: boolean }>;
    /** A compaction failed, was cancelled or was aborted, and changed nothing. Notify. */
    session_compact_failed: Hook<Cause & { errorMessage?: string; aborted: boolean; fromExtension: boolean }>;
  }
}
