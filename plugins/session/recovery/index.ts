import { callsOf, failedResult, type SessionLog } from "pi-lib/session";
import { resultMessage, type ToolCall, type ToolResultMessage } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";

const INTERRUPTED =
  "This call was interrupted: the agent stopped before it had a result. It may have run in part or in full, so check before repeating it.";

/** Results that are in the log may stay in the stash up to this size, which saves a write in most turns. */
const STASH_SLACK_CHARS = 64 * 1024;

/** `replyId` tells calls apart, since some providers use the same call ids in every reply. */
interface Stashed {
  replyId: string;
  message: ToolResultMessage;
}

function parseStashed(json: string): Stashed[] {
  try {
    return [JSON.parse(json)];
  } catch {
    return []; // it was cut off as it was written, so its call counts as interrupted
  }
}

/** The calls of the branch's last reply that have no result yet, if nothing but results has followed it. */
function openCalls(log: SessionLog): { replyId: string; calls: ToolCall[] } | undefined {
  const answered = new Set<string>();
  for (const entry of log.walkBack()) {
    if (entry.type === "message" && entry.message.role === "toolResult") answered.add(entry.message.toolCallId);
    else if (entry.type === "message") {
      return { replyId: entry.id, calls: callsOf(entry.message).filter(({ id }) => !answered.has(id)) };
    } else if (["custom_message", "compaction", "branch_summary"].includes(entry.type)) break;
  }
  return undefined;
}

export default function sessionRecovery(pi: Pi): void {
  const logs = pi.use("session-log");
  const { reason } = pi.use("session");
  const state = pi.keep("state", () => ({ stashedChars: 0 }));

  /** The calls of this turn's reply, found once: a reply may have thousands. */
  let turn: { replyId: string; calls: Map<string, ToolCall> } | undefined;
  pi.on("turn_start", () => {
    turn = undefined;
  });

  // The loop stores results in call order, so one may wait long for a slower call or handler.
  pi.on("tool_execution_end", ({ toolCallId, parentToolCallId, ...outcome }) => {
    if (parentToolCallId || !logs.current.isPersisted()) return;
    const open = turn ? undefined : openCalls(logs.current);
    if (open) turn = { replyId: open.replyId, calls: new Map(open.calls.map((call) => [call.id, call])) };
    const toolCall = turn?.calls.get(toolCallId);
    if (!turn || !toolCall) return;
    const json = JSON.stringify({
      replyId: turn.replyId,
      message: resultMessage({ ...outcome, toolCall }),
    } satisfies Stashed);
    state.stashedChars += json.length;
    logs.current.stored?.stash(json);
  });

  function clearAbove(chars: number): void {
    if (state.stashedChars <= chars) return;
    logs.current.stored?.clearStash();
    state.stashedChars = 0;
  }
  pi.on("turn_end", () => clearAbove(STASH_SLACK_CHARS));
  pi.on("agent_end", () => clearAbove(0));

  pi.on("session_log_opened", () => {
    // A fork ends where the user chose, not where a run broke off.
    if (reason === "fork") return;
    const log = logs.current;
    const open = openCalls(log);
    const stashed = (log.stored?.stashed() ?? []).flatMap(parseStashed);
    for (const call of open?.calls ?? []) {
      const found = stashed.find(({ replyId, message }) => replyId === open?.replyId && message.toolCallId === call.id);
      log.appendMessage(found?.message ?? failedResult(call, INTERRUPTED, Date.now()));
    }
    log.stored?.clearStash();
  });
}
