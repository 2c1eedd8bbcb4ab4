import type { UsageTotals } from "pi-lib/session";
import type { Hook } from "pi-microkernel/plugin";
import type { ContextUsage } from "./context-usage.ts";

/** The counts cover every branch, and what compaction has replaced. */
export interface SessionStats {
  sessionFile: string | undefined;
  sessionId: string;
  userMessages: number;
  assistantMessages: number;
  toolCalls: number;
  toolResults: number;
  totalMessages: number;
  tokens: Omit<UsageTotals, "cost"> & { total: number };
  cost: number;
  contextUsage?: ContextUsage;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "session-stats": () => SessionStats;
  }
  interface Hooks {
    /** `/session` is about to be shown. Handlers add to `lines`. Notify. */
    session_report: Hook<{ lines: string[] }>;
  }
}
