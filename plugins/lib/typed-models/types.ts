import type { Content, ImageContent, Usage } from "pi-microkernel/kernel";
import type { Model, StreamOptions } from "../../models/models/types.ts";

export type TypedKind = "classifier" | "image";

/** A model that does not chat. It may share its id with one of another type. */
export interface TypedModel
  extends Pick<Model, "id" | "name" | "provider" | "api" | "baseUrl" | "input" | "inputLimits" | "compat"> {
  type: TypedKind;
  cost: Model["cost"] & { imageOutput?: number };
  contextWindow?: number;
  output?: Model["input"];
}

export type ClassifierQuestion = { instructions: string } & (
  | { type: "choice"; criteria: Record<string, string> }
  | { type: "score"; criteria: string[] }
  | { type: "bool"; criteria: { true: string; false: string } }
);

export type ClassifierAnswer =
  | { type: "choice"; choice: string; probabilities: Record<string, number>; confidence: number }
  | { type: "score"; score: number; confidence: number }
  | { type: "bool"; probability: number };

export interface ClassifierContext {
  state: Record<string, unknown>;
  images?: ImageContent[];
  questions: Record<string, ClassifierQuestion>;
}

export interface ImagesContext {
  input: Content[];
}

export interface TypedOptions
  extends Pick<
    StreamOptions,
    "signal" | "apiKey" | "headers" | "timeoutMs" | "sessionId" | "onPayload" | "onResponse"
  > {
  /** How often to ask again when the server says that it is busy. 2 by default. */
  maxRetries?: number;
  aspectRatio?: string;
  size?: string;
}

export interface TypedResult {
  api: string;
  provider: string;
  model: string;
  usage?: Usage;
  responseId?: string;
  stopReason: "stop" | "error" | "aborted";
  errorMessage?: string;
  timestamp: number;
}

export type ClassifierResult = TypedResult & { answers: Record<string, ClassifierAnswer> };
export type ImagesResult = TypedResult & { output: Content[] };

/** What an API gets for one call. Whatever it throws becomes an error result. */
export interface TypedCall {
  model: TypedModel;
  options: TypedOptions;
  /** Posts JSON to a path under the model's base URL, with the provider's credentials, and gives the answer. */
  post(path: string, payload: object, headers?: Record<string, string>): Promise<unknown>;
  /** Notes the response's id and its token counts, so that they are kept even if the answer is of no use. */
  record(response: { id?: unknown; usage?: unknown }): void;
}

/** Gives the answers by question id. They are checked against the questions afterwards. */
export type ClassifierApi = (call: TypedCall, context: ClassifierContext) => Promise<Record<string, unknown>>;
export type ImageApi = (call: TypedCall, context: ImagesContext) => Promise<Content[]>;

declare module "../../models/models/provider-types.ts" {
  interface ProviderConfig {
    /** A provider's own classifier APIs, by name. */
    classifiers?: Record<
      string,
      { classify(model: TypedModel, context: ClassifierContext, options: TypedOptions): Promise<ClassifierResult> }
    >;
    /** A provider's own image APIs, by name. */
    images?: Record<
      string,
      { generateImages(model: TypedModel, context: ImagesContext, options: TypedOptions): Promise<ImagesResult> }
    >;
  }
}

declare module "pi-microkernel/plugin" {
  interface Services {
    [api: `classifier:${string}`]: ClassifierApi;
    [api: `image:${string}`]: ImageApi;
  }
}
