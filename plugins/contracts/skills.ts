import type { Resource } from "pi-lib/resource-list";

export interface Skill extends Resource {
  baseDir: string;
  disableModelInvocation: boolean;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    skills: { list(): Skill[] };
  }
  interface Settings {
    enableSkillCommands: boolean;
  }
}

declare module "../core/system-prompt/sections.ts" {
  interface PromptOptions {
    skills: Skill[];
  }
}
