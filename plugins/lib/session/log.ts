import { foldSystem } from "pi-lib/messages";
import { type AgentMessage, type Content, codeOf, messageOf, type Usage } from "pi-microkernel/kernel";
import { createHeader, type EntryFields, type EntryOf, isWhole, randomHex, type SessionEntry } from "./entries.ts";
import type { SessionStore } from "./store.ts";
import { isConversation, type NewSessionOptions, type OpenOptions, StoredLog } from "./stored-log.ts";
import { ancestry, type Node, recordOf } from "./tree.ts";

export interface CopyOptions extends NewSessionOptions {
  store: SessionStore | undefined;
  cwd?: string;
  /** Copies only the branch that ends here, with its labels. Null is the empty branch. */
  leafId?: string | null;
  /** Keeps the header, and so the session's identity, instead of making a child session. */
  isSameSession?: boolean;
}

/**
 * One conversation's tree of entries, with the instance methods of Pi's `SessionManager`.
 * Each `append…` adds a child of the leaf and returns its id. A failed write throws, and changes nothing.
 */
export class SessionLog extends StoredLog {
  #newId(): string {
    const id = randomHex(8);
    return this.tree.byId.has(id) ? this.#newId() : id;
  }

  #append<Type extends keyof EntryFields>(type: Type, fields: EntryFields[Type], id = this.#newId()): EntryOf<Type> {
    const entry = { type, id, parentId: this.getLeafId(), timestamp: new Date().toISOString(), ...fields };
    const known = entry as SessionEntry; // the fields are those of the type
    if (!isWhole(known)) throw new Error("A message needs a role, and content that is text or a list of blocks.");
    try {
      if (this.store) this.write(recordOf(known));
    } catch (cause) {
      const advice = ["ENOSPC", "EDQUOT"].includes(codeOf(cause)) ? " The disk is full: make room, then continue." : "";
      throw new Error(`The session could not be saved to ${this.path}: ${messageOf(cause)}${advice}`, { cause });
    }
    this.grow(known);
    return entry;
  }

  appendMessage(message: AgentMessage): string {
    return this.#append("message", { message }).id;
  }

  appendThinkingLevelChange(thinkingLevel: string): string {
    return this.#append("thinking_level_change", { thinkingLevel }).id;
  }

  appendModelChange(provider: string, modelId: string): string {
    return this.#append("model_change", { provider, modelId }).id;
  }

  /** Unlike the others, this returns the entry. */
  appendUsage(kind: string, provider: string, model: string, usage: Usage, note?: string): EntryOf<"usage"> {
    return this.#append("usage", { kind, provider, model, usage, ...(note && { note }) });
  }

  /** A null `firstKeptEntryId` keeps nothing. The current prompt and tools are recorded with the summary. */
  appendCompaction(
    summary: string,
    firstKeptEntryId: string | null,
    tokensBefore: number,
    details?: unknown,
    fromHook?: boolean,
    usage?: Usage,
  ): string {
    const id = this.#newId();
    const systemMessage = foldSystem(this.contextMessages());
    const fields = { summary, firstKeptEntryId: firstKeptEntryId ?? id, tokensBefore, details, usage, fromHook };
    return this.#append("compaction", { ...fields, systemMessage }, id).id;
  }

  appendCustomEntry(customType: string, data?: unknown): string {
    return this.#append("custom", { customType, data }).id;
  }

  appendCustomMessageEntry(
    customType: string,
    content: string | Content[],
    display: boolean,
    details?: unknown,
  ): string {
    return this.#append("custom_message", { customType, content, display, details }).id;
  }

  appendSessionInfo(name: string): string {
    return this.#append("session_info", { name: name.replace(/[\r\n]+/g, " ").trim() }).id;
  }

  /** Throws what `appendContextEdit` would. */
  checkContextEdit(targetId: string, replacement: EntryFields["context_edit"]["replacement"]): void {
    const target = this.nodeOf(targetId);
    if (
      target.type !== "custom_message" &&
      !["user", "assistant", "toolResult", "custom"].includes(target.role ?? "")
    ) {
      throw new Error(`Entry ${targetId} cannot be edited: it is no user, assistant, tool result or custom message.`);
    }
    if (![...ancestry(this.leaf)].includes(target)) throw new Error(`Entry ${targetId} is not on the current branch.`);
    if (replacement !== null && typeof replacement?.content !== "string" && !Array.isArray(replacement?.content)) {
      throw new Error("A context edit takes null, or { content } with a string or a list of blocks.");
    }
  }

  appendContextEdit(targetId: string, replacement: EntryFields["context_edit"]["replacement"]): string {
    this.checkContextEdit(targetId, replacement);
    return this.#append("context_edit", { targetId, replacement }).id;
  }

  /** An empty or undefined label clears it. */
  appendLabelChange(targetId: string, label: string | undefined): string {
    return this.#append("label", { targetId: this.nodeOf(targetId).id, label }).id;
  }

  /** Moves the leaf. The next entry starts a new branch there. */
  branch(branchFromId: string): void {
    this.moveTo(this.nodeOf(branchFromId));
  }

  resetLeaf(): void {
    this.moveTo(undefined);
  }

  /** Moves the leaf, and records there what happened on the branch that is left. */
  branchWithSummary(
    fromId: string | null,
    summary: string,
    details?: unknown,
    fromHook?: boolean,
    usage?: Usage,
  ): string {
    const left = this.leaf;
    this.moveTo(fromId === null ? undefined : this.nodeOf(fromId));
    try {
      return this.#append("branch_summary", { fromId: left?.id ?? "root", summary, details, usage, fromHook }).id;
    } catch (error) {
      this.moveTo(left);
      throw error;
    }
  }

  /** Turns this log into a new, empty session. Returns its file. */
  newSession(options: NewSessionOptions = {}): string | undefined {
    this.load({ ...options, cwd: this.getCwd() });
    return this.getSessionFile();
  }

  /** Turns this log into the session at `path`. */
  setSessionFile(path: string): void {
    this.load({ path, cwd: this.getCwd() });
  }

  /** Turns this log into a new session that holds one of its branches. Returns its file. */
  createBranchedSession(leafId: string): string | undefined {
    this.load(this.#copy({ store: this.store, leafId }));
    return this.getSessionFile();
  }

  /** A new session with this one's entries. This one is not changed. */
  copy(options: CopyOptions): SessionLog {
    return new SessionLog({ ...this.#copy(options), warn: this.warn });
  }

  #copy({ store, leafId, cwd = this.getCwd(), isSameSession, ...options }: CopyOptions): OpenOptions {
    const header = isSameSession
      ? this.getHeader()
      : createHeader(cwd, { parentSession: this.getSessionFile(), ...options });
    const nodes =
      leafId === undefined ? this.tree.nodes : [...ancestry(leafId ? this.nodeOf(leafId) : undefined)].reverse();
    const extra = leafId ? this.#labelsFor(nodes) : [];
    if (!store || !(isSameSession || nodes.some(isConversation))) {
      return { store, cwd, entries: [header, ...nodes.map((node) => this.tree.peek(node)), ...extra] };
    }
    const path = store.pathFor(header);
    const stored = store.create(path, header, this.recordsOf(nodes, extra));
    if (leafId === undefined) for (const json of this.stored?.stashed() ?? []) stored.stash(json);
    return { store, cwd, path };
  }

  /** Entries to follow a branch, for the label changes of its entries that were made elsewhere in the tree. */
  #labelsFor(branch: Node[]): SessionEntry[] {
    const ids = new Set(branch.map(({ id }) => id));
    const labels = [...this.labels().values()].filter(({ id, targetId }) => ids.has(targetId) && !ids.has(id));
    return labels.map((label, index) => ({ ...label, parentId: (labels[index - 1] ?? branch.at(-1))?.id ?? null }));
  }
}
