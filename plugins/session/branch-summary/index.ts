import type { Pi } from "pi-microkernel/plugin";

export default function branchSummary(pi: Pi): void {
  const scope = pi.use("scope");
  const settings = pi.use("settings");
  pi.on("branch_summarize", async ({ preparation, signal }) => {
    const { createSessionSummarizer, writeBranchSummary } = await import("pi-lib/summary");
    const summarizer = createSessionSummarizer(scope, { source: "branchSummary" }, signal);
    const options = { ...preparation, reserveTokens: settings.get("branchSummary.reserveTokens") };
    const written = await writeBranchSummary(summarizer, preparation.entriesToSummarize, options);
    return written ?? { summary: "Nothing was said on that branch." };
  });
}
