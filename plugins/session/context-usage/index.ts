import type { SessionLog } from "pi-lib/session";
import { calculateContextTokens, estimateAllTokens, estimateTokens, reportedUsage } from "pi-lib/tokens";
import type { AgentMessage } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import type { ContextUsage } from "../../contracts/context-usage.ts";

interface Tally {
  messages: readonly AgentMessage[];
  seen: number;
  tokens: number;
  isFreshlyCompacted: boolean;
}

export default function contextUsage(pi: Pi): void {
  const logs = pi.use("session-log");
  const choice = pi.use("model-choice");
  let tally: Tally | undefined;

  function count(): Tally {
    const messages = logs.current.contextMessages();
    if (tally?.messages !== messages) tally = startTally(logs.current, messages);
    for (const message of messages.slice(tally.seen)) {
      const usage = reportedUsage(message);
      tally.tokens = usage ? calculateContextTokens(usage) : tally.tokens + estimateTokens(message);
      if (usage) tally.isFreshlyCompacted = false;
    }
    tally.seen = messages.length;
    return tally;
  }

  function getContextUsage(): ContextUsage | undefined {
    const contextWindow = choice.answeringModel?.contextWindow;
    if (!contextWindow) return undefined;
    const { tokens, isFreshlyCompacted } = count();
    if (isFreshlyCompacted) return { tokens: null, contextWindow, percent: null };
    return { tokens, contextWindow, percent: (tokens / contextWindow) * 100 };
  }

  pi.provide("context-tokens", () => count().tokens);
  pi.provide("context-usage", getContextUsage, { context: { getContextUsage: () => getContextUsage } });
}

/** Starts from the provider's last count, unless a compaction or an edit has since changed what it counted. */
function startTally(log: SessionLog, messages: readonly AgentMessage[]): Tally {
  const edited = new Set<string>();
  let isFreshlyCompacted = false;
  for (const entry of log.walkBack()) {
    isFreshlyCompacted = entry.type === "compaction";
    if (isFreshlyCompacted) break;
    if (entry.type === "message" && reportedUsage(entry.message)) {
      if (edited.size > 0) break;
      return { messages, seen: Math.max(0, messages.findLastIndex(reportedUsage)), tokens: 0, isFreshlyCompacted };
    }
    if (entry.type === "context_edit") edited.add(entry.targetId);
    edited.delete(entry.id);
  }
  return { messages, seen: messages.length, tokens: estimateAllTokens(messages), isFreshlyCompacted };
}
