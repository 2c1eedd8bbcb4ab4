import { textOf } from "pi-lib/messages";
import type { SessionEntry, SessionLog } from "pi-lib/session";
import type { NavigateOptions, NavigateResult, TreePreparation } from "../../contracts/session-navigation.ts";
import type { TreeHooks } from "./index.ts";

const ABORTED = { cancelled: true, aborted: true };

/** The text of an entry that the user can edit and send again. */
function editableText(entry: SessionEntry): string | undefined {
  if (entry.type === "custom_message") return textOf(entry.content ?? "");
  return entry.type === "message" && entry.message.role === "user" ? textOf(entry.message.content ?? "") : undefined;
}

/** Moves the leaf, unless a plugin cancels, the user aborts or the summary fails. */
export async function move(
  log: SessionLog,
  hooks: TreeHooks,
  { targetId, signal, summarize = false, ...options }: NavigateOptions & { targetId: string; signal: AbortSignal },
): Promise<NavigateResult & { hasMoved?: boolean; fromExtension?: boolean }> {
  const target = log.getEntry(targetId);
  if (!target) throw new Error(`Entry ${targetId} not found in this session.`);
  const editorText = editableText(target);
  const newLeafId = editorText === undefined ? targetId : target.parentId;
  const oldLeafId = log.getLeafId();
  if (targetId === oldLeafId && editorText === undefined) return { cancelled: false };

  const { commonAncestorId, entries: entriesToSummarize } = log.divergeFrom(targetId);
  const asked = { ...options, targetId, oldLeafId, commonAncestorId, entriesToSummarize, userWantsSummary: summarize };
  const { answer = {} } = await hooks.before({ preparation: asked, signal }, signal);
  const { cancel, summary: offered, ...overrides } = answer;
  if (cancel) return { cancelled: true };
  const changed = Object.entries(overrides).filter(([, value]) => value !== undefined);
  const preparation: TreePreparation = { ...asked, ...Object.fromEntries(changed) };

  let summary = summarize ? offered : undefined;
  if (summarize && !summary && entriesToSummarize.length > 0 && !signal.aborted) {
    try {
      summary = await hooks.summarize({ preparation, signal }, signal);
      if (!summary) throw new Error("No plugin can summarize the branch. Move without a summary.");
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }
  if (signal.aborted) return ABORTED;

  const fromExtension = summary && summary === offered;
  const summaryId =
    summary && log.branchWithSummary(newLeafId, summary.summary, summary.details, fromExtension, summary.usage);
  if (!summaryId && newLeafId) log.branch(newLeafId);
  else if (!summaryId) log.resetLeaf();
  const summaryEntry = summaryId ? log.lastOnBranch("branch_summary") : undefined;
  if (preparation.label) log.appendLabelChange(summaryId ?? targetId, preparation.label);
  return { cancelled: false, editorText, summaryEntry, fromExtension, hasMoved: true };
}
