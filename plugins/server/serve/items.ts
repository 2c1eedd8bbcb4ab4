/** From the log's messages to the protocol's items, which have fewer fields, and other names for some. */
import type { BashExecutionMessage } from "pi-lib/messages";
import { type AssistantItem, type Item, type ToolItem, USER_BASH, type UserItem } from "pi-lib/protocol";
import type { AssistantMessage, Content, ToolResult, Usage, UserMessage } from "pi-microkernel/kernel";
import { amountOf, countOf, pricesOf } from "./metadata.ts";

export type Call = Pick<ToolItem, "id" | "toolCallId" | "toolName" | "input">;

/** Stands in where a name may not be empty, as while a call's is still to come. */
export const UNKNOWN = "unknown";

const textOf = (value: unknown): string => String(value ?? "");

function contentOf(content: string | Content[] | undefined): UserItem["content"] {
  if (!Array.isArray(content)) return content ? [{ type: "text", text: textOf(content) }] : [];
  return content.flatMap((part): UserItem["content"] => {
    if (part?.type === "text") return [{ type: "text", text: textOf(part.text) }];
    if (part?.type !== "image") return [];
    return [{ type: "image", data: textOf(part.data), mimeType: textOf(part.mimeType) || UNKNOWN }];
  });
}

function usageOf(usage: Usage | undefined): AssistantItem["usage"] {
  if (!usage) return undefined;
  return {
    input: countOf(usage.input),
    output: countOf(usage.output),
    cacheRead: countOf(usage.cacheRead),
    cacheWrite: countOf(usage.cacheWrite),
    reasoning: usage.reasoning === undefined ? undefined : countOf(usage.reasoning),
    totalTokens: countOf(usage.totalTokens),
    cost: { ...pricesOf(usage.cost), total: amountOf(usage.cost?.total) },
  };
}

export function userItem(id: string, { content, timestamp }: Omit<UserMessage, "role">): UserItem {
  return { id, role: "user", content: contentOf(content), timestamp: countOf(timestamp) };
}

export function partOf(block: AssistantMessage["content"][number]): AssistantItem["content"][number] {
  if (block.type === "thinking")
    return { type: "thinking", thinking: textOf(block.thinking), redacted: block.redacted ? true : undefined };
  if (block.type !== "toolCall") return { type: "text", text: textOf(block.text) };
  const [toolCallId, toolName] = [textOf(block.id) || UNKNOWN, textOf(block.name) || UNKNOWN];
  return { type: "toolCall", toolCallId, toolName, input: block.arguments ?? {} };
}

export function streamingItem(id: string, message: AssistantMessage): AssistantItem {
  const model = { provider: textOf(message.provider) || UNKNOWN, id: textOf(message.model) || UNKNOWN };
  return { id, role: "assistant", content: [], timestamp: countOf(message.timestamp), model, status: "streaming" };
}

export function assistantItem(id: string, message: AssistantMessage): AssistantItem {
  const { stopReason } = message;
  const errorMessage = textOf(message.errorMessage) || undefined;
  const item = {
    ...streamingItem(id, message),
    content: message.content.map(partOf),
    responseModel: textOf(message.responseModel) || undefined,
    usage: usageOf(message.usage),
  };
  if (stopReason === "aborted") return { ...item, status: stopReason, stopReason, errorMessage };
  if (stopReason === "error")
    return { ...item, status: stopReason, stopReason, errorMessage: errorMessage ?? "The request failed." };
  const reason = stopReason === "length" || stopReason === "toolUse" ? stopReason : "stop";
  return { ...item, status: "complete", stopReason: reason };
}

export function toolItem(call: Call, status: ToolItem["status"], result: ToolResult, timestamp: number): ToolItem {
  return {
    ...call,
    role: "tool",
    content: contentOf(result.content),
    timestamp: countOf(timestamp),
    details: result.details,
    usage: usageOf(result.usage),
    status,
    isError: status === "error",
  };
}

/** How a user's command ended. */
export function outcomeOf({ exitCode, cancelled, truncated, fullOutputPath }: Partial<BashExecutionMessage>) {
  return { exitCode: exitCode ?? undefined, cancelled: !!cancelled, truncated: !!truncated, fullOutputPath };
}

/** The protocol has no item for a user's own command, so it travels as a call that no reply made. */
export function bashItem(id: string, message: BashExecutionMessage): ToolItem {
  const { command, excludeFromContext, output, exitCode, cancelled, timestamp } = message;
  const call = { id, toolCallId: id, toolName: USER_BASH, input: { command, excludeFromContext } };
  const result = { content: contentOf(output), details: outcomeOf(message) };
  return toolItem(call, exitCode || cancelled ? "error" : "complete", result, timestamp);
}

export function clip(text: string, maxChars: number): string {
  if (text.length <= maxChars) return text;
  return `${text.slice(0, maxChars)}\n[${text.length - maxChars} more characters are in the session's log]`;
}

/** The item without its images and details. If `maxChars` is given, its texts share that many, and arguments go too. */
export function shorten(item: Item, maxChars?: number): Item {
  const share = Math.floor((maxChars ?? Number.POSITIVE_INFINITY) / Math.max(1, item.content.length));
  const inputOf = (input: unknown): unknown => (maxChars && JSON.stringify(input).length > share ? {} : input);
  const content = item.content.map((part) => {
    if (part.type === "image") return { type: "text", text: "[An image is in the session's log]" };
    if (part.type === "thinking") return { ...part, thinking: clip(part.thinking, share) };
    return part.type === "text" ? { ...part, text: clip(part.text, share) } : { ...part, input: inputOf(part.input) };
  });
  const shorter = { ...item, content } as Item; // each part keeps its type, or becomes text, which every role takes
  if (shorter.role === "assistant" && shorter.errorMessage) shorter.errorMessage = clip(shorter.errorMessage, share);
  if (shorter.role !== "tool") return shorter;
  const { details: _, ...rest } = shorter;
  return { ...rest, input: inputOf(rest.input) };
}
