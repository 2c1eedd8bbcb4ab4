import { checkFields, checkStorable } from "pi-lib/shapes";
import { type CheckedCall, isResultContent, type ToolCallConfig, type ToolResult } from "pi-microkernel/kernel";
import { isRecord, type Pi } from "pi-microkernel/plugin";

export type Guards = Required<Pick<ToolCallConfig, "beforeToolCall" | "afterToolCall">>;

/** Declares `tool_call` and `tool_result`, and gives them the form that the loop calls. */
export function declareGuards(pi: Pi): (signal: AbortSignal) => Guards {
  const toolCall = pi.hook("tool_call", "guard", {
    check(verdict) {
      if (verdict?.block) return checkFields(verdict, { reason: "text" });
      // A misspelt refusal would let the call run.
      const keys = isRecord(verdict) && !("block" in verdict) ? Object.entries(verdict) : [];
      const [slip] = keys.find(([key, value]) => value === true && /^(block|deny|cancel)/i.test(key)) ?? [];
      if (slip) throw new Error(`"${slip}" has no meaning here. To refuse a call, return { block: true, reason }.`);
    },
  });
  const toolResult = pi.hook("tool_result", "transform", {
    check(patch) {
      if (patch?.content !== undefined && !isResultContent(patch.content))
        throw new Error('"content" must be a list of text and image blocks.');
      checkFields(patch, { isError: "true or false", usage: "token counts with a cost" });
      checkStorable(patch?.usage);
    },
    // Structured content describes the content that it came with.
    fold: (event, patch) => ({
      ...event,
      ...(patch.content && { structuredContent: undefined }),
      ...withoutUndefined(patch),
    }),
  });
  const inputOf = ({ toolCall: _, args, ...name }: CheckedCall) => ({
    ...name,
    input: args as Record<string, unknown>,
  });
  return (signal) => ({
    beforeToolCall: (call) => toolCall(inputOf(call), signal),
    async afterToolCall(call, result) {
      if (!toolResult.isTapped()) return storable(result);
      const event = { ...inputOf(call), ...result, isError: result.isError === true };
      const { content, details, structuredContent, usage, isError } = await toolResult(event, signal);
      return storable({ ...result, content, details, structuredContent, usage, isError });
    },
  });
}

/** Drops the parts of a result that JSON cannot hold, so that the turn can still be saved and sent. */
export function storable(result: ToolResult): ToolResult {
  let safe = result;
  for (const key of ["details", "structuredContent"] as const) {
    try {
      checkStorable(result?.[key]);
    } catch {
      safe = { ...safe, [key]: undefined };
    }
  }
  return safe;
}

export function withoutUndefined<T extends object>(patch: T): T {
  return Object.fromEntries(Object.entries(patch).filter(([, value]) => value !== undefined)) as T;
}
