import {
  type Caching,
  cachingOf,
  declareTools,
  defineApi,
  type Exchange,
  Failure,
  Grammars,
  OPENAI_STRICT,
  thinkingOf,
} from "pi-lib/wire";
import { postOpenAI } from "pi-lib/wire-openai";
import type { Pi } from "pi-microkernel/plugin";
import { ChunkReader } from "./chunks.ts";
import type { Compat } from "./compat.ts";
import { dialectOf, markedText } from "./messages.ts";
import { thinkingFields } from "./thinking.ts";

export default function openaiCompletions(pi: Pi): void {
  pi.provide("api:openai-completions", defineApi(speak));
}

async function speak(exchange: Exchange<Compat>): Promise<void> {
  const { model, options, compat, reply } = exchange;
  const caching = cachingOf(model, options);
  const grammars = new Grammars(exchange.context.tools, compat.supportsOpenAIGrammarTools);
  const headers = affinityHeaders(compat, caching.key);
  const response = await postOpenAI(exchange, "/chat/completions", payloadOf(exchange, caching, grammars), headers);
  const reader = new ChunkReader(reply, grammars);
  await exchange.readEvents(response, reader.read);
  reader.finish();
  if (reply.message.stopReason !== "pending" || reply.message.content.length === 0) return;
  if (compat.supportsFinishReason === false) reply.stop("stop");
  else if (reply.isComplete) {
    const advice = 'If this server never sends one, set "supportsFinishReason": false in its "compat" in models.json.';
    throw new Failure(`ended the stream with no finish reason, so the reply may be cut off. ${advice}`, "transient");
  }
}

function payloadOf(exchange: Exchange<Compat>, caching: Caching, grammars: Grammars): object {
  const { model, options, compat } = exchange;
  const { systemPrompt, tools = [] } = exchange.context;
  const mark = compat.cacheControlFormat === "anthropic" ? caching.mark : undefined;
  const { maxTokens, hasCalls } = exchange.write(dialectOf(model, compat, mark, grammars));
  const role = model.reasoning && compat.supportsDeveloperRole ? "developer" : "system";
  const declared = declareTools(tools, compat.supportsStrictMode ? OPENAI_STRICT : undefined).map((tool, index) => {
    const { name, description } = tool;
    const grammar = grammars.formatOf(name);
    if (grammar) return { type: "custom", custom: { name, description, format: { type: "grammar", grammar } } };
    return { type: "function", function: tool, cache_control: index === tools.length - 1 ? mark : undefined };
  });
  const isLong = caching.isLong && !mark;
  const hasKey = compat.promptCacheKeyMode === "enabled" || (compat.promptCacheKeyMode !== "disabled" && isLong);
  return {
    model: model.id,
    messages: [...(systemPrompt ? [{ role, content: markedText(systemPrompt, mark) }] : []), exchange.items],
    stream: true,
    stream_options: compat.supportsUsageInStreaming === false ? undefined : { include_usage: true },
    store: compat.supportsStore === false ? undefined : false,
    [compat.maxTokensField ?? "max_completion_tokens"]: maxTokens,
    temperature: options.temperature,
    ...(tools.length > 0 && {
      tools: declared,
      tool_choice: options.toolChoice,
      tool_stream: compat.zaiToolStream || undefined,
    }),
    ...(tools.length === 0 && hasCalls && compat.requiresToolsWithToolHistory && { tools: [] }),
    prompt_cache_key: hasKey ? caching.key : undefined,
    prompt_cache_retention: isLong ? "24h" : undefined,
    ...(model.reasoning && thinkingFields(compat, thinkingOf(model, options, maxTokens))),
    provider: compat.openRouterRouting,
    providerOptions: compat.vercelGatewayRouting && { gateway: compat.vercelGatewayRouting },
    priority: compat.vllmPriority,
    ...model.samplingParams,
    ...options.samplingParams,
  };
}

function affinityHeaders(compat: Partial<Compat>, key: string | undefined): Record<string, string | undefined> {
  if (!compat.sendSessionAffinityHeaders) return {};
  if (compat.sessionAffinityFormat === "openrouter") return { "x-session-id": key };
  const session_id = compat.sessionAffinityFormat === "openai-nosession" ? undefined : key;
  return { session_id, "x-client-request-id": key, "x-session-affinity": key };
}
