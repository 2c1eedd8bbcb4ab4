import type { ImageContent } from "pi-microkernel/kernel";

export interface InitialPrompt {
  text: string;
  images?: ImageContent[];
}

declare module "pi-microkernel/plugin" {
  interface Services {
    /** The first prompt carries piped input and the `@file` arguments. */
    "initial-prompts": () => Promise<InitialPrompt[]>;
  }
}
