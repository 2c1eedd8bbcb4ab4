import type { Hook } from "pi-microkernel/plugin";

declare module "pi-microkernel/plugin" {
  interface Services {
    "tui:queue": true;
  }
  interface Hooks {
    /** The run was stopped over the head of a component that kept Escape to itself. Notify. */
    forced_stop: Hook;
  }
}
