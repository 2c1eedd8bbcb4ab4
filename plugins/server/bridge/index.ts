import { textOf } from "pi-lib/messages";
import { createRemoteUI } from "pi-lib/remote-ui";
import type { Pi } from "pi-microkernel/plugin";

declare module "pi-microkernel/plugin" {
  interface Services {
    "serve:bridge": true;
  }
}

/** The custom entry that holds the steering messages which were accepted, and are not in the conversation yet. */
const QUEUE = "queued-steering";

export default function serveBridge(pi: Pi): void {
  pi.provide("serve:bridge", true);
  const { served, handle } = pi.use("session");
  if (!served) return;
  // A plugin may open a session of its own from a copy of this one's request.
  served.session ??= handle;
  if (served.session !== handle) return;
  const { log, transcript, audience } = served;

  function savedQueue(): string[] {
    const data = log.lastOnBranch("custom", ({ customType }) => customType === QUEUE)?.data;
    return Array.isArray(data) ? data.map(String) : [];
  }

  // `ctx.hasUI` is true only while somebody could answer.
  const { select, ...rest } = createRemoteUI(audience);
  let withdraw: (() => void) | undefined;
  pi.attachUI(rest);
  audience.onChange = () => {
    withdraw?.();
    withdraw = audience.hasLeft ? undefined : pi.attachUI({ select });
  };
  audience.onChange();
  pi.defer(() => {
    audience.onChange = () => {};
  });
  // Not taken as shown, so that the server's standard error has it too.
  pi.on("notice", ({ text, level }, ctx) => void ctx.ui.notify(text, level));

  pi.on("setup_flags", () => {
    for (const [provider, key] of served.server.home.use("auth").runtimeKeys)
      handle.use("auth").runtimeKeys.set(provider, key);
  });
  pi.on("session_ready", async () => {
    const options = { source: "rpc", streamingBehavior: "steer", isQueueOnly: true, shouldExpand: false } as const;
    for (const text of savedQueue()) await handle.use("conversation").submit(text, options);
  });
  pi.on("setup_model", () => transcript.load(log));
  pi.on("session_tree", () => {
    transcript.load(log);
    served.changed();
  });
  pi.on("model_select", () => served.changed());
  pi.on("session_event", ({ event }, ctx) => {
    served.take(event);
    // The protocol has no item for these.
    if (event.type === "message_end" && event.message.role === "custom" && event.message.display)
      ctx.ui.notify(textOf(event.message.content));
    if (event.type === "compaction_end" && !event.aborted)
      ctx.ui.notify(
        event.errorMessage ?? "Earlier turns were replaced by a summary.",
        event.errorMessage ? "error" : "info",
      );
    if (event.type === "queue_update" && event.steering.length + savedQueue().length > 0)
      log.appendCustomEntry(QUEUE, event.steering);
  });
  pi.on("session_replacing", () => {
    throw new Error("A served session keeps its conversation. Create or attach another session instead.");
  });
}
