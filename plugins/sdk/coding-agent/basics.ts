/** The helpers that need no other module, so that using one loads nothing else. */

import { join } from "node:path";
import type { SourceInfo } from "pi-lib/plugin-specs";
import { host } from "pi-microkernel/host";
import type { HookEvent } from "pi-microkernel/plugin";
import type { InputOf } from "../../contracts/tool-factories.ts";
import type { ToolDefinition } from "../../core/tools/types.ts";

/** The version of Pi whose extension API this is. */
export const VERSION = "1.11.0";
export const CONFIG_DIR_NAME = ".pi";

export const getPackageDir = (): string => host.packageDir;
export const getDocsPath = (): string => join(host.packageDir, "docs");
export const getExamplesPath = (): string => join(host.packageDir, "examples");
export const getReadmePath = (): string => join(host.packageDir, "README.md");

/** Returns the tool, with the arguments of `execute` typed by its schema. */
export function defineTool<const Schema extends object, Details = unknown>(
  tool: ToolDefinition<Schema, Details>,
): ToolDefinition<Schema, Details> {
  return tool;
}

/** The arguments of the built-in tools, by name. */
export interface ToolInputs {
  bash: { command: string; timeout?: number };
  powershell: ToolInputs["bash"];
  edit: InputOf<"edit">;
  find: InputOf<"find">;
  grep: InputOf<"grep">;
  ls: InputOf<"ls">;
  read: InputOf<"read">;
  write: InputOf<"write">;
}

export function isToolCallEventType<
  Name extends string,
  Input = Name extends keyof ToolInputs ? ToolInputs[Name] : unknown,
>(name: Name, event: HookEvent<"tool_call">): event is HookEvent<"tool_call"> & { toolName: Name; input: Input } {
  return event.toolName === name;
}

const isResultOf =
  <Name extends keyof ToolInputs>(name: Name) =>
  (event: HookEvent<"tool_result">): event is HookEvent<"tool_result"> & { toolName: Name; input: ToolInputs[Name] } =>
    event.toolName === name;

export const isBashToolResult = isResultOf("bash");
export const isEditToolResult = isResultOf("edit");
export const isFindToolResult = isResultOf("find");
export const isGrepToolResult = isResultOf("grep");
export const isLsToolResult = isResultOf("ls");
export const isPowerShellToolResult = isResultOf("powershell");
export const isReadToolResult = isResultOf("read");
export const isWriteToolResult = isResultOf("write");

export function createSyntheticSourceInfo(path: string, options: Partial<SourceInfo> & { source: string }): SourceInfo {
  return { path, scope: "temporary", origin: "top-level", ...options };
}

/** `:FIRST-LAST` for the arguments of a read, or nothing if they give no range. */
export function formatReadLineRange(offset: unknown, limit: unknown): string {
  const [first, count] = [Number(offset ?? 1), Number(limit ?? 1)];
  if ((offset ?? limit ?? undefined) === undefined || !Number.isFinite(first + count)) return "";
  return limit === undefined || limit === null ? `:${first}` : `:${first}-${first + count - 1}`;
}
