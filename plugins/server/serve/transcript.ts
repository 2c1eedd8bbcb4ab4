import { type AssistantItem, type EncodedArray, type Progress, type ToolItem, wellFormed } from "pi-lib/protocol";
import type { SessionLog } from "pi-lib/session";
import type { AgentMessage, AssistantMessage, CallName, StreamEvent, ToolResult } from "pi-microkernel/kernel";
import type { SessionEvent } from "../../core/conversation/types.ts";
import { type Encoded, encodeItem, History } from "./history.ts";
import { assistantItem, bashItem, type Call, partOf, streamingItem, toolItem, UNKNOWN, userItem } from "./items.ts";
import { countOf } from "./metadata.ts";

const KINDS = { text_delta: "text", thinking_delta: "thinking", toolcall_delta: "toolCall" } as const;
const CHANGING = /^(message_|tool_execution_|agent_settled)/;
const MAX_DELTA_CHARS = 1024 * 1024;

/** A session's branch as items, and the progress of those that are not finished. */
export class Transcript {
  updatedAt = 0;
  #history = new History();
  #count = 0;
  /** The last reply's calls, by the model's id. */
  #calls = new Map<string, Call>();
  /** Those of them that have started, and whose results are not in the log yet. */
  readonly #running = new Map<string, ToolItem>();
  /** Built from the deltas as they are sent, so that a snapshot and the deltas after it make the whole reply. */
  #reply: AssistantItem | undefined;
  /** The first half of a surrogate pair, which cannot travel alone. */
  #half = "";
  /** Shared by the snapshots between two changes, and not held by an idle session. */
  #encoded: WeakRef<EncodedArray> | undefined;

  constructor(readonly send: (progress: Progress) => void) {}

  /** The ids depend only on the branch, so they are the same after a restart. */
  load(log: SessionLog): void {
    this.#history = new History();
    this.#count = 0;
    this.#encoded = undefined;
    this.#dropUnfinished();
    for (const entry of log.getBranch()) if (entry.type === "message") this.#add(entry.message);
  }

  encode(): EncodedArray {
    const unfinished = [...this.#running.values(), ...(this.#reply ? [this.#reply] : [])];
    const items = this.#encoded?.deref() ?? this.#history.followedBy(unfinished);
    this.#encoded = new WeakRef(items);
    return items;
  }

  take(event: SessionEvent): void {
    if (CHANGING.test(event.type)) this.#encoded = undefined;
    switch (event.type) {
      case "message_update":
        return this.#grow(event.message, event.assistantMessageEvent);
      case "message_start":
        return void (event.message.role === "assistant" && this.#startReply(event.message));
      case "message_end": {
        const { item } = this.#add(event.message) ?? {};
        if (item && event.message.role !== "toolResult")
          this.send({ type: item.role === "user" ? "item_started" : "item_finished", item });
        return;
      }
      case "tool_execution_start":
        return this.#run(event, "item_started", "running", { content: [] });
      case "tool_execution_update":
        return this.#run(event, "item_updated", "running", event.partialResult);
      case "tool_execution_end":
        return this.#run(event, "item_finished", event.isError ? "error" : "complete", event.result);
      case "agent_settled":
        return this.#dropUnfinished();
    }
  }

  #dropUnfinished(): void {
    this.#reply = undefined;
    this.#running.clear();
  }

  #nextId({ timestamp }: AgentMessage): string {
    return `${countOf(timestamp).toString(36)}-${this.#count}`;
  }

  #add(message: AgentMessage): Encoded | undefined {
    let encoded: Encoded;
    if (message.role === "user") encoded = encodeItem(userItem(this.#nextId(message), message));
    else if (message.role === "bashExecution") encoded = encodeItem(bashItem(this.#nextId(message), message));
    else if (message.role === "assistant") {
      const item = assistantItem(this.#reply?.id ?? this.#nextId(message), message);
      this.#reply = undefined;
      this.#calls = new Map();
      for (const [index, part] of item.content.entries()) {
        if (part.type !== "toolCall") continue;
        const { toolCallId, toolName, input } = part;
        this.#calls.set(toolCallId, { id: `${item.id}-${index}`, toolCallId, toolName, input });
      }
      encoded = encodeItem(item);
    } else if (message.role === "toolResult") {
      const { toolCallId, toolName, isError, timestamp } = message;
      const call = this.#calls.get(toolCallId) ?? {
        id: this.#nextId(message),
        toolCallId: toolCallId || UNKNOWN,
        toolName: toolName || UNKNOWN,
        input: {},
      };
      this.#calls.delete(toolCallId);
      this.#running.delete(toolCallId);
      encoded = encodeItem(toolItem(call, isError ? "error" : "complete", message, timestamp));
    } else return undefined;
    this.#count++;
    this.updatedAt = encoded.item.timestamp;
    this.#history.add(encoded);
    return encoded;
  }

  #startReply(message: AssistantMessage): AssistantItem {
    this.#reply = streamingItem(this.#nextId(message), message);
    this.#half = "";
    this.send({ type: "item_started", item: encodeItem(this.#reply).item });
    return this.#reply;
  }

  #grow(message: AssistantMessage, step: StreamEvent): void {
    if (step.type === "start") return;
    const reply = this.#reply ?? this.#startReply(message);
    const { contentIndex } = step;
    for (const block of message.content.slice(reply.content.length, contentIndex + 1)) {
      const part = partOf(block);
      if (part.type === "text") part.text = "";
      if (part.type === "thinking") part.thinking = "";
      reply.content.push(part);
    }
    const [block, part] = [message.content[contentIndex], reply.content[contentIndex]];
    if (!block || !part) return;
    if (step.type === "toolcall_start" || step.type === "toolcall_end") {
      reply.content[contentIndex] = partOf(block);
      this.send({ type: "item_updated", item: encodeItem(reply).item });
    }
    if (!("delta" in step)) return;
    for (let at = 0; at < step.delta.length; at += MAX_DELTA_CHARS) {
      const text = this.#half + step.delta.slice(at, at + MAX_DELTA_CHARS);
      this.#half = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
      const delta = wellFormed(this.#half ? text.slice(0, -1) : text);
      this.send({ type: "assistant_delta", messageId: reply.id, contentIndex, kind: KINDS[step.type], delta });
      if (part.type === "text") part.text += delta;
      if (part.type === "thinking") part.thinking += delta;
    }
  }

  #run(
    { toolCallId, parentToolCallId }: CallName,
    type: "item_started" | "item_updated" | "item_finished",
    status: ToolItem["status"],
    result: ToolResult,
  ): void {
    const call = this.#calls.get(toolCallId);
    if (!call || parentToolCallId) return;
    const item = toolItem(call, status, result, this.#running.get(toolCallId)?.timestamp ?? Date.now());
    this.#running.set(toolCallId, item);
    this.send({ type, item: encodeItem(item).item });
  }
}
