import { addUsage, noUsage, type SessionEntry, type SessionLog, type UsageTotals } from "pi-lib/session";
import type { SessionStats } from "../../contracts/session-stats.ts";

const count = (value: number): string => value.toLocaleString("en-US");
const dollars = (value: number): string => `$${value.toFixed(4)}`;

function spenderOf(entry: SessionEntry): string {
  if (entry.type === "usage") return `${entry.provider}/${entry.model}`;
  if (entry.type !== "message") return "summaries";
  return entry.message.role === "assistant" ? `${entry.message.provider}/${entry.message.model}` : "tools";
}

function costByModel(log: SessionLog): string[] {
  const spent = new Map<string, UsageTotals>();
  for (const entry of log.scan("usage")) {
    const totals = spent.get(spenderOf(entry)) ?? noUsage();
    addUsage(totals, entry);
    spent.set(spenderOf(entry), totals);
  }
  const paid = [...spent].filter(([, { cost }]) => cost > 0).sort(([, a], [, b]) => b.cost - a.cost);
  return paid.length > 1 ? paid.map(([name, { cost }]) => `  ${name}: ${dollars(cost)}`) : [];
}

/** The text of `/session`. */
export function report(log: SessionLog, stats: SessionStats): string {
  const { tokens, contextUsage } = stats;
  const name = log.getSessionName();
  return [
    name && `Name: ${name}`,
    `File: ${stats.sessionFile ?? "not saved"}`,
    `ID: ${stats.sessionId}`,
    `Messages: ${stats.totalMessages} (${stats.userMessages} user, ${stats.assistantMessages} assistant, ${stats.toolResults} results of ${stats.toolCalls} tool calls)`,
    `Tokens: ${count(tokens.total)} (${count(tokens.input)} input, ${count(tokens.output)} output, ${count(tokens.cacheRead)} cache read, ${count(tokens.cacheWrite)} cache write)`,
    contextUsage?.tokens && `Context: ${count(contextUsage.tokens)} of ${count(contextUsage.contextWindow)} tokens`,
    `Cost: ${dollars(stats.cost)}`,
    ...costByModel(log),
  ]
    .filter(Boolean)
    .join("\n");
}
