import type { ExportFormat } from "./export-files.ts";

/** The current session, as `export-files` writes it. Each rejects while the session has no message. */
export interface Export {
  html(): Promise<string>;
  jsonl(): Promise<string>;
  /** Resolves to the full path. */
  write(path?: string, format?: ExportFormat): Promise<string>;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    export: Export;
  }
}
