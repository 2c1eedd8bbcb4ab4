/** Pi's names for the types that extensions and programs use. */
import type { HookEvent } from "pi-microkernel/plugin";
import type { DetailsOf, InputOf, OptionsOf } from "../../contracts/tool-factories.ts";

export type { CustomMessage } from "pi-lib/messages";
export type { SourceInfo } from "pi-lib/plugin-specs";
export type {
  BranchSummaryEntry,
  CompactionEntry,
  FileEntry,
  SessionContext,
  SessionEntry,
  SessionHeader,
  SessionInfo,
  SessionTreeNode,
} from "pi-lib/session";
export type { BashOperations, BashToolDetails, BashToolOptions } from "pi-lib/shell";
export type { CompactionResult, CompactionSettings } from "pi-lib/summary";
export type { ThemeColor } from "pi-lib/theme";
export type { TruncationResult } from "pi-lib/truncate";
export type { KeybindingsManager, MessageRenderer, ToolRenderResultOptions } from "pi-lib/tui-parts";
export type { AgentToolResult, AgentToolUpdateCallback } from "pi-microkernel/agent";
export type {
  CommandContext as ExtensionCommandContext,
  Context as ExtensionContext,
  Pi as ExtensionAPI,
  UI as ExtensionUIContext,
} from "pi-microkernel/plugin";
export type { PromptTemplate } from "../../contracts/prompt-templates.ts";
export type { SessionStats } from "../../contracts/session-stats.ts";
export type { Skill } from "../../contracts/skills.ts";
export type { SessionEvent as AgentSessionEvent } from "../../core/conversation/types.ts";
export type { ToolDefinition, ToolInfo } from "../../core/tools/types.ts";
export type { ProviderConfig } from "../../models/models/provider-types.ts";

export type BeforeAgentStartEvent = HookEvent<"before_agent_start">;
export type InputEvent = HookEvent<"input">;
export type SessionStartEvent = HookEvent<"session_start">;
export type ToolCallEvent = HookEvent<"tool_call">;
export type ToolResultEvent = HookEvent<"tool_result">;

export type EditOperations = NonNullable<OptionsOf<"edit">["operations"]>;
export type EditToolDetails = DetailsOf<"edit">;
export type EditToolInput = InputOf<"edit">;
export type ReadOperations = NonNullable<OptionsOf<"read">["operations"]>;
export type ReadToolDetails = DetailsOf<"read">;
export type ReadToolInput = InputOf<"read">;
export type WriteOperations = NonNullable<OptionsOf<"write">["operations"]>;
export type WriteToolInput = InputOf<"write">;
