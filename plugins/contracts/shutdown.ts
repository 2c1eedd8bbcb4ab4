import type { Hook } from "pi-microkernel/plugin";

declare module "pi-microkernel/plugin" {
  interface Services {
    shutdown: () => void;
  }
  interface Context {
    /** Asks to end the process once the agent is idle. Print and JSON modes, which end by themselves, ignore it. */
    shutdown(): void;
  }
  interface Hooks {
    /** A plugin called `ctx.shutdown()`. The session's mode decides when to exit. Notify, not awaited. */
    shutdown_requested: Hook;
  }
}
