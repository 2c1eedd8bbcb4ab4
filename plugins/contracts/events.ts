import type { EventBus } from "pi-lib/event-bus";

declare module "../core/sessions/types.ts" {
  interface SessionRequest {
    /** Carries `pi.events`, in place of a bus of the session's own. */
    eventBus?: object;
  }
}

declare module "pi-microkernel/plugin" {
  interface Services {
    events: EventBus;
  }
  interface Pi {
    /** Channels that this session's plugins share. A handler is removed when its plugin unloads. */
    events: EventBus;
  }
}
