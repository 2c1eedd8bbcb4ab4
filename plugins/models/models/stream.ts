import { clampThinkingLevel, failedReply } from "pi-lib/model-basics";
import {
  type AssistantMessage,
  abandonOnAbort,
  type Message,
  type ModelContext,
  messageOf,
} from "pi-microkernel/kernel";
import { isRecord, type Pi } from "pi-microkernel/plugin";
import { redact, secretsOf, setHeader } from "./credentials.ts";
import type { Model, Models, StreamOptions, WireApi } from "./types.ts";

/** How long a stream may take to notice an abort. */
const ABORT_GRACE_MS = 1000;

/** Builds `Models.stream`. */
export function createStream(
  pi: Pi,
  access: Models["access"],
  wireOf: (model: Model) => Promise<WireApi["stream"]>,
): WireApi["stream"] {
  const settings = pi.use("settings");
  const { gatherMs } = pi.use("session");
  const turnRequest = pi.hook("turn_request", "notify");
  const beforeHeaders = pi.hook("before_provider_headers", "notify");
  const beforeRequest = pi.hook("before_provider_request", "transform", {
    check(payload) {
      if (payload !== undefined && !isRecord(payload))
        throw new Error("It must return the request's body as an object, or nothing.");
      // Throws for what JSON cannot hold, without copying the conversation's text.
      JSON.stringify(payload, (_, value) => (typeof value === "string" ? "" : value));
    },
    fold: (event, payload) => ({ ...event, payload }),
  });
  const afterResponse = pi.hook("after_provider_response", "notify");
  const streamEvent = pi.hook("provider_stream_event", "notify");
  const imageless = new WeakMap<Message, Message>();

  function withoutImages(context: ModelContext): ModelContext {
    const messages = context.messages.map((message) => {
      const stripped = imageless.get(message) ?? stripImages(message);
      imageless.set(message, stripped);
      return stripped;
    });
    return { ...context, messages };
  }

  /** The hooks that someone taps, after the caller's own listeners. */
  function listeners(
    model: Model,
    { signal, onPayload, onResponse, onProviderStreamEvent }: StreamOptions,
  ): StreamOptions {
    const options: StreamOptions = {};
    if (beforeRequest.isTapped()) {
      options.onPayload = async (payload) =>
        (await beforeRequest({ payload: (await onPayload?.(payload)) ?? payload }, signal)).payload;
    }
    if (afterResponse.isTapped()) {
      options.onResponse = async (response) => {
        await onResponse?.(response);
        await afterResponse({ ...response }, signal);
      };
    }
    if (streamEvent.isTapped()) {
      options.onProviderStreamEvent = async (data) => {
        await onProviderStreamEvent?.(data);
        await streamEvent({ provider: model.provider, api: model.api, model: model.id, data }, signal);
      };
    }
    return options;
  }

  return async (model, context, { transformHeaders, ...options }) => {
    const { signal, onEvent } = options;
    let secrets: string[] = [];
    let partial: AssistantMessage | undefined;
    let isOver = false;

    async function attempt(): Promise<AssistantMessage> {
      const granted = await access(model, { ...options, context });
      let { headers } = granted;
      for (const [name, value] of Object.entries(options.headers ?? {})) setHeader(headers, name, value);
      await beforeHeaders({ headers }, signal);
      if (transformHeaders) headers = await transformHeaders(headers);
      secrets = secretsOf({ ...granted, headers });
      const stream = await wireOf(model);
      const retention = granted.env.PI_CACHE_RETENTION === "long" ? ({ cacheRetention: "long" } as const) : {};
      if (options.isTurn) {
        // A sign-in may bring quirks of its own.
        const asked = { ...model, compat: granted.model.compat };
        await turnRequest({ model: asked, context, options: { ...retention, ...options } }, signal);
      }
      signal?.throwIfAborted();
      return stream(
        withSampling(granted.model, options),
        settings.get("images.blockImages") ? withoutImages(context) : context,
        {
          proxy: settings.get("httpProxy"),
          timeoutMs: settings.get("retry.provider.timeoutMs") ?? settings.get("httpIdleTimeoutMs"),
          gatherMs,
          thinkingBudgets: settings.get("thinkingBudgets"),
          ...retention,
          ...options,
          ...((options.isTurn || options.isObserved) && listeners(model, options)),
          apiKey: granted.apiKey,
          headers,
          env: { ...granted.env, ...options.env },
          onEvent(event) {
            partial = event.partial;
            return isOver ? undefined : onEvent?.(event);
          },
        },
      );
    }

    let reply: AssistantMessage;
    try {
      reply = await (signal ? abandonOnAbort(attempt(), signal, ABORT_GRACE_MS) : attempt());
    } catch (error) {
      const errorMessage = signal?.aborted ? "Request was aborted" : messageOf(error);
      // A copy, since a stream that was left behind may go on writing.
      const content = partial?.content.map((block) => ({ ...block })) ?? [];
      const stopReason = signal?.aborted ? "aborted" : "error";
      reply = failedReply(model, errorMessage, { ...partial, content, stopReason, errorMessage });
    }
    isOver = true;
    if (options.reasoning) reply.thinkingLevel ??= clampThinkingLevel(model, options.reasoning);
    if (reply.errorMessage) reply.errorMessage = redact(reply.errorMessage, secrets);
    return reply;
  };
}

function withSampling(model: Model, { reasoning = "off" }: StreamOptions): Model {
  const params = model.samplingParamsByThinkingLevel?.[clampThinkingLevel(model, reasoning)];
  return params ? { ...model, samplingParams: { ...model.samplingParams, ...params } } : model;
}

function stripImages(message: Message): Message {
  if (message.role === "assistant" || typeof message.content === "string") return message;
  if (!message.content.some(({ type }) => type === "image")) return message;
  const note = { type: "text", text: "[An image was left out: the user has turned images off.]" } as const;
  return { ...message, content: message.content.map((block) => (block.type === "image" ? note : block)) };
}
