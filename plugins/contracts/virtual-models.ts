import type { AgentMessage, AssistantMessage, MaybePromise, ThinkingLevel } from "pi-microkernel/kernel";
import type { Context } from "pi-microkernel/plugin";
import type { Model } from "../models/models/types.ts";

export interface Route {
  model: Model;
  thinkingLevel?: ThinkingLevel;
}

export interface RouteRequest<State = unknown> {
  /** The virtual model, and the level chosen for it. */
  model: Model;
  thinkingLevel: ThinkingLevel;
  /** `direct` is a request outside the conversation's turns, such as for a summary. */
  reason: "user" | "continuation" | "retry" | "direct";
  /** Where the last good reply came from. */
  previous?: Route;
  /** For a retry: where the failed request went, and its reply. */
  failed?: Route & { message: AssistantMessage };
  /** What `route` last returned as `state` on this branch. */
  state?: State;
  messages: readonly AgentMessage[];
  signal?: AbortSignal;
}

export interface VirtualModel<State = unknown>
  extends Pick<Model, "provider" | "id">,
    Partial<Pick<Model, "name" | "contextWindow" | "maxTokens" | "input">> {
  /** The levels to offer. What they mean is up to `route`. */
  thinkingLevels?: readonly ThinkingLevel[];
  /** Picks a real model. A new `state` is stored in the session. A throw is the request's error. */
  route(request: RouteRequest<State>, ctx: Context): MaybePromise<Route & { state?: State }>;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "virtual-models": object;
  }
  interface Pi {
    registerVirtualModel<State = unknown>(model: VirtualModel<State>): void;
    unregisterVirtualModel(provider: string, id: string): void;
  }
}
