import type {
  AssistantMessage,
  MaybePromise,
  Message as ModelMessage,
  StreamEvent,
  SystemMessage,
  ToolDeclaration,
} from "pi-microkernel/kernel";
import type * as Typed from "pi-typed-models/index";
import type { ArgumentsOf } from "../../core/tools/types.ts";
import type { Credential, KeyCredential, Tokens } from "../../models/auth/types.ts";
import type { RefreshContext } from "../../models/models/provider-types.ts";
import type { Model as BaseModel, StreamOptions as WireOptions } from "../../models/models/types.ts";
import type { AssistantMessageEventStream } from "./event-stream.ts";

export type { LoginCallbacks as OAuthLoginCallbacks } from "../../models/models/provider-types.ts";
export type { ArgumentsOf, Credential, RefreshContext as RefreshModelsContext, Tokens as OAuthCredentials };

export type Api = string;
export type Model<Name extends Api = Api> = BaseModel & { api: Name };
export type AnyModel = Model | Typed.TypedModel;
export type ModelType = "chat" | Typed.TypedKind;
export type ModelOf<Type extends ModelType> = Type extends "chat" ? Model : Typed.TypedModel;
export type Message = ModelMessage | SystemMessage;
export type ProviderHeaders = Record<string, string | null>;

export interface Tool<Schema extends object = object> extends ToolDeclaration {
  parameters: Schema;
}

/** A conversation whose prompt and tools are in its system messages. */
export interface TranscriptContext {
  messages: Message[];
}

/** A conversation, which may also give its prompt and tools apart from its messages. */
export interface Context extends TranscriptContext {
  systemPrompt?: string;
  tools?: Tool[];
}

export type AssistantMessageEvent =
  | StreamEvent
  | { type: "done"; reason: AssistantMessage["stopReason"]; message: AssistantMessage }
  | { type: "error"; reason: AssistantMessage["stopReason"]; error: AssistantMessage };

export interface StreamOptions
  extends Omit<WireOptions, "onEvent" | "onPayload" | "onResponse" | "onProviderStreamEvent"> {
  /** Another name for `reasoning`. */
  reasoningEffort?: WireOptions["reasoning"];
  /** Anthropic's way to say `reasoning`. */
  thinkingEnabled?: boolean;
  effort?: WireOptions["reasoning"];
  thinkingBudgetTokens?: number;
  /** Google's way. */
  thinking?: { enabled: boolean; budgetTokens?: number; level?: string };
  /** May return a body to send instead. */
  onPayload?(payload: unknown, model: Model): MaybePromise<unknown>;
  onResponse?(response: { status: number; headers: Record<string, string> }, model: Model): MaybePromise<unknown>;
  onProviderStreamEvent?(data: unknown, model: Model): MaybePromise<unknown>;
}

export type SimpleStreamOptions = StreamOptions;

/** Never throws: a failure is the stream's last event. */
export type StreamFunction = (model: Model, context: Context, options?: StreamOptions) => AssistantMessageEventStream;

export interface ProviderStreams {
  stream: StreamFunction;
  streamSimple: StreamFunction;
}

export interface ApiProvider extends ProviderStreams {
  api: Api;
}

export type OAuthCredential = Extract<Credential, { type: "oauth" }>;

export interface CredentialStore {
  read(provider: string): Promise<Credential | undefined>;
  list(): Promise<readonly { providerId: string; type: Credential["type"] }[]>;
  /** Changes an entry while no one else does. Undefined from `change` leaves it as it is. */
  modify(
    provider: string,
    change: (current: Credential | undefined) => Promise<Credential | undefined>,
  ): Promise<Credential | undefined>;
  delete(provider: string): Promise<void>;
}

export interface AuthContext {
  env(name: string): Promise<string | undefined>;
  fileExists(path: string): Promise<boolean>;
}

export interface AuthResult {
  auth: { apiKey?: string; headers?: ProviderHeaders; baseUrl?: string };
  env?: Record<string, string | undefined>;
  source?: string;
}

/** How a login talks to the user. */
export interface AuthInteraction {
  signal?: AbortSignal;
  prompt(
    prompt:
      | { type: "text" | "secret" | "manual_code"; message: string; placeholder?: string }
      | { type: "select"; message: string; options: readonly { id: string; label: string }[] },
  ): Promise<string>;
  notify(
    event:
      | { type: "info" | "progress"; message: string }
      | { type: "auth_url"; url: string; instructions?: string }
      | { type: "device_code"; userCode: string; verificationUri: string },
  ): void;
}

export interface KeyRequest {
  ctx: AuthContext;
  credential?: KeyCredential;
  signal: AbortSignal;
}

export interface ApiKeyAuth {
  name: string;
  login?(interaction: AuthInteraction): Promise<KeyCredential>;
  /** A cheaper way than `resolve` to tell whether there is a key. */
  check?(request: KeyRequest): Promise<{ source?: string } | undefined>;
  /** Undefined if there is no key. */
  resolve(request: KeyRequest): Promise<AuthResult | undefined>;
}

export interface OAuthAuth {
  name: string;
  login(interaction: AuthInteraction): Promise<OAuthCredential>;
  refresh(credential: OAuthCredential, signal: AbortSignal): Promise<OAuthCredential>;
  toAuth(credential: OAuthCredential): Promise<AuthResult["auth"]>;
}

/** A provider as one object: its models, its credentials and its stream function. */
export interface Provider extends ProviderStreams {
  readonly id: string;
  readonly name: string;
  readonly baseUrl?: string;
  readonly headers?: ProviderHeaders;
  readonly auth: { apiKey?: ApiKeyAuth; oauth?: OAuthAuth };
  getModels(): readonly Model[];
  /** With its classifiers and image models. */
  getAllModels?(): readonly AnyModel[];
  generateImages?(
    model: Typed.TypedModel,
    context: Typed.ImagesContext,
    options?: Typed.TypedOptions,
  ): Promise<Typed.ImagesResult>;
  classify?(
    model: Typed.TypedModel,
    context: Typed.ClassifierContext,
    options?: Typed.TypedOptions,
  ): Promise<Typed.ClassifierResult>;
  getDefaultModelId?(): string | undefined;
  refreshModels?(context: RefreshContext): Promise<void>;
  filterModels?(models: readonly Model[], credential: Credential | undefined): readonly Model[];
}
