import type { McpServer, SessionConfigOption, StopReason, ToolCall } from "@agentclientprotocol/sdk";
import { textOf } from "pi-lib/messages";
import { type AgentMessage, type AssistantMessage, messageOf } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import type { SessionEvent } from "../../core/conversation/types.ts";
import type { Bridge, EditorLink } from "../acp/types.ts";
import { Diffs, describeCall, toContent } from "./calls.ts";
import { createQuestions } from "./questions.ts";
import { Updates } from "./updates.ts";

export default function acpBridge(pi: Pi): void {
  const { cwd, editor, handle } = pi.use("session");
  if (!editor) throw new Error("It works only in a session that an editor has opened with --mode acp.");
  const link = editor as EditorLink; // `mode-acp` put it there
  const conversation = pi.use("conversation");
  const choice = pi.use("model-choice");
  const models = pi.use("models");
  const commands = pi.use("commands");
  const contextUsage = pi.use("context-usage");
  const logs = pi.use("session-log");
  const updates = handle.keep("acp-bridge updates", () => new Updates(link));
  const turn = handle.keep<{ reply?: AssistantMessage; call?: ToolCall; stop?: AbortController }>(
    "acp-bridge turn",
    () => ({}),
  );
  const diffs = pi.keep("diffs", () => new Diffs());

  function configOptions(): SessionConfigOption[] {
    const { model, thinkingLevel } = choice;
    const idOf = ({ provider, id }: { provider: string; id: string }): string => `${provider}/${id}`;
    const listed = new Map(
      [...models.available(), ...(model ? [model] : [])].map((each) => [idOf(each), `${each.name} (${each.provider})`]),
    );
    const select = (
      id: string,
      name: string,
      currentValue: string,
      names: Iterable<[string, string]>,
    ): SessionConfigOption => {
      return {
        type: "select",
        id,
        category: id,
        name,
        currentValue,
        options: Array.from(names, ([value, name]) => ({ value, name })),
      };
    };
    if (!model) return [];
    return [
      select("model", "Model", idOf(model), listed),
      select(
        "thought_level",
        "Thinking",
        thinkingLevel,
        choice.thinkingLevels().map((level) => [level, level]),
      ),
    ];
  }

  function sendCommands(): void {
    const availableCommands = (commands?.list() ?? []).map(({ name, description = "", argumentHint }) => {
      return { name, description, ...(argumentHint && { input: { hint: argumentHint } }) };
    });
    updates.send({ sessionUpdate: "available_commands_update", availableCommands });
  }

  function replayMessage(message: AgentMessage): void {
    if (message.role === "user")
      updates.send({ sessionUpdate: "user_message_chunk", content: { type: "text", text: textOf(message.content) } });
    else if (message.role === "toolResult") {
      const status = message.isError ? "failed" : "completed";
      updates.send({
        sessionUpdate: "tool_call_update",
        toolCallId: message.toolCallId,
        status,
        content: toContent(message.content),
      });
    } else if (message.role === "assistant" && message.stopReason !== "error") {
      for (const block of message.content) {
        if (block.type === "text") updates.text("agent_message_chunk", block.text);
        else if (block.type === "thinking") updates.text("agent_thought_chunk", block.thinking);
        else updates.send({ sessionUpdate: "tool_call", ...describeCall(cwd, block.id, block.name, block.arguments) });
      }
    }
  }

  function show(event: SessionEvent): unknown {
    switch (event.type) {
      case "message_update": {
        const step = event.assistantMessageEvent;
        if (step.type === "text_delta") updates.text("agent_message_chunk", step.delta);
        if (step.type === "thinking_delta") updates.text("agent_thought_chunk", step.delta);
        return undefined;
      }
      case "message_end": {
        const { message } = event;
        if (message.role === "assistant") turn.reply = message;
        if (message.role === "custom" && message.display) updates.note(textOf(message.content));
        return updates.flush();
      }
      case "tool_execution_start":
        turn.call = describeCall(cwd, event.toolCallId, event.toolName, event.args);
        diffs.start(turn.call);
        return updates.send({ sessionUpdate: "tool_call", ...turn.call, status: "in_progress" });
      case "tool_execution_update":
        return updates.send({
          sessionUpdate: "tool_call_update",
          toolCallId: event.toolCallId,
          content: toContent(event.partialResult?.content),
        });
      case "tool_execution_end": {
        const { toolCallId, isError, result } = event;
        if (turn.call?.toolCallId === toolCallId) turn.call = undefined;
        const diff = diffs.end(toolCallId);
        const content = (!isError && diff) || toContent(result.content);
        return updates.send({
          sessionUpdate: "tool_call_update",
          toolCallId,
          status: isError ? "failed" : "completed",
          content,
        });
      }
      case "turn_end": {
        const usage = contextUsage?.();
        return (
          usage?.tokens &&
          updates.send({ sessionUpdate: "usage_update", used: usage.tokens, size: usage.contextWindow })
        );
      }
      case "auto_retry_start":
        return updates.note(`Trying again (${event.attempt} of ${event.maxAttempts}): ${event.errorMessage}`);
      case "compaction_end":
        return event.aborted || updates.note(event.errorMessage ?? "Earlier turns were replaced by a summary.");
      case "session_info_changed":
        return updates.send({ sessionUpdate: "session_info_update", title: event.name ?? null });
      default:
        return undefined;
    }
  }

  const bridge: Bridge = {
    configOptions,
    async prompt(text, images) {
      // A cancel is for every prompt that is under way.
      if (!turn.stop || turn.stop.signal.aborted) turn.stop = new AbortController();
      Object.assign(turn, { reply: undefined });
      const { signal } = turn.stop;
      try {
        await (await conversation.submit(text, { images, source: "rpc", streamingBehavior: "followUp", signal }))
          .settled;
      } catch (error) {
        if (!signal.aborted) throw error;
      }
      // A command may have replaced the session.
      await handle.scope.get("conversation")?.waitForIdle();
      await updates.flush();
      const reason = signal.aborted ? "aborted" : turn.reply?.stopReason;
      if (reason === "error") throw new Error(turn.reply?.errorMessage);
      const reasons: Partial<Record<string, StopReason>> = { aborted: "cancelled", length: "max_tokens" };
      return { stopReason: reasons[reason ?? ""] ?? "end_turn" };
    },
    cancel() {
      turn.stop?.abort();
      conversation.clearQueue();
      return conversation.abort();
    },
    async setConfigOption(id, value) {
      const level = choice.thinkingLevels().find((each) => each === value);
      if (id === "model") await choice.setModel((await choice.resolve(value)).model);
      else if (id === "thought_level" && level) await choice.setThinkingLevel(level);
      else throw new Error(`"${value}" is not a choice of the option "${id}".`);
    },
    async replay() {
      for (const entry of logs.current.getBranch()) if (entry.type === "message") replayMessage(entry.message);
      await updates.flush();
    },
    greet() {
      sendCommands();
      for (const text of link.earlyNotes.splice(0)) updates.note(text);
    },
  };

  pi.provide("acp:bridge", bridge);
  pi.attachUI(createQuestions(updates, () => turn.call, conversation.signal));
  pi.on("session_event", ({ event }) => {
    const shown = show(event);
    return shown instanceof Promise ? shown.then(() => {}) : undefined;
  });
  // The editor keeps the old id, so loading this thread again would show none of what follows.
  pi.on("session_start", ({ reason }) => {
    if (reason !== "reload" && link.sessionId && link.sessionId !== logs.current.getSessionId())
      updates.note("What follows is saved in another session. To return to it, open it from the list of sessions.");
  });
  pi.on("notice", ({ text }) => void updates.note(text));
  for (const hook of ["session_ready", "resources_changed", "plugins_changed"] as const) pi.on(hook, sendCommands);
  for (const hook of ["model_select", "thinking_level_select"] as const) {
    pi.on(hook, () => updates.send({ sessionUpdate: "config_option_update", configOptions: configOptions() }));
  }
  for (const server of link.mcpServers) {
    try {
      pi.registerMcpServer(server.name.replace(/[^\w-]/g, "_"), toServerConfig(server));
    } catch (error) {
      updates.note(`The editor's MCP server "${server.name}" is left out: ${messageOf(error)}`);
    }
  }
}

function toServerConfig(server: McpServer): Parameters<Pi["registerMcpServer"]>[1] {
  // In our configuration `$` starts a variable and a leading `!` a command. The editor's values are literal.
  const literal = (pairs: { name: string; value: string }[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value.replace(/\$|^!/g, "$$$&")]));
  if ("command" in server) return { command: server.command, args: server.args, env: literal(server.env) };
  return { type: server.type, url: server.url, headers: literal(server.headers) };
}
