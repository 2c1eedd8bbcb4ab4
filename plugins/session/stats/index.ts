import type { SessionLog } from "pi-lib/session";
import type { Pi } from "pi-microkernel/plugin";
import type { SessionStats } from "../../contracts/session-stats.ts";

function countSession(log: SessionLog): SessionStats {
  let toolCalls = 0;
  for (const entry of log.scan("toolCall")) {
    if (entry.type !== "message" || entry.message.role !== "assistant") continue;
    toolCalls += entry.message.content?.filter(({ type }) => type === "toolCall").length ?? 0;
  }
  const { cost, ...tokens } = log.usageTotals();
  return {
    sessionFile: log.getSessionFile(),
    sessionId: log.getSessionId(),
    userMessages: log.countOfType("message", "user"),
    assistantMessages: log.countOfType("message", "assistant"),
    toolCalls,
    toolResults: log.countOfType("message", "toolResult"),
    totalMessages: log.countOfType("message"),
    tokens: { ...tokens, total: tokens.input + tokens.output + tokens.cacheRead + tokens.cacheWrite },
    cost,
  };
}

export default function sessionStats(pi: Pi): void {
  const logs = pi.use("session-log");
  const scope = pi.use("scope");
  const stats = (): SessionStats => ({ ...countSession(logs.current), contextUsage: scope.get("context-usage")?.() });
  const extend = pi.hook("session_report", "notify");
  pi.provide("session-stats", stats);
  pi.registerRpc("get_session_stats", { handler: stats });
  pi.registerCommand("session", {
    description: "Show this session's file, messages, tokens and cost",
    async handler(_args, ctx) {
      const lines = [(await import("./report.ts")).report(logs.current, stats())];
      await extend({ lines });
      ctx.ui.notify(lines.join("\n"));
    },
  });
}
