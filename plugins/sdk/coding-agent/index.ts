/** `pi-microkernel`: the whole coding agent inside a program, and all that extensions import. */

export { copyToClipboard } from "pi-lib/clipboard";
export { generateDiffString, generateUnifiedPatch } from "pi-lib/edit";
export { createEventBus } from "pi-lib/event-bus";
export { withFileMutationQueue } from "pi-lib/files";
export { parseFrontmatter, stripFrontmatter } from "pi-lib/frontmatter";
export { getLanguageFromPath } from "pi-lib/highlight";
export { formatDimensionNote, resizeImage } from "pi-lib/images";
export {
  FooterComponent,
  LoginDialogComponent,
  ModelSelectorComponent,
  SessionSelectorComponent,
  TreeSelectorComponent,
} from "pi-lib/pickers";
export {
  buildContextEntries,
  buildSessionContext,
  buildSessionProjection,
  CURRENT_SESSION_VERSION,
  migrateSessionEntries,
  sessionEntryToContextMessages,
  VIRTUAL_MODEL_STATE_ENTRY,
} from "pi-lib/session";
export { createLocalBashOperations, createLocalPowerShellOperations } from "pi-lib/shell";
export { formatSkills as formatSkillsForPrompt } from "pi-lib/skill-files";
export {
  DEFAULT_COMPACTION_SETTINGS,
  findCutPoint,
  findTurnStartIndex,
  getLastAssistantUsage,
  prepareBranchEntries,
  serializeConversation,
  shouldCompact,
} from "pi-lib/summary";
export { Theme } from "pi-lib/theme";
export { calculateContextTokens, estimateTokens } from "pi-lib/tokens";
export {
  DEFAULT_MAX_BYTES,
  DEFAULT_MAX_LINES,
  formatSize,
  truncateHead,
  truncateLine,
  truncateTail,
} from "pi-lib/truncate";
export {
  AssistantMessageComponent,
  BashExecutionComponent,
  BorderedLoader,
  BranchSummaryMessageComponent,
  CompactionSummaryMessageComponent,
  CustomEditor,
  CustomMessageComponent,
  DynamicBorder,
  ExtensionEditorComponent,
  ExtensionInputComponent,
  ExtensionSelectorComponent,
  getMarkdownTheme,
  getSelectListTheme,
  getSettingsListTheme,
  highlightCode,
  keyHint,
  keyText,
  parseSkillBlock,
  rawKeyHint,
  renderDiff,
  SkillInvocationMessageComponent,
  ToolExecutionComponent,
  truncateToVisualLines,
  UserMessageComponent,
} from "pi-lib/tui-parts";
export { getAgentDir } from "pi-sdk/ai/scopes";
export {
  type CreateModelRuntimeOptions,
  ModelRegistry,
  ModelRuntime,
  readStoredCredential,
  resolveCliModel,
  resolveModelScopeWithDiagnostics,
} from "pi-sdk/models/index";
export { AgentSession, type PromptOptions } from "./agent-session.ts";
export {
  CONFIG_DIR_NAME,
  createSyntheticSourceInfo,
  defineTool,
  formatReadLineRange,
  getDocsPath,
  getExamplesPath,
  getPackageDir,
  getReadmePath,
  isBashToolResult,
  isEditToolResult,
  isFindToolResult,
  isGrepToolResult,
  isLsToolResult,
  isPowerShellToolResult,
  isReadToolResult,
  isToolCallEventType,
  isWriteToolResult,
  VERSION,
} from "./basics.ts";
export { createCodemodeExtension, createMcpExtension, createToolSearchExtension } from "./builtin-extensions.ts";
export { type CreateAgentSessionOptions, type CreateAgentSessionResult, createAgentSession } from "./create-session.ts";
export { convertToPng, detectSupportedImageMimeTypeFromFile } from "./images.ts";
export type { ExtensionBindings } from "./link.ts";
export {
  InteractiveMode,
  type InteractiveModeOptions,
  main,
  type PrintModeOptions,
  runPrintMode,
  runRpcMode,
} from "./modes.ts";
export type { ExtensionFactory, InlineExtension } from "./opening.ts";
export { DefaultPackageManager, type ResolvedPaths } from "./package-manager.ts";
export { loadProjectContextFiles, loadSkills, loadSkillsFromDir } from "./resource-files.ts";
export {
  createExtensionRuntime,
  DefaultResourceLoader,
  type DefaultResourceLoaderOptions,
  type Extension,
  type LoadExtensionsResult,
  type ResourceDiagnostic,
  type ResourceLoader,
} from "./resource-loader.ts";
export { RpcClient, type RpcClientOptions } from "./rpc-client.ts";
export {
  OAuthSelectorComponent,
  ShowImagesSelectorComponent,
  ThemeSelectorComponent,
  ThinkingSelectorComponent,
  UserMessageSelectorComponent,
} from "./selectors.ts";
export {
  collectEntriesForBranchSummary,
  convertToLlm,
  getLatestCompactionEntry,
  parseSessionEntries,
  SessionManager,
} from "./session-manager.ts";
export {
  AgentSessionRuntime,
  type AgentSessionServices,
  type CreateAgentSessionRuntimeFactory,
  createAgentSessionFromServices,
  createAgentSessionRuntime,
  createAgentSessionServices,
} from "./session-runtime.ts";
export type { SettingsStorage } from "./settings-backing.ts";
export { SettingsManager } from "./settings-manager.ts";
export { getShellConfig } from "./shell.ts";
export { compact, generateBranchSummary, generateSummary, generateSummaryWithUsage } from "./summaries.ts";
export { initTheme } from "./theme.ts";
export {
  createBashTool,
  createBashToolDefinition,
  createCodingTools,
  createEditTool,
  createEditToolDefinition,
  createFindTool,
  createFindToolDefinition,
  createGrepTool,
  createGrepToolDefinition,
  createLsTool,
  createLsToolDefinition,
  createPowerShellTool,
  createPowerShellToolDefinition,
  createReadOnlyTools,
  createReadTool,
  createReadToolDefinition,
  createWriteTool,
  createWriteToolDefinition,
  type ToolsOptions,
} from "./tools.ts";
export { hasTrustRequiringProjectResources, ProjectTrustStore } from "./trust.ts";
export type * from "./types.ts";
