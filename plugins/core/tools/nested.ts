/** Calls that one tool makes to others. They go the model's way, but leave only a short record in the session. */
import {
  type CallOutcome,
  limitTo,
  runToolCalls,
  type ToolCall,
  type ToolResult,
  type Usage,
} from "pi-microkernel/kernel";
import type { Scope } from "pi-microkernel/plugin";
import type { ExecuteToolOptions, ToolContext } from "./types.ts";

const MAX_DEPTH = 16;
const MAX_RUNNING = 1000;
const MAX_RECORDED_CALLS = 256;
const MAX_BYTES_OF_A_CALL = 8 * 1024;
const MAX_BYTES_OF_ALL_CALLS = 32 * 1024;
const MAX_ERROR_LENGTH = 500;

interface RecordedCall {
  id: string;
  name: string;
  arguments?: unknown;
  /** In place of arguments that are too large to keep. */
  argumentsBytes?: number;
  status: "ok" | "error" | "unfinished";
  durationMs?: number;
  error?: string;
}

/** All that was called, at any depth, on behalf of one call by the model. */
export class NestedRecord {
  /** Why no more calls are run. Refusing only the one past a limit would let a recursion that branches go on for ages. */
  refusal: string | undefined;
  running = 0;
  readonly #calls: RecordedCall[] = [];
  #hasDropped = false;
  #bytes = 0;
  #usage: Usage | undefined;

  constructor(readonly rootId: string) {}

  /** Returns the function that notes how the call ended. */
  start({ id, name, arguments: args }: ToolCall): (outcome: CallOutcome) => void {
    const call: RecordedCall = { id, name, status: "unfinished" };
    if (this.#calls.length === MAX_RECORDED_CALLS) this.#hasDropped = true;
    else this.#calls.push(Object.assign(call, this.#keep(args)));
    return ({ result, isError, durationMs }) => {
      const text = isError ? result.content.flatMap((block) => (block.type === "text" ? block.text : [])) : undefined;
      call.status = isError ? "error" : "ok";
      if (durationMs !== undefined) call.durationMs = durationMs;
      if (text) call.error = text.join("\n").slice(0, MAX_ERROR_LENGTH);
      this.#usage = sum(this.#usage, result.usage);
    };
  }

  #keep(args: unknown): Partial<RecordedCall> {
    const json = JSON.stringify(args);
    const bytes = Buffer.byteLength(json);
    if (bytes > MAX_BYTES_OF_A_CALL || this.#bytes + bytes > MAX_BYTES_OF_ALL_CALLS) return { argumentsBytes: bytes };
    this.#bytes += bytes;
    return { arguments: args };
  }

  addTo(result: ToolResult): ToolResult {
    const calls = structuredClone(this.#calls);
    const complete = !this.#hasDropped && calls.every((call) => call.status !== "unfinished" && !call.argumentsBytes);
    return { ...result, usage: sum(result.usage, this.#usage), nestedCalls: { calls, complete } };
  }
}

/** Adds two trees of figures, field by field. */
function sum<Figures extends object>(a: Figures | undefined, b: Figures | undefined): Figures | undefined {
  if (!a || !b) return a ?? b;
  const total = { ...a } as Record<string, unknown>; // each field is a figure or a tree of them
  for (const [key, value] of Object.entries(b))
    total[key] = typeof value === "object" ? sum(total[key] as object, value) : Number(total[key] ?? 0) + (value ?? 0);
  return total as Figures;
}

/** The arguments as a model would have sent them: plain JSON, which the caller can no longer change. */
function asSent(args: unknown): Pick<ToolCall, "arguments" | "argumentsError"> {
  try {
    return { arguments: JSON.parse(JSON.stringify(args ?? {})) };
  } catch (error) {
    return { arguments: {}, argumentsError: String(error) };
  }
}

/** The `ctx.executeTool` of the call `parentToolCallId`. */
export function createNestedRunner(
  scope: Scope,
  records: Map<string, NestedRecord>,
  parentToolCallId: string,
  parentSignal: AbortSignal,
): ToolContext["executeTool"] {
  const record = records.get(parentToolCallId) ?? new NestedRecord(parentToolCallId);
  records.set(parentToolCallId, record);
  const isTooDeep = parentToolCallId.slice(record.rootId.length).split("/").length > MAX_DEPTH;
  // Each caller has a limit of its own: with a shared one, callers could take every place and wait for ever.
  const inTurn = limitTo(scope.get("settings")?.get("maxToolConcurrency") ?? Infinity);
  let count = 0;
  /** A sequential call waits for all before it, and all after it wait for it. */
  let lastSequential: Promise<unknown> | undefined;
  let everything: Promise<unknown> | undefined;

  async function run(call: ToolCall, { signal: own, onUpdate }: ExecuteToolOptions): Promise<CallOutcome> {
    const tools = await scope.load("tools");
    const signal = own ? AbortSignal.any([parentSignal, own]) : parentSignal;
    if (isTooDeep) record.refusal ??= `Not run: tools may call each other at most ${MAX_DEPTH} deep.`;
    if (++record.running > MAX_RUNNING)
      record.refusal ??= `Not run: one call may lead to at most ${MAX_RUNNING} others running at once.`;
    const { refusal } = record;
    const batch = { calls: [call], tools: tools.loadout().callable, signal, parentToolCallId, refusal };
    records.set(call.id, record);
    const outcomes = runToolCalls(batch, {
      ...tools.guards(signal),
      missingToolError: undefined,
      emit(event) {
        if (event.type === "tool_execution_update") onUpdate?.(event.partialResult);
        return event.type === "agent_end" ? undefined : scope.get("conversation")?.publish(event, signal);
      },
    });
    try {
      return (await outcomes.next()).value;
    } finally {
      records.delete(call.id);
      record.running--;
    }
  }

  return async (name, args, options = {}) => {
    const call: ToolCall = { type: "toolCall", id: `${parentToolCallId}/${++count}`, name, ...asSent(args) };
    const finish = record.start(call);
    const isSequential = scope.get("tools")?.definition(name)?.executionMode === "sequential";
    const running = Promise.resolve(isSequential ? everything : lastSequential).then(() =>
      inTurn(() => run(call, options)),
    );
    everything = Promise.allSettled([everything, running]).then(() => {});
    if (isSequential) lastSequential = everything;
    const outcome = await running;
    finish(outcome);
    return outcome;
  };
}
