import { createEventBus, type EventBus, isolate } from "pi-lib/event-bus";
import type { Caller, Pi } from "pi-microkernel/plugin";

export default function events(pi: Pi): void {
  const bus = (pi.use("session").eventBus as EventBus | undefined) ?? pi.keep("bus", createEventBus);
  const views = new WeakMap<Caller, EventBus>();

  function viewFor(caller: Caller): EventBus {
    const view: EventBus = views.get(caller) ?? {
      emit: (channel, data) => bus.emit(channel, data),
      on(channel, handler) {
        const report = (error: unknown): void => caller.report(error, `the event ${channel}`);
        return caller.defer(bus.on(channel, (data) => isolate(() => caller.run(() => handler(data)), report)));
      },
    };
    views.set(caller, view);
    return view;
  }

  pi.provide("events", bus, { verbs: { events: viewFor } });
}
