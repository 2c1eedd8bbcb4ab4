/** `pi-lib/summary`: the parts of compaction and branch summaries that need no session. */
export * from "./branch.ts";
export * from "./compaction.ts";
export * from "./cut-point.ts";
export * from "./file-lists.ts";
export * from "./pi-functions.ts";
export * from "./session-summarizer.ts";
export * from "./summarize.ts";
export * from "./transcript.ts";
