/** `pi-microkernel/ai`: one interface to every provider's models. */
export {
  CACHE_WARMING_IDLE_CONTINUATION_PROBABILITY,
  CACHE_WARMING_MAX_AGE_MS,
  CACHE_WARMING_MAX_IDLE_AGE_MS,
  CACHE_WARMING_MINIMUM_EXPECTED_SAVINGS,
  evaluateCacheWarming,
  getCacheWarmingDelayMs,
  getCacheWarmingRequestOptions,
  getPromptCacheTtlMs,
  isCacheWarmingReplayable,
} from "pi-lib/cache-policy";
export { clampThinkingLevel, supportedThinkingLevels as getSupportedThinkingLevels } from "pi-lib/model-basics";
export type {
  AssistantMessage,
  ImageContent,
  StopReason,
  SystemMessage,
  TextContent,
  ThinkingContent,
  ThinkingLevel,
  ToolCall,
  ToolResultMessage,
  Usage,
  UserMessage,
} from "pi-microkernel/kernel";
export { type Static, type TSchema, Type } from "pi-sdk/typebox/type";
export {
  anthropicMessagesApi,
  azureOpenAIResponsesApi,
  bedrockConverseStreamApi,
  completeSimple as complete,
  completeSimple,
  getApiProvider,
  getApiProviders,
  googleGenerativeAIApi,
  googleVertexApi,
  mistralConversationsApi,
  openAICodexResponsesApi,
  openAICompletionsApi,
  openAIResponsesApi,
  piMessagesApi,
  registerApiProvider,
  resetApiProviders,
  streamSimple as stream,
  streamSimple,
  unregisterApiProviders,
} from "./apis.ts";
export { defaultProviderAuthContext, envApiKeyAuth, InMemoryCredentialStore, lazyOAuth } from "./auth.ts";
export { lazyApi, lazyStream } from "./bridge.ts";
export { builtinProviders, findEnvKeys, getEnvApiKey, getModel, getModels, getProviders } from "./builtin.ts";
export {
  type CreateModelsOptions,
  createModels,
  type Models,
} from "./collection.ts";
export { AssistantMessageEventStream, createAssistantMessageEventStream, EventStream } from "./event-stream.ts";
export {
  createFauxCore,
  type FauxResponseStep,
  fauxAssistantMessage,
  fauxProvider,
  fauxText,
  fauxThinking,
  fauxToolCall,
  registerFauxProvider,
} from "./faux.ts";
export {
  calculateCost,
  cleanupSessionResources,
  contentText,
  getModelType,
  hasApi,
  isContextOverflow,
  isModelType,
  isRetryableAssistantError,
  mergeHeaders,
  modelsAreEqual,
  registerSessionResourceCleanup,
  StringEnum,
  uuidv7,
  validateToolArguments,
  validateToolCall,
} from "./helpers.ts";
export {
  parseJsonWithRepair,
  parseStreamingJson,
  parseToolCallArguments,
  repairJson,
  ToolCallArgumentsStream,
} from "./json.ts";
export { type CreateProviderOptions, createProvider } from "./provider.ts";
export {
  collapseSystemMessages,
  createInitialSystemMessage,
  getCurrentSystemMessage,
  getCurrentSystemPrompt,
  getCurrentTools,
  getInitialSystemMessage,
  getSystemMessageText,
  normalizeContext,
  resolveTranscript,
  toToolDeclaration,
  withoutInitialSystemMessage,
} from "./transcript.ts";
export {
  classify,
  generateImages,
  getClassifierModel,
  getClassifierModels,
  getImageModel,
  getImageModels,
  getImageProviders,
} from "./typed.ts";
export type * from "./types.ts";
