import { textOf } from "pi-lib/messages";
import { costOf, failureKind } from "pi-lib/model-basics";
import type { AssistantMessage, ToolCall, Usage } from "pi-microkernel/kernel";
import type { TUnsafe } from "pi-sdk/typebox/type";
import type { AnyModel, ArgumentsOf, Model, ModelType, ProviderHeaders, Tool } from "./types.ts";

/** A choice of strings as `enum`, which every provider takes; some refuse a union of literals. */
export function StringEnum<const Values extends readonly string[]>(
  values: Values,
  options?: { description?: string; default?: Values[number] },
): TUnsafe<Values[number]> {
  // TypeBox takes plain JSON Schema, and the type only carries the values.
  return { type: "string", enum: values, ...options } as never;
}

export function contentText(content: Parameters<typeof textOf>[0], separator?: string): string {
  return textOf(content, separator);
}

/** Fills in `usage.cost`, and returns it. */
export function calculateCost(model: Model, usage: Usage): Usage["cost"] {
  return Object.assign(usage.cost, costOf(model, usage));
}

export const getModelType = (model: AnyModel): ModelType => ("type" in model && model.type) || "chat";
export const isModelType = (model: AnyModel, type: string): boolean => getModelType(model) === type;
export const hasApi = <Name extends string>(model: Model, api: Name): model is Model<Name> => model.api === api;

export function modelsAreEqual(a: Model | null | undefined, b: Model | null | undefined): boolean {
  return !!a && !!b && a.id === b.id && a.provider === b.provider;
}

export function isContextOverflow(message: AssistantMessage, contextWindow?: number): boolean {
  return failureKind(message, contextWindow) === "overflow";
}

export function isRetryableAssistantError(message: AssistantMessage): boolean {
  return failureKind(message) === "transient";
}

/** The call's arguments, coerced to the tool's schema. Throws a message for the model if they do not fit. */
export function validateToolArguments<Schema extends object>(
  { name, parameters }: Tool<Schema>,
  call: ToolCall,
): ArgumentsOf<Schema> {
  const { checkArguments } = require("pi-core/tool-arguments") as typeof import("pi-core/tool-arguments");
  return checkArguments({ name, parameters }, structuredClone(call.arguments)) as ArgumentsOf<Schema>; // just checked
}

export function validateToolCall(tools: readonly Tool[], call: ToolCall): unknown {
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) throw new Error(`Tool "${call.name}" not found.`);
  return validateToolArguments(tool, call);
}

export function uuidv7(timestampMs = Date.now()): string {
  const time = timestampMs.toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${crypto.randomUUID().slice(15)}`;
}

const cleanups = new Set<(sessionId?: string) => void>();

/** For a provider that holds something per session, such as a connection. The built-in ones hold nothing. */
export function registerSessionResourceCleanup(cleanup: (sessionId?: string) => void): () => void {
  cleanups.add(cleanup);
  return () => void cleanups.delete(cleanup);
}

export function cleanupSessionResources(sessionId?: string): void {
  for (const cleanup of cleanups) cleanup(sessionId);
}

/** Later headers replace earlier ones of the same name in any letter case. */
export function mergeHeaders(base?: ProviderHeaders, override?: ProviderHeaders): ProviderHeaders | undefined {
  const all = [...Object.entries(base ?? {}), ...Object.entries(override ?? {})];
  return (
    (base ?? override) && Object.fromEntries(new Map(all.map((header) => [header[0].toLowerCase(), header])).values())
  );
}
