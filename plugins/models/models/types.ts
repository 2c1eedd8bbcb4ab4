import type { AssistantMessage, MaybePromise, ModelContext, StreamEvent, ThinkingLevel } from "pi-microkernel/kernel";
import type { Caller, Hook } from "pi-microkernel/plugin";
import type { Env } from "../config-values/index.ts";
import type { ModelDefinition, OAuthFlow, ProviderCode, ProviderConfig, ProviderData } from "./provider-types.ts";

/** US dollars per million tokens. */
export interface Prices {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

/** A model, in the shape of Pi's `models.json` and `ctx.model`. */
export interface Model {
  id: string;
  name: string;
  provider: string;
  /** The wire API: the service `api:NAME` speaks it. */
  api: string;
  baseUrl: string;
  reasoning: boolean;
  /** Renames a level for the provider, or removes it with null. */
  thinkingLevelMap?: Partial<Record<ThinkingLevel, string | null>>;
  input: ("text" | "image")[];
  cost: Prices & { tiers?: (Prices & { inputTokensAbove: number })[] };
  contextWindow: number;
  maxTokens: number;
  headers?: Record<string, string>;
  samplingParams?: Record<string, unknown>;
  samplingParamsByThinkingLevel?: Partial<Record<ThinkingLevel, Record<string, unknown>>>;
  inputLimits?: {
    maxRequestBytes?: number;
    images?: {
      resize?: { maxWidth?: number; maxHeight?: number; maxBytes?: number; jpegQuality?: number };
      maxPerMessage?: number;
      maxPerRequest?: number;
    };
  };
  /** How many seconds the provider keeps a cached prompt. */
  promptCache?: { short?: number; long?: number };
  /** A higher rank loses to similar matches in a search. */
  rank?: number;
  /** Shown beside the id in a list. */
  label?: string;
  /** The provider's quirks, as data for the wire API. */
  compat?: Record<string, unknown>;
}

export interface StreamOptions {
  signal?: AbortSignal;
  /** Gets `start` and then each step. Waiting for a promise that it returns is what slows the stream for a slow reader. */
  onEvent?(event: StreamEvent): MaybePromise<unknown>;
  /** The request is a turn of the conversation, not a summary or a plugin's own question. */
  isTurn?: boolean;
  /** Plugins see the body and the response through the provider hooks, as they do a turn's. */
  isObserved?: boolean;
  reasoning?: ThinkingLevel;
  thinkingBudgets?: Partial<Record<ThinkingLevel, number>>;
  maxTokens?: number;
  temperature?: number;
  toolChoice?: "auto" | "none";
  sessionId?: string;
  cacheRetention?: "none" | "short" | "long";
  apiKey?: string;
  /** Null removes a header. */
  headers?: Record<string, string | null>;
  /** Has the last word on the headers, after the provider's and the model's have been added. */
  transformHeaders?(headers: Access["headers"]): MaybePromise<Access["headers"]>;
  /** Added to the model's. */
  samplingParams?: Model["samplingParams"];
  /** The variables that this provider may see. A wire API never reads `process.env`. */
  env?: Record<string, string | undefined>;
  /** The setting `httpProxy`. Without it, the proxy variables in `env` apply. */
  proxy?: string;
  /** How long the server may be silent. 0 is no limit. */
  timeoutMs?: number;
  /** How long the small pieces of a long reply may gather before they are read, which takes less CPU than one by one. */
  gatherMs?: number;
  /** May replace the request's body. Given only when someone listens, since it rules out caching the body's text. */
  onPayload?(payload: unknown): MaybePromise<unknown>;
  onResponse?(response: { status: number; headers: Record<string, string> }): MaybePromise<unknown>;
  onProviderStreamEvent?(data: unknown): MaybePromise<unknown>;
}

/** A turn's request to a real model, before the provider hooks have had their say. */
export interface TurnRequest {
  model: Model;
  context: ModelContext;
  options: StreamOptions;
}

export interface WireApi {
  /** One attempt at one reply. A failure or an abort is a message with that stop reason, never a rejection. */
  stream(model: Model, context: ModelContext, options: StreamOptions): Promise<AssistantMessage>;
}

/** Where a provider's credential comes from, or else what is missing. */
export type AuthStatus =
  | { isReady: true; source: "runtime" | "stored" | "oauth" | "config" | "environment" | "none"; label: string }
  | {
      isReady: false;
      advice: string /** Its configuration is wrong, rather than its key missing. */;
      isBroken?: boolean;
    };

/** What one request needs to reach a provider. */
export interface Access {
  /** With its final URL. */
  model: Model;
  apiKey?: string;
  isOAuth: boolean;
  /** Null removes a header. */
  headers: Record<string, string | null>;
  /** The variables that this provider may see. */
  env: Env;
}

export interface AccessOptions extends Pick<StreamOptions, "signal" | "apiKey" | "sessionId"> {
  context?: ModelContext;
  /** In place of the configured headers of the chat model with this id. */
  modelHeaders?: Model["headers"];
  /** Renews a login that has less than this left. Minus infinity never renews. */
  minLifeMs?: number;
}

/** A provider as this session sees it: its plugin's data, under `models.json`, under what extensions registered. */
export interface Provider {
  readonly id: string;
  readonly name: string;
  /** Its plugin's data; empty if it has no plugin. */
  readonly data: ProviderData;
  /** What `models.json` and extensions say, merged. */
  readonly config: ProviderConfig;
  /** What `models.json` says. */
  readonly written?: ProviderConfig;
  /** What extensions say, merged. */
  readonly registered?: ProviderConfig;
  /** Its list comes from a server, through `Models.refresh`. */
  readonly isDiscovered: boolean;
  /** Its server has not been asked in the last ten minutes. */
  isStale(): boolean;
  /** Reads its catalogue, the first time. */
  models(): Model[];
  /** The list, of every type of model, that an extension has put in place of its own, if one has. */
  supplied(): ModelDefinition[] | undefined;
  defaultModel(): Model | undefined;
  /** The listed model, or else one with that id and default figures. */
  model(id: string): Model;
  /** Runs no command and starts no plugin. */
  status(): AuthStatus;
}

export interface RefreshOptions {
  /** By default, all that are discovered and have credentials. */
  providers?: string[];
  signal?: AbortSignal;
}

/** A listed model that no provider serves: it passes each request on to another model. */
export interface Router {
  model: Model;
  stream: WireApi["stream"];
  /** The model that is answering in its place, or that last did. */
  target(): { model: Model; thinkingLevel?: ThinkingLevel } | undefined;
}

/** Every model that this session can reach. */
export interface Models {
  /** In order of preference. Reads no catalogue. */
  providers(): Provider[];
  provider(id: string): Provider | undefined;
  all(): Model[];
  /** Those whose provider has credentials. */
  available(): Model[];
  find(provider: string, id: string): Model | undefined;
  /** As `WireApi.stream`, with credentials, settings and the provider hooks applied. */
  stream: WireApi["stream"];
  /** Lists a router under its model's provider, which need not exist, until `owner` unloads or the result is called. */
  addRouter(owner: Caller, router: Router): () => void;
  routerOf(provider: string, id: string): Router | undefined;
  /** Resolves keys and headers, and renews a login. Rejects with advice. */
  access(model: Model, options?: AccessOptions): Promise<Access>;
  /** The provider's sign-in flow, if it has one. */
  oauth(provider: string): Promise<OAuthFlow | undefined>;
  /** Asks servers for their models. Gives a message for each that failed; its last list stays. */
  refresh(options?: RefreshOptions): Promise<string[]>;
  /** Where `pi update --models` keeps a provider's catalogue. */
  catalogPath(provider: string): string;
  /** Reads `models.json` and the catalogues again. If the file cannot be read, it throws and the old values stay. */
  reload(): void;
  /** The environment variables that hold the keys of the providers known here. */
  secretVariables(): string[];
}

declare module "pi-microkernel/kernel" {
  interface ToolDeclaration {
    /** Asks the provider to hold the arguments to the schema. With `require`, a request fails if it cannot. */
    constrainedSampling?:
      | false
      | { type: "json_schema"; strict: "prefer" | "require" }
      | { type: "grammar"; variants: { openai_lark?: string; openai_regex?: string } };
  }
}

declare module "../../core/sessions/types.ts" {
  interface SessionRequest {
    /** In place of `models.json` in `agentDir`. Null reads none. */
    modelsPath?: string | null;
    /** For an interface that shows a reply only every so often: see `StreamOptions`. */
    gatherMs?: number;
  }
}

declare module "pi-microkernel/plugin" {
  interface Services {
    [api: `api:${string}`]: WireApi;
    [provider: `provider:${string}`]: ProviderCode;
    models: Models;
    /** If a plugin provides this, `registerProvider` also takes an object, which it turns into configurations. */
    "native-providers": { register(provider: object, add: (id: string, config: ProviderConfig) => void): void };
  }
  interface Settings {
    httpProxy: string | undefined;
    httpIdleTimeoutMs: number;
    "retry.provider.timeoutMs": number | undefined;
    thinkingBudgets: StreamOptions["thinkingBudgets"];
    "images.blockImages": boolean;
  }
  interface Pi {
    /** Adds a provider to this session, or changes one, until the caller unloads. A second call adds to the first. */
    registerProvider(id: string, config: ProviderConfig): void;
    /** Undoes every registration under an id. */
    unregisterProvider(id: string): void;
  }
  interface Hooks {
    /** A turn's request is about to be made. Notify. */
    turn_request: Hook<TurnRequest>;
    /** Before each request. Handlers change `headers` in place; null removes one. Notify. */
    before_provider_headers: Hook<{ headers: Access["headers"] }>;
    /** The body of a turn's request is about to be sent. Transform; a result replaces the payload. */
    before_provider_request: Hook<{ payload: unknown }, unknown>;
    /** The head of a turn's response has come, and its body has not been read. Notify. */
    after_provider_response: Hook<{ status: number; headers: Record<string, string> }>;
    /** One event of a turn's response, as the provider sent it. Notify. */
    provider_stream_event: Hook<{ provider: string; api: string; model: string; data: unknown }>;
    /** Providers or their lists of models may have changed. Notify, not awaited. */
    models_changed: Hook;
  }
}
