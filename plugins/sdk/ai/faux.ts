/** A provider that plays replies from a list, for tests. */
import { emptyReply } from "pi-lib/model-basics";
import type { AssistantMessage, MaybePromise, TextContent, ThinkingContent, ToolCall } from "pi-microkernel/kernel";
import { registerApiProvider, unregisterApiProviders } from "./apis.ts";
import { lazyStream } from "./bridge.ts";
import { createProvider } from "./provider.ts";
import type { AssistantMessageEvent, Model, StreamFunction, StreamOptions, TranscriptContext } from "./types.ts";

type Block = AssistantMessage["content"][number];

export type FauxResponseStep =
  | AssistantMessage
  | ((
      context: TranscriptContext,
      options: StreamOptions | undefined,
      state: { callCount: number },
      model: Model,
    ) => MaybePromise<AssistantMessage>);

export interface FauxProviderOptions {
  api?: string;
  provider?: string;
  models?: (Partial<Model> & { id: string })[];
  /** As fast as possible by default. */
  tokensPerSecond?: number;
}

/** Four characters at most, and never half of one. */
const TOKEN = /.{1,4}/gsu;

export const fauxText = (text: string): TextContent => ({ type: "text", text });
export const fauxThinking = (thinking: string): ThinkingContent => ({ type: "thinking", thinking });

export function fauxToolCall(
  name: string,
  args: ToolCall["arguments"],
  { id = crypto.randomUUID() as string } = {},
): ToolCall {
  return { type: "toolCall", id, name, arguments: args };
}

export function fauxAssistantMessage(
  content: string | Block | Block[],
  fields: Partial<AssistantMessage> = {},
): AssistantMessage {
  const blocks = typeof content === "string" ? [fauxText(content)] : [content].flat();
  return {
    ...emptyReply({ api: "faux", provider: "faux", id: "faux-1" }),
    content: blocks,
    stopReason: "stop",
    ...fields,
  };
}

async function* play(
  reply: AssistantMessage,
  delayMs: number,
  signal?: AbortSignal,
): AsyncGenerator<AssistantMessageEvent> {
  const partial: AssistantMessage = { ...reply, content: [], stopReason: "pending" };
  yield { type: "start", partial };
  for (const [contentIndex, block] of reply.content.entries()) {
    const step = { contentIndex, partial };
    const kind = block.type === "toolCall" ? "toolcall" : block.type;
    const whole =
      block.type === "text" ? block.text : block.type === "thinking" ? block.thinking : JSON.stringify(block.arguments);
    const upTo = (text: string): Block => (block.type === "toolCall" ? block : { ...block, [block.type]: text });
    let sent = "";
    partial.content.push(upTo(sent));
    yield { type: `${kind}_start`, ...step };
    for (const delta of whole.match(TOKEN) ?? []) {
      await new Promise((wake) => (delayMs > 0 ? setTimeout(wake, delayMs) : setImmediate(wake)));
      if (signal?.aborted)
        return yield {
          type: "error",
          reason: "aborted",
          error: { ...partial, stopReason: "aborted", errorMessage: "Request was aborted" },
        };
      sent += delta;
      partial.content[contentIndex] = upTo(sent);
      yield { type: `${kind}_delta`, ...step, delta };
    }
    yield block.type === "toolCall"
      ? { type: "toolcall_end", ...step, toolCall: block }
      : { type: `${block.type}_end`, ...step, content: whole };
  }
  yield { type: "done", reason: reply.stopReason, message: reply };
}

export function createFauxCore({
  api = "faux",
  provider = "faux",
  models: given = [{ id: "faux-1" }],
  tokensPerSecond = Infinity,
}: FauxProviderOptions = {}) {
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  const usual = {
    api,
    provider,
    baseUrl: "http://localhost:0",
    reasoning: false,
    cost,
    contextWindow: 128_000,
    maxTokens: 16_384,
  };
  const models = given.map((model): Model => ({ ...usual, name: model.id, input: ["text", "image"], ...model }));
  const state = { callCount: 0 };
  let queued: FauxResponseStep[] = [];
  const stream: StreamFunction = (model, context, options) =>
    lazyStream(model, async () => {
      const step = queued.shift();
      state.callCount++;
      if (!step) throw new Error("No more faux responses are queued. Add some with setResponses.");
      const reply = typeof step === "function" ? await step(context, options, state, model) : step;
      return play({ ...reply, api, provider, model: model.id }, 1000 / tokensPerSecond, options?.signal);
    });
  function getModel(): Model;
  function getModel(id: string): Model | undefined;
  function getModel(id?: string): Model | undefined {
    return models.find((model) => id === undefined || model.id === id);
  }
  return {
    api,
    provider,
    models,
    state,
    getModel,
    stream,
    streamSimple: stream,
    getPendingResponseCount: (): number => queued.length,
    appendResponses: (steps: FauxResponseStep[]): void => void queued.push(...steps),
    setResponses(steps: FauxResponseStep[]): void {
      queued = [...steps];
    },
  };
}

/** Its `provider` is for `setProvider` or `registerProvider`. */
export function fauxProvider(options?: FauxProviderOptions) {
  const core = createFauxCore(options);
  const auth = { apiKey: { name: "No key", resolve: async () => ({ auth: {} }) } };
  return { ...core, provider: createProvider({ id: core.provider, auth, models: core.models, api: core }) };
}

/** Registers its API for the process, for `streamSimple` and `completeSimple`. */
export function registerFauxProvider(options?: FauxProviderOptions) {
  const sourceId = `faux-${crypto.randomUUID()}`;
  const core = createFauxCore({ api: sourceId, ...options });
  registerApiProvider(core, sourceId);
  return { ...core, unregister: (): void => unregisterApiProviders(sourceId) };
}
