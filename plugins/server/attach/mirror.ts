import { textOf } from "pi-lib/messages";
import { emptyUsage } from "pi-lib/model-basics";
import type { SessionLog } from "pi-lib/session";
import {
  type AssistantItem,
  type Item,
  type Progress,
  type SessionSnapshot,
  type ToolItem,
  USER_BASH,
} from "pi-microkernel/client";
import type { AgentMessage, AssistantMessage } from "pi-microkernel/kernel";
import type { SessionEvent } from "../../core/conversation/types.ts";

function replyOf({ content, model, usage, stopReason, errorMessage, timestamp }: AssistantItem): AssistantMessage {
  return {
    role: "assistant",
    content: content.map((part) =>
      part.type === "toolCall"
        ? { type: "toolCall", id: part.toolCallId, name: part.toolName, arguments: Object(part.input) }
        : { ...part },
    ),
    api: "",
    provider: model.provider,
    model: model.id,
    usage: usage ?? emptyUsage(),
    stopReason: stopReason ?? "pending",
    errorMessage,
    timestamp,
  };
}

function messageOf(item: Item): AgentMessage {
  if (item.role === "assistant") return replyOf(item);
  if (item.role === "user") return { role: "user", content: item.content, timestamp: item.timestamp };
  const { toolCallId, toolName, content, details, usage, isError, timestamp } = item;
  if (toolName === USER_BASH)
    return { ...Object(item.input), ...Object(details), role: "bashExecution", output: textOf(content), timestamp };
  return { role: "toolResult", toolCallId, toolName, content, details, usage, isError, timestamp };
}

const isUnfinished = (item: Item): boolean =>
  item.role !== "user" && (item.status === "streaming" || item.status === "running");

/** Keeps a log in memory in step with a served session, and sends the events that a local run would have. */
export class Mirror {
  readonly #shown = new Set<string>();
  #lastId: string | undefined;
  #reply: { id: string; message: AssistantMessage } | undefined;

  /** @param onRewrite The log has changed in a way that no event describes. */
  constructor(
    readonly log: SessionLog,
    readonly emit: (event: SessionEvent) => unknown,
    readonly onRewrite: () => unknown,
  ) {}

  takeSnapshot({ transcript }: SessionSnapshot): void {
    const firstUnfinished = transcript.findIndex(isUnfinished);
    const finished = firstUnfinished < 0 ? transcript : transcript.slice(0, firstUnfinished);
    const known = finished.findIndex(({ id }) => id === this.#lastId) + 1;
    const isContinuation =
      known > 0 &&
      finished.slice(0, known).every(({ id }) => this.#shown.has(id)) &&
      (!this.#reply || transcript.some(({ id }) => id === this.#reply?.id));
    if (isContinuation) for (const item of finished.slice(known)) this.#finish(item);
    else if (finished.length > 0 || this.#lastId || this.#reply) this.#rewrite(finished);
    for (const item of transcript.slice(finished.length)) this.#update(item);
  }

  takeProgress(progress: Progress): void {
    if (progress.type !== "assistant_delta") {
      const { item } = progress;
      // A result joins the log with the snapshot that gives its place among the others.
      if ((item.role === "tool" && item.toolName !== USER_BASH) || isUnfinished(item)) this.#update(item);
      else if (!this.#shown.has(item.id)) this.#finish(item);
      return;
    }
    const { messageId, contentIndex, kind, delta } = progress;
    const message = this.#reply?.id === messageId ? this.#reply.message : undefined;
    if (!message || kind === "toolCall") return;
    while (message.content.length < contentIndex) message.content.push({ type: "text", text: "" });
    message.content[contentIndex] ??= kind === "text" ? { type: kind, text: "" } : { type: kind, thinking: "" };
    const block = message.content[contentIndex];
    if (block.type === "text") block.text += delta;
    if (block.type === "thinking") block.thinking += delta;
    const assistantMessageEvent = { type: `${kind}_delta`, contentIndex, delta, partial: message } as const;
    this.emit({ type: "message_update", message, assistantMessageEvent });
  }

  #append(item: Item): AgentMessage {
    const message = messageOf(item);
    this.log.appendMessage(message);
    this.#shown.add(item.id);
    this.#lastId = item.id;
    if (item.role === "assistant") this.#reply = undefined;
    return message;
  }

  #finish(item: Item): void {
    this.emit({ type: "message_end", message: this.#append(item) });
  }

  #rewrite(items: Item[]): void {
    this.log.newSession();
    this.#shown.clear();
    [this.#lastId, this.#reply] = [undefined, undefined];
    for (const item of items) this.#append(item);
    this.onRewrite();
  }

  #update(item: Item): void {
    if (item.role === "tool") this.#updateTool(item);
    if (item.role !== "assistant") return;
    const message = replyOf(item);
    this.#reply = { id: item.id, message };
    for (const [contentIndex, { type }] of message.content.entries()) {
      const step = type === "toolCall" ? "toolcall_start" : (`${type}_start` as const);
      this.emit({
        type: "message_update",
        message,
        assistantMessageEvent: { type: step, contentIndex, partial: message },
      });
    }
  }

  #updateTool({ toolCallId, toolName, input: args, content, details, status, isError }: ToolItem): void {
    const [call, result] = [
      { toolCallId, toolName },
      { content, details },
    ];
    this.emit({ type: "tool_execution_start", ...call, args });
    if (status !== "running") this.emit({ type: "tool_execution_end", ...call, result, isError });
    else if (content.length > 0) this.emit({ type: "tool_execution_update", ...call, args, partialResult: result });
  }
}
