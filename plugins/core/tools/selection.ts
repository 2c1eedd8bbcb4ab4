import { matchesWildcard } from "pi-microkernel/plugin";
import type { Flags } from "../flags/index.ts";

export interface Candidate {
  name: string;
  /** Whether the plugin whose tool has the name is a built-in. */
  isBuiltin: boolean;
  /** Whether a built-in has a tool of this name, overridden or not. */
  isBuiltinName: boolean;
  isDefault: boolean;
  /** Whether the conversation had it when it was last open. Undefined for a new conversation. */
  wasActive: boolean | undefined;
}

const MCP_TOOL = /^(mcp__|(list_mcp_resources|list_mcp_resource_templates|read_mcp_resource)$)/;

/** What the flags and the `defaultTools` lists, weakest first, say about each tool. */
export class Selection {
  /** Every name and pattern that the user gave to switch a tool on or off. */
  readonly mentioned: string[];
  readonly #allowed: string[] | undefined;
  readonly #excluded: string[];
  readonly #lists: string[][];
  readonly #hasBuiltins: boolean;
  readonly #sparesMcp: boolean;

  constructor(flags: Flags, lists: string[][]) {
    const given = flags.strings("tools").map(split);
    // A last list of plain names stands alone, so that it overrides an alias's.
    const named = given.at(-1)?.some(isChange) ? given.flat() : (given.at(-1) ?? []);
    const changes = named.filter(isChange);
    if (changes.length > 0 && changes.length < named.length) {
      throw new Error("--tools takes either plain names, or only +name and -name. Use one form.");
    }
    const isAllowList = given.length > 0 && changes.length === 0;
    this.#allowed = isAllowList
      ? named
      : flags.isSet("no-tools")
        ? changes.filter((entry) => entry[0] === "+").map(nameIn)
        : undefined;
    this.#sparesMcp = isAllowList && named.length > 0 && !named.some((entry) => entry.startsWith("mcp__"));
    const excluded = flags.strings("exclude-tools").flatMap(split);
    this.#excluded = excluded.map(lowerCase);
    this.#hasBuiltins = !flags.isSet("no-builtin-tools");
    this.#lists = [...(this.#hasBuiltins ? lists : []), changes];
    this.mentioned = [...named, ...excluded, ...lists.flat()].map(nameIn);
  }

  /** Whether the flags let the tool be used at all. No plugin can switch on one that they bar. */
  allows(name: string): boolean {
    return (
      !matchesAny(this.#excluded, lowerCase(name)) &&
      (!this.#allowed || matchesAny(this.#allowed, name) || this.isSpared(name))
    );
  }

  /** A `--tools` list that says nothing of MCP tools leaves them for other tools to call. */
  isSpared(name: string): boolean {
    return this.#sparesMcp && MCP_TOOL.test(name) && !matchesAny(this.#allowed ?? [], name);
  }

  /** Whether the model may be given an allowed tool. Only `tool_search` loads a spared one. */
  mayActivate(name: string): boolean {
    return !this.isSpared(name) || this.allows("tool_search");
  }

  startsActive({ name, wasActive, ...candidate }: Candidate): boolean {
    if (this.#allowed) return wasActive || !this.isSpared(name);
    // An MCP server's tools are the user's, whichever plugin connects to it.
    const isBuiltin = candidate.isBuiltin && !MCP_TOOL.test(name);
    const isBuiltinName = candidate.isBuiltinName && !MCP_TOOL.test(name);
    // A resumed conversation gets no built-in tool that it lacked, but does get those of a newly added plugin.
    const isDefault = isBuiltinName ? (wasActive ?? candidate.isDefault) : wasActive || candidate.isDefault;
    let isActive = isDefault && (this.#hasBuiltins || !isBuiltin);
    for (const list of this.#lists) {
      const isReplacement =
        list.some((entry) => !isChange(entry)) || (list.length === 0 && list !== this.#lists.at(-1));
      if (isReplacement) isActive = list.includes(name) || (isDefault && !isBuiltinName);
      for (const entry of list) if (isChange(entry) && isAbout(entry, name)) isActive = entry[0] === "+";
    }
    return isActive;
  }
}

const split = (list: string): string[] => list.split(/[\s,]+/).filter(Boolean);
const lowerCase = (name: string): string => name.toLowerCase();

/** Taking a tool away ignores letter case, since a slip there would leave the model with more than was meant. */
function isAbout(entry: string, name: string): boolean {
  return entry[0] === "-" ? lowerCase(nameIn(entry)) === lowerCase(name) : nameIn(entry) === name;
}

function isChange(entry: string): boolean {
  return entry[0] === "+" || entry[0] === "-";
}

function nameIn(entry: string): string {
  return isChange(entry) ? entry.slice(1) : entry;
}

function matchesAny(patterns: string[], name: string): boolean {
  return patterns.some((pattern) => matchesWildcard(pattern, name));
}
