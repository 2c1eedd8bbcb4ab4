import { textOf } from "pi-lib/messages";
import { messageOf } from "pi-microkernel/kernel";
import { type Pi, printable } from "pi-microkernel/plugin";
import type { Conversation, SessionEvent } from "../../core/conversation/types.ts";
import { Mirror } from "./mirror.ts";
import type { Remote } from "./plugins.ts";

const PICKERS = /^\/(tree|fork|resume|share|scoped-models)(\s|$)/;

const isDisconnection = (error: unknown): boolean => error instanceof Error && error.name === "DisconnectedError";

function unsupported(): never {
  throw new Error("An attached terminal cannot do that: the session protocol has no command for it.");
}

/** The service `conversation`, which passes input to the server and turns its answers into a session's events. */
export function remoteConversation(pi: Pi, { client, lease, comeBack }: Remote): void {
  const scope = pi.use("scope");
  const screen = pi.use("screen");
  const logs = pi.use("session-log");
  const sessionEvent = pi.hook("session_event", "notify");
  const treeChanged = pi.hook("session_tree", "notify");
  const emit = (event: SessionEvent) => sessionEvent({ event });
  const report = (error: unknown): void => screen.notify(messageOf(error), "error");
  /** The protocol has no follow-ups, so they wait on this side until the session is idle. */
  const followUps: string[] = [];
  const idleWaiters: (() => void)[] = [];
  let { phase } = lease.snapshot;

  const announceQueue = () =>
    emit({
      type: "queue_update",
      steering: lease.snapshot.queuedSteer.map(({ content }) => textOf(content)),
      followUp: [...followUps],
    });

  /** Resolves once the server has taken the prompt. Its answer comes only when the run ends. */
  async function prompt(text: string): Promise<void> {
    let stop = (): void => {};
    const stored = new Promise<void>((resolve) => {
      stop = lease.onProgress((progress) => {
        if (progress.type === "item_started" && progress.item.role === "user") resolve();
      });
    });
    const answered = lease.prompt(text);
    await Promise.race([stored, answered]).finally(stop);
    answered.catch((error) => isDisconnection(error) || report(error));
  }

  function sendFollowUp(): void {
    const text = followUps.shift();
    if (text === undefined) return;
    prompt(text).catch((error) => {
      report(error);
      scope.get("tui:editor")?.restore([text]);
    });
  }

  function abort(): Promise<void> {
    return lease.abort().then(() => {}, report);
  }

  const conversation: Conversation = {
    async submit(text, { streamingBehavior, images } = {}) {
      if (images?.length) throw new Error("The session protocol carries only text. Name the image's path instead.");
      const settled = Promise.resolve();
      if (await scope.get("commands")?.run(text)) return { disposition: "handled", settled };
      if (phase === "idle") await prompt(text);
      else if (streamingBehavior === "followUp") followUps.push(text);
      else await lease.steer(text);
      announceQueue();
      return { disposition: "queued", settled };
    },
    activity: () => (phase === "idle" ? undefined : phase === "turn" || phase === "retry" ? "run" : phase),
    signal: () => undefined,
    abort,
    waitForIdle: () => new Promise((resolve) => (phase === "idle" ? resolve() : idleWaiters.push(resolve))),
    // Steering messages are the server's, and cannot be taken back.
    queued: () => ({ steering: [], followUp: [...followUps] }),
    clearQueue() {
      const followUp = followUps.splice(0);
      announceQueue();
      return { steering: [], followUp };
    },
    emit,
    publish: unsupported,
    send: unsupported,
    record: unsupported,
    occupy: unsupported,
  };
  pi.provide("conversation", conversation, {
    context: {
      signal: () => undefined,
      isIdle: () => () => phase === "idle",
      abort: () => () => void abort(),
      hasPendingMessages: () => () => followUps.length + lease.snapshot.queuedSteerCount > 0,
    },
    commandContext: { waitForIdle: () => conversation.waitForIdle },
  });

  // The server has no such commands either, so it would send them to the model.
  pi.on("editor_submit", ({ text }) => (PICKERS.test(text) ? unsupported() : undefined));
  pi.on("session_ready", () => {
    const log = logs.current;
    const mirror = new Mirror(log, emit, () => treeChanged({ newLeafId: log.getLeafId(), oldLeafId: null }));
    const show = (snapshot: typeof lease.snapshot): void => {
      const hasSettled = phase !== "idle" && snapshot.phase === "idle";
      phase = snapshot.phase;
      mirror.takeSnapshot(snapshot);
      if ((snapshot.name?.trim() || undefined) !== log.getSessionName()) logs.setName(snapshot.name ?? "");
      if (hasSettled) {
        const last = snapshot.transcript.at(-1);
        emit({ type: "agent_settled", aborted: last?.role === "assistant" && last.status === "aborted" });
        for (const resolve of idleWaiters.splice(0)) resolve();
        sendFollowUp();
      }
      // Also what has the model drawn again, which has no event of its own.
      emit({ type: "thinking_level_changed", level: snapshot.thinkingLevel });
      announceQueue();
    };
    show(lease.snapshot);
    pi.defer(lease.onSnapshot(show));
    pi.defer(lease.onProgress((progress) => mirror.takeProgress(progress)));
    pi.defer(
      client.onState((state) => {
        if (state === "reconnecting") screen.notify("The server is out of reach. Trying again…", "warning");
        if (state === "connected") screen.notify("Connected again.");
      }),
    );
    // For the deltas that came while the screen was being set up.
    if (phase !== "idle") lease.refresh().catch(report);
  });
  pi.on("session_shutdown", ({ reason }) => {
    if (reason === "quit" && lease.isActive) process.stdout.write(`\nTo come back: ${printable(comeBack)}\n`);
  });
}
