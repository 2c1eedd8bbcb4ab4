import type { SessionLog } from "pi-lib/session";

export type ExportFormat = "html" | "jsonl";

export interface ExportFiles {
  /** The whole tree as one page. */
  html(log: SessionLog): string;
  /** The header and the current branch. */
  jsonl(log: SessionLog): string;
  /** Writes a private file and returns its path. `path` may be relative to `cwd`, and its ending is the default format. */
  write(log: SessionLog, options: { cwd: string; path?: string; format?: ExportFormat }): string;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "export-files": ExportFiles;
  }
}
