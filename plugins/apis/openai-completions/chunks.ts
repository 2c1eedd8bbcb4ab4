import type { ChatCompletionChunk } from "openai/resources/chat/completions";
import type { CompletionUsage } from "openai/resources/completions";
import { type Call, Failure, type Grammars, type Reply } from "pi-lib/wire";

export const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text"] as const;

/** OpenAI's shapes, with what other servers add to them or do differently. */
type Chunk = Partial<Pick<ChatCompletionChunk, "id" | "model">> & {
  error?: unknown;
  usage?: Counts | null;
  choices?: Choice[] | null;
};
type Choice = {
  delta?: Delta | null;
  message?: Delta | null;
  finish_reason?: string | null;
  usage?: Counts;
  error?: unknown;
};
type Counts = Partial<CompletionUsage> & {
  prompt_tokens_details?: { cache_write_tokens?: number };
  prompt_cache_hit_tokens?: number;
  cached_tokens?: number;
  cost?: unknown;
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number };
};
type Delta = { [Field in (typeof REASONING_FIELDS)[number]]?: unknown } & {
  content?: string | Part[] | null;
  refusal?: string | null;
  reasoning_details?: Detail[] | null;
  reasoning_opaque?: string;
  tool_calls?: CallDelta[] | null;
  function_call?: CallDelta["function"] | null;
};
type Part = { text?: string; thinking?: string | Part[] };
type Detail = { type?: string; index?: number; text?: string; summary?: string };
type CallDelta = {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown };
  custom?: { name?: string | null; input?: string | null } | null;
  extra_content?: object;
};

/** Reads the chunks of one reply. */
export class ChunkReader {
  /** With the index and the id that the server gave. */
  readonly #calls: { call: Call; index?: number | null; id?: string; isText?: boolean }[] = [];
  readonly #details: Detail[] = [];
  #opaque: string | undefined;

  constructor(
    readonly reply: Reply,
    readonly grammars: Grammars,
  ) {}

  readonly read = (chunk: Chunk): void => {
    if (chunk.error) throw Failure.reported(chunk.error);
    const { reply } = this;
    reply.identify(chunk.id, chunk.model);
    const choice = chunk.choices?.[0];
    const usage = chunk.usage ?? choice?.usage;
    if (usage) this.#count(usage);
    if (choice?.delta) this.#delta(choice.delta);
    // Some servers send an unstreamed reply as one event. Others repeat there what they have streamed.
    if (choice?.message && choice.finish_reason && reply.message.content.length === 0) this.#delta(choice.message);
    if (choice?.error) throw Failure.reported(choice.error);
    if (choice?.finish_reason) reply.stop(choice.finish_reason);
  };

  /** Ends the calls of grammar tools, and stores what must be sent back with the thinking. */
  finish(): void {
    for (const { call, isText } of this.#calls) if (isText) this.grammars.append(this.reply, call, "", true);
    const kept = this.#details.length > 0 ? this.#details : this.#opaque && { reasoning_opaque: this.#opaque };
    if (!kept) return;
    const block = this.reply.message.content.find((each) => each.type === "thinking") ?? this.reply.thinking();
    block.thinkingSignature = JSON.stringify(kept);
  }

  #delta(delta: Delta): void {
    const { reply } = this;
    for (const field of REASONING_FIELDS) {
      const thought = delta[field];
      if (!thought || typeof thought !== "string") continue;
      reply.thinking(thought).thinkingSignature ??= field;
      break;
    }
    if (delta.reasoning_details) for (const detail of delta.reasoning_details) this.#detail(detail);
    if (delta.reasoning_opaque) this.#opaque = delta.reasoning_opaque;
    const content = delta.content || delta.refusal;
    if (Array.isArray(content)) for (const part of content) this.#part(part);
    else if (content) reply.text(String(content));
    if (delta.tool_calls) for (const call of delta.tool_calls) this.#call(call);
    else if (delta.function_call?.name || delta.function_call?.arguments) this.#call({ function: delta.function_call });
  }

  #part({ text, thinking = "" }: Part): void {
    const thought = typeof thinking === "string" ? thinking : thinking.map((part) => part.text ?? "").join("");
    if (thought) this.reply.thinking(thought);
    if (text) this.reply.text(text);
  }

  #detail(detail: Detail): void {
    const last = this.#details.at(-1);
    const field = detail.type === "reasoning.text" ? "text" : detail.type === "reasoning.summary" && "summary";
    if (!field || !last || last.type !== detail.type || last.index !== detail.index) {
      this.#details.push({ ...detail });
      return;
    }
    const given = Object.fromEntries(Object.entries(detail).filter(([, value]) => value));
    Object.assign(last, given, { [field]: (last[field] ?? "") + (detail[field] ?? "") });
  }

  #call(delta: CallDelta): void {
    const { reply } = this;
    const { index } = delta;
    const id = delta.id && delta.id !== "null" ? delta.id : undefined;
    const { name = delta.custom?.name, arguments: args } = delta.function ?? {};
    const json = typeof args === "string" ? args : args ? JSON.stringify(args) : "";
    let known = this.#calls.findLast((each) =>
      typeof index === "number" ? each.index === index : !id || each.id === id,
    );
    // Some servers give all calls one index or one id, or none. A second name then starts another call.
    if (known && name && known.call.block.name) {
      const isOtherId = id && known.id && id !== known.id;
      if (json.startsWith("{") ? isWhole(known.call.json) : isOtherId && !json) known = undefined;
    }
    if (!known) {
      known = { call: reply.call(id, name), index, id, isText: !!delta.custom?.name };
      this.#calls.push(known);
    } else if (id && !known.id) {
      known.id = id;
      reply.name(known.call, id);
    }
    const { block } = known.call;
    if (name) block.name ||= name;
    if (delta.extra_content) block.thoughtSignature = JSON.stringify({ extra_content: delta.extra_content });
    if (known.isText) this.grammars.append(reply, known.call, delta.custom?.input ?? "");
    else reply.arguments(known.call, json);
  }

  #count(usage: Counts): void {
    const { reply } = this;
    const details = usage.prompt_tokens_details;
    const cacheRead = details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens ?? 0;
    const cacheWrite = details?.cache_write_tokens ?? 0;
    const input = (usage.prompt_tokens ?? 0) - cacheRead - cacheWrite;
    const reasoning = usage.completion_tokens_details?.reasoning_tokens ?? 0;
    reply.count({ input, output: usage.completion_tokens, cacheRead, cacheWrite, reasoning });
    if (typeof usage.cost !== "number") return;
    const billed = usage.cost + ((usage.is_byok && usage.cost_details?.upstream_inference_cost) || 0);
    const { cost } = reply.message.usage;
    if (cost.total > 0) reply.scaleCost(billed / cost.total);
    Object.assign(cost, { total: billed, totalFromProvider: true });
  }
}

function isWhole(json: string): boolean {
  try {
    return json.trimEnd().endsWith("}") && Boolean(JSON.parse(json));
  } catch {
    return false;
  }
}
