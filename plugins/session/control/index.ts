import { textOf } from "pi-lib/messages";
import type { Pi } from "pi-microkernel/plugin";
import type { ReplacedContext, SessionControl } from "../../contracts/session-control.ts";

const text = (name: string) => ({ required: [name], properties: { [name]: { type: "string", minLength: 1 } } });

export default function sessionControl(pi: Pi): void {
  const logs = pi.use("session-log");
  const conversation = pi.use("conversation");
  const isFinal = ({ cancel }: { cancel?: boolean }): boolean => Boolean(cancel);
  const beforeSwitch = pi.hook("session_before_switch", "first", { isFinal });
  const beforeFork = pi.hook("session_before_fork", "first", { isFinal });
  const replacer = async () => new (await import("./replace.ts")).Replacer(pi, beforeSwitch, beforeFork);

  const control: SessionControl = {
    newSession: async (options) => (await replacer()).newSession(options),
    fork: async (entryId, options) => (await replacer()).fork(entryId, options),
    clone: async () => (await replacer()).clone(),
    switchSession: async (path, options) => (await replacer()).switchSession(path, options),
    resume: async (log, options) => (await replacer()).resume(log, options),
    importSession: async (path) => (await replacer()).importSession(path),
    forkMessages: () =>
      logs.current.entriesOfType("message", "user").flatMap(({ id, message }) => {
        const text = message.role === "user" && textOf(message.content ?? "");
        return text ? { entryId: id, text } : [];
      }),
    replacedContext: () =>
      Object.assign(pi.getCommandContext(), {
        sendMessage: conversation.send,
        async sendUserMessage(content, { deliverAs, expandPromptTemplates = false } = {}) {
          const images = typeof content === "string" ? undefined : content.filter((block) => block.type === "image");
          const options = { images, streamingBehavior: deliverAs, shouldExpand: expandPromptTemplates };
          await (await conversation.submit(textOf(content), { ...options, source: "extension" })).settled;
        },
      } satisfies Partial<ReplacedContext>),
  };
  pi.provide("session-control", control, {
    verbs: { getCommandContext: (caller) => () => caller.commandContext() },
    commandContext: {
      newSession: () => control.newSession,
      fork: () => control.fork,
      switchSession: () => control.switchSession,
    },
  });

  pi.registerCommand("new", { description: "Start a new session", handler: () => control.newSession() });
  pi.registerCommand("clone", { description: "Continue in a copy of this branch", handler: control.clone });
  pi.registerCommand("import", {
    description: "Copy a JSONL session into the store, and continue it",
    argumentHint: "<path>",
    handler: (path) => control.importSession(path.trim().replace(/^(["'])(.*)\1$/, "$2")),
  });

  pi.registerRpc<{ parentSession?: string }>("new_session", {
    parameters: { properties: { parentSession: { type: "string" } } },
    handler: ({ parentSession }) => control.newSession({ parentSession }),
  });
  pi.registerRpc<{ sessionPath: string }>("switch_session", {
    parameters: text("sessionPath"),
    handler: ({ sessionPath }) => control.switchSession(sessionPath),
  });
  pi.registerRpc<{ entryId: string }>("fork", {
    parameters: text("entryId"),
    async handler({ entryId }) {
      const { selectedText, cancelled } = await control.fork(entryId);
      return { text: selectedText, cancelled };
    },
  });
  pi.registerRpc("clone", { handler: control.clone });
  pi.registerRpc("get_fork_messages", { handler: () => ({ messages: control.forkMessages() }) });
}
