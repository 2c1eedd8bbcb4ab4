import type { Resource } from "pi-lib/resource-list";

export interface PromptTemplate extends Resource {
  argumentHint?: string;
  /** Read from the file at each access. */
  readonly content: string;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "prompt-templates": { list(): PromptTemplate[] };
  }
}
