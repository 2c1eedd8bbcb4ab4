import type { BranchSummaryEntry, SessionEntry } from "pi-lib/session";
import type { Usage } from "pi-microkernel/kernel";
import type { Hook } from "pi-microkernel/plugin";

export interface NavigateOptions {
  /** Records a summary of the branch that is left at the place that is entered. */
  summarize?: boolean;
  customInstructions?: string;
  /** `customInstructions` replace the summary's prompt instead of adding to it. */
  replaceInstructions?: boolean;
  /** A label for the summary, or else for the target. */
  label?: string;
}

export interface TreePreparation extends Omit<NavigateOptions, "summarize"> {
  targetId: string;
  oldLeafId: string | null;
  commonAncestorId: string | null;
  /** The entries of the branch that is left, oldest first. */
  entriesToSummarize: SessionEntry[];
  userWantsSummary: boolean;
}

export interface BranchSummary {
  summary: string;
  details?: unknown;
  usage?: Usage;
}

type TreeAnswer = Omit<NavigateOptions, "summarize"> & { cancel?: boolean; summary?: BranchSummary };

export interface NavigateResult {
  cancelled: boolean;
  /** The summary was aborted, and the leaf has not moved. */
  aborted?: boolean;
  /** The target was a user or custom message: the leaf is now its parent, and this is its text to edit. */
  editorText?: string;
  summaryEntry?: BranchSummaryEntry;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "session-navigation": { navigate(targetId: string, options?: NavigateOptions): Promise<NavigateResult> };
  }
  interface CommandContext {
    navigateTree(targetId: string, options?: NavigateOptions): Promise<NavigateResult>;
  }
  interface Hooks {
    /** The leaf is about to move. `cancel` ends the matter; otherwise the last answer may bring a summary or change the options. */
    session_before_tree: Hook<{ preparation: TreePreparation; signal: AbortSignal; answer?: TreeAnswer }, TreeAnswer>;
    /** The user wants a summary of the branch that is left. The first answer is stored. A throw leaves the leaf where it is. */
    branch_summarize: Hook<{ preparation: TreePreparation; signal: AbortSignal }, BranchSummary>;
    /** The leaf has moved. Notify. */
    session_tree: Hook<{
      newLeafId: string | null;
      oldLeafId: string | null;
      summaryEntry?: BranchSummaryEntry;
      fromExtension?: boolean;
    }>;
  }
}
