/** What a session holds. The shapes are those of Pi's format, version 3. */
import { isContent } from "pi-lib/messages";
import { nestsDeeperThan } from "pi-lib/shapes";
import type { AgentMessage, AssistantMessage, Content, SystemMessage, Usage } from "pi-microkernel/kernel";

export const CURRENT_SESSION_VERSION = 3;
/** The `customType` of the entries in which a virtual model keeps its state. */
export const VIRTUAL_MODEL_STATE_ENTRY = "pi.virtual-model-state";

/** The `customType` of the custom entry that stands in for one that could not be read. */
export const DAMAGED_ENTRY = "pi.damaged-entry";

export interface SessionHeader {
  type: "session";
  version: number;
  id: string;
  timestamp: string;
  cwd: string;
  parentSession?: string;
}

export interface EntryBase {
  type: string;
  id: string;
  parentId: string | null;
  timestamp: string;
}

interface Summary {
  summary: string;
  details?: unknown;
  usage?: Usage;
  fromHook?: boolean;
}

/** The fields of each type of entry. A session may hold other types, which are kept and otherwise ignored. */
export interface EntryFields {
  message: { message: AgentMessage };
  thinking_level_change: { thinkingLevel: string };
  model_change: { provider: string; modelId: string };
  usage: { kind: string; provider: string; model: string; usage: Usage; note?: string };
  compaction: Summary & { firstKeptEntryId: string; tokensBefore: number; systemMessage?: SystemMessage };
  branch_summary: Summary & { fromId: string };
  custom: { customType: string; data?: unknown };
  custom_message: { customType: string; content: string | Content[]; display: boolean; details?: unknown };
  context_edit: {
    targetId: string;
    replacement: { content: string | Content[] | AssistantMessage["content"] } | null;
  };
  label: { targetId: string; label: string | undefined };
  session_info: { name?: string };
}

export type EntryOf<Type extends keyof EntryFields> = EntryBase & { type: Type } & EntryFields[Type];
export type SessionEntry = { [Type in keyof EntryFields]: EntryOf<Type> }[keyof EntryFields];
export type FileEntry = SessionHeader | SessionEntry;
export type CompactionEntry = EntryOf<"compaction">;
export type BranchSummaryEntry = EntryOf<"branch_summary">;

export interface SessionTreeNode {
  entry: SessionEntry;
  children: SessionTreeNode[];
  label?: string;
  labelTimestamp?: string;
}

/** Whether the fields that every reader relies on have their types. Outside data, so nothing is taken on trust. */
export function isWhole(entry: { type?: unknown; message?: unknown; name?: unknown; content?: unknown }): boolean {
  const { type } = entry;
  if (type === "session_info") return typeof (entry.name ?? "") === "string";
  if (type === "custom_message") return isContent(entry.content ?? "");
  if (type !== "message") return typeof type === "string";
  const { role, content } = Object(entry.message);
  if (!["system", "user", "assistant", "toolResult", "custom"].includes(role)) return typeof role === "string";
  return isContent(content ?? "");
}

/** Copying or writing out an entry that is nested much deeper would overflow the stack. */
export const MAX_ENTRY_LEVELS = 1000;

/** Each level takes two characters, so a short entry is not walked. */
export function isTooDeep(entry: unknown, json: string): boolean {
  return json.length > 2 * MAX_ENTRY_LEVELS && nestsDeeperThan(entry, MAX_ENTRY_LEVELS);
}

/** The entry in a JSON text, unless the text is damaged. */
export function parseEntry(json: string): SessionEntry | undefined {
  try {
    const entry = JSON.parse(json);
    if (!isWhole(entry) || isTooDeep(entry, json)) return undefined;
    // Plugins and other tools have stored messages without content, and replies as plain strings.
    const { message } = entry;
    if (entry.type === "message" && message.role === "system") message.content ??= "";
    if (entry.type !== "message" || !["user", "assistant", "toolResult"].includes(message.role)) return entry;
    message.content ??= [];
    if (message.role !== "user" && typeof message.content === "string") {
      message.content = [{ type: "text", text: message.content }];
    }
    return entry;
  } catch {
    return undefined; // each caller has its own way to report damage
  }
}

export function assertValidSessionId(id: string): void {
  if (/^[a-z\d]([\w.-]{0,198}[a-z\d])?$/i.test(id)) return;
  throw new Error(
    `${JSON.stringify(id)} cannot be a session id. Use up to 200 letters, digits, ".", "_" and "-", with a letter or digit at each end.`,
  );
}

/** Ids need only differ, not be secret, and loading `node:crypto` would slow every start. */
export function randomHex(digits: number): string {
  return Math.floor(Math.random() * 16 ** digits)
    .toString(16)
    .padStart(digits, "0");
}

/** The header of a new session. Its id is a version 7 UUID unless one is given. */
export function createHeader(
  cwd: string,
  { id, parentSession }: { id?: string; parentSession?: string },
): SessionHeader {
  if (id !== undefined) assertValidSessionId(id);
  const now = new Date();
  const time = now.getTime().toString(16).padStart(12, "0");
  return {
    type: "session",
    version: CURRENT_SESSION_VERSION,
    id: id ?? `${time.slice(0, 8)}-${time.slice(8)}-7${randomHex(3)}-a${randomHex(3)}-${randomHex(12)}`,
    timestamp: now.toISOString(),
    cwd,
    ...(parentSession && { parentSession }),
  };
}
