import { clampThinkingLevel, failedReply, THINKING_LEVELS } from "pi-lib/model-basics";
import { VIRTUAL_MODEL_STATE_ENTRY } from "pi-lib/session";
import { type AgentMessage, type AssistantMessage, abandonOnAbort, messageOf } from "pi-microkernel/kernel";
import type { Caller, Pi } from "pi-microkernel/plugin";
import type { Route, RouteRequest, VirtualModel } from "../../contracts/virtual-models.ts";
import type { Model, Router } from "../../models/models/types.ts";

const isGoodReply = (message: AgentMessage): message is AssistantMessage =>
  message.role === "assistant" && message.stopReason !== "error" && message.stopReason !== "aborted";

function listingOf({ provider, id, name = id, thinkingLevels = ["off"], ...limits }: VirtualModel): Model {
  const { contextWindow = 0, maxTokens = 0, input = ["text", "image"] } = limits;
  const offered = THINKING_LEVELS.map((level) => [level, thinkingLevels.includes(level) ? level : null]);
  return {
    ...{ provider, id, name, contextWindow, maxTokens, input, api: "pi-virtual", baseUrl: "" },
    reasoning: thinkingLevels.some((level) => level !== "off"),
    thinkingLevelMap: Object.fromEntries(offered),
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  };
}

/** Lists a virtual model and routes its requests. Returns the function that ends this. */
export function startRouter(pi: Pi, owner: Caller, definition: VirtualModel): () => void {
  const [models, choice, logs] = [pi.use("models"), pi.use("model-choice"), pi.use("session-log")];
  const model = listingOf(definition);
  const { provider, id: modelId } = model;
  /** Where the current turn goes, or why it cannot. It is decided early, so that compaction can fit the context to it. */
  let planned: Route | Error | undefined;
  let lastReply: AssistantMessage | undefined;

  function routeOf(reply: AssistantMessage | undefined): Route | undefined {
    const real = reply && !models.routerOf(reply.provider, reply.model) && models.find(reply.provider, reply.model);
    return real ? { model: real, thinkingLevel: reply.thinkingLevel } : undefined;
  }

  function storedState(): unknown {
    for (const entry of logs.current.walkBack()) {
      if (entry.type !== "custom" || entry.customType !== VIRTUAL_MODEL_STATE_ENTRY) continue;
      const data = entry.data as { provider?: string; modelId?: string; state?: unknown } | undefined;
      if (data?.provider === provider && data.modelId === modelId) return data.state;
    }
    return undefined;
  }

  async function decide(facts: Omit<RouteRequest, "model" | "previous">): Promise<Route | Error> {
    try {
      const request = { ...facts, model, previous: routeOf(facts.messages.findLast(isGoodReply)) };
      const asking = Promise.resolve(owner.run(() => definition.route(request, owner.context())));
      const route = await (facts.signal ? abandonOnAbort(asking, facts.signal, 0) : asking);
      const real = route?.model && models.find(route.model.provider, route.model.id);
      if (!real || models.routerOf(real.provider, real.id)) throw new Error("it must return a real, listed model");
      if (facts.reason !== "direct" && route.state !== undefined && route.state !== facts.state)
        logs.current.appendCustomEntry(VIRTUAL_MODEL_STATE_ENTRY, { provider, modelId, state: route.state });
      return { model: real, thinkingLevel: clampThinkingLevel(real, route.thinkingLevel ?? "off") };
    } catch (error) {
      return new Error(`The virtual model ${provider}/${modelId} could not route the request: ${messageOf(error)}`);
    }
  }

  function decideTurn(signal: AbortSignal | undefined): Promise<Route | Error> {
    const messages = logs.current.contextMessages();
    const unanswered = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    // A retry follows a reply that has been taken out of the context.
    const isRetry = lastReply && ["error", "length"].includes(lastReply.stopReason) && !messages.includes(lastReply);
    const failed = isRetry ? routeOf(lastReply) : undefined;
    return decide({
      reason: isRetry ? "retry" : unanswered.some(({ role }) => role === "user") ? "user" : "continuation",
      failed: failed && lastReply && { ...failed, message: lastReply },
      ...{ messages: [...messages], signal, state: storedState(), thinkingLevel: choice.thinkingLevel },
    });
  }

  const router: Router = {
    model,
    target: () =>
      (planned instanceof Error ? undefined : planned) ?? routeOf(logs.current.contextMessages().findLast(isGoodReply)),
    async stream(_, context, { apiKey: _key, ...options }) {
      const { signal, reasoning: thinkingLevel = "off" } = options;
      const route = options.isTurn
        ? (planned ?? (await decideTurn(signal)))
        : await decide({ reason: "direct", messages: context.messages, signal, thinkingLevel });
      if (route instanceof Error)
        return failedReply(model, route.message, { stopReason: signal?.aborted ? "aborted" : "error" });
      return models.stream(route.model, context, { ...options, reasoning: route.thinkingLevel });
    },
  };

  const undoings = [
    models.addRouter(owner, router),
    pi.on("turn_prepare", async ({ signal }) => {
      const isChosen = choice.model?.provider === provider && choice.model.id === modelId;
      planned = isChosen ? await decideTurn(signal) : undefined;
    }),
    pi.on("turn_end", ({ message }) => {
      lastReply = message;
    }),
    pi.on("agent_settled", () => {
      [planned, lastReply] = [undefined, undefined];
    }),
  ];
  return () => {
    for (const undo of undoings) undo();
  };
}
