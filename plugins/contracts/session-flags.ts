import type { Hook } from "pi-microkernel/plugin";

declare module "pi-microkernel/plugin" {
  interface Hooks {
    /** `--resume` wants the user to pick a session, before any is open. The first answer wins; a null path ends the process. */
    session_pick: Hook<object, { path: string | null }>;
  }
}
