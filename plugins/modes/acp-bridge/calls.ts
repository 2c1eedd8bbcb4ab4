import type { ToolCall, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import { resolveUserPath } from "pi-lib/paths";
import { reveal } from "pi-lib/reveal";
import type { Content } from "pi-microkernel/kernel";
import { readTextFile } from "pi-microkernel/plugin";

const KINDS: Record<string, ToolKind> = {
  read: "read",
  ls: "read",
  edit: "edit",
  write: "edit",
  grep: "search",
  find: "search",
  bash: "execute",
  powershell: "execute",
};
const MAX_DIFF_CHARS = 1024 * 1024;

export function describeCall(cwd: string, toolCallId: string, name: string, args: unknown): ToolCall {
  const { path, command, pattern } = (args ?? {}) as Record<string, unknown>;
  const subject = [command, pattern, path].find((value) => typeof value === "string");
  return {
    toolCallId,
    title: subject ? reveal(`${name} ${subject}`.slice(0, 300)) : reveal(name),
    kind: Object.hasOwn(KINDS, name) ? KINDS[name] : "other",
    rawInput: args,
    locations: typeof path === "string" ? [{ path: resolveUserPath(cwd, path) }] : [],
  };
}

export function toContent(blocks: Content[] = []): ToolCallContent[] {
  return blocks.map((content) => ({ type: "content", content }));
}

/** The files that calls change. An editor draws a diff from a file's whole text before and after. */
export class Diffs {
  readonly #paths = new Map<string, string>();
  /** Null is a file that did not exist; undefined, one that cannot be shown. */
  readonly #before = new Map<string, string | null | undefined>();

  start({ toolCallId, kind, locations }: ToolCall): void {
    const path = kind === "edit" ? locations?.[0]?.path : undefined;
    if (!path) return;
    this.#paths.set(toolCallId, path);
    this.#before.set(path, textAt(path));
  }

  end(toolCallId: string): ToolCallContent[] | undefined {
    const path = this.#paths.get(toolCallId);
    if (!path) return undefined;
    this.#paths.delete(toolCallId);
    const [oldText, newText] = [this.#before.get(path), textAt(path)];
    // A later call of the same batch starts from what this one left.
    if ([...this.#paths.values()].includes(path)) this.#before.set(path, newText);
    else this.#before.delete(path);
    return oldText !== undefined && typeof newText === "string"
      ? [{ type: "diff", path, oldText, newText }]
      : undefined;
  }
}

function textAt(path: string): string | null | undefined {
  try {
    const text = readTextFile(path) ?? null;
    return (text?.length ?? 0) > MAX_DIFF_CHARS ? undefined : text;
  } catch {
    return undefined; // binary, huge or unreadable: the tool's own text is shown instead
  }
}
