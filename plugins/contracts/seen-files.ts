import type { Fingerprint } from "pi-lib/files";

/** Files are named by their key in the file queue, which all names of a file share. */
export interface SeenFiles {
  /** The model now knows this content. */
  note(key: string, content: Fingerprint): void;
  /** Whether the model has seen the file at `path`, and it has changed since. */
  isStale(key: string, path: string): Promise<boolean>;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "seen-files": SeenFiles;
  }
}
