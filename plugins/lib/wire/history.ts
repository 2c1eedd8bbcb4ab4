/** Writes a conversation as JSON. The steps that are over are written once, and their bytes kept for later turns. */
import type { Message, ModelContext } from "pi-microkernel/kernel";
import type { Model } from "../../models/models/types.ts";
import { HandOff, type HandOffRules, imagesOf, type Step } from "./hand-off.ts";

export interface Dialect extends HandOffRules {
  /** What else decides how steps are written. */
  key?: string;
  /** The API's items for a step. But for the last step, they may depend on nothing but the step, the model and `key`. */
  write(step: Step, isLast: boolean): object[];
}

/** By the first message of a conversation. */
export type HistoryCache = WeakMap<Message, Written>;

interface Written {
  key: string;
  messages: Message[];
  ids: Set<string>;
  /** Items, each followed by a comma. Only ever appended to, as a request under way may be reading it. */
  bytes: Buffer;
  length: number;
  tokens: number;
  /** The first `parsedLength` bytes as values. They are parsed only once someone asks for them. */
  items: unknown[];
  parsedLength: number;
}

export interface History {
  /** The items of a JSON array, without its brackets. */
  parts: Buffer[];
  /** The same as values, which must not be changed. Empty unless asked for. */
  items: unknown[];
  /** An estimate. */
  tokens: number;
  hasCalls: boolean;
}

export const CHARS_PER_TOKEN = 4;
const TOKENS_PER_IMAGE = 1500;

/** JSON without lone surrogates, which several providers refuse. */
export const toJson = (value: unknown): string => withoutLoneSurrogates(JSON.stringify(value));

export function withoutLoneSurrogates(json: string): string {
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\\\|\\ud[89a-f][\da-f]{2}/g, (found) => (found.length === 2 ? found : ""));
}

export function writeHistory(
  model: Model,
  context: ModelContext,
  dialect: Dialect,
  cache: HistoryCache,
  wantsItems: boolean,
): History {
  const { messages } = context;
  const key = JSON.stringify([
    model.api,
    model.provider,
    model.id,
    model.input,
    model.reasoning,
    model.compat,
    dialect.key,
  ]);
  let written = messages[0] && cache.get(messages[0]);
  // The kept steps hold only while the reply that ended them is still there too.
  if (written?.key !== key || !written.messages.every((message, index) => message === messages[index])) {
    written = {
      key,
      messages: [],
      ids: new Set(),
      bytes: Buffer.alloc(0),
      length: 0,
      tokens: 0,
      items: [],
      parsedLength: 0,
    };
    if (messages[0]) cache.set(messages[0], written);
  }

  const handOff = new HandOff(model, context.tools, dialect);
  const start = written.messages.length - 1;
  let last = { json: "", tokens: 0, hasCalls: false };
  for (const [raw, end] of handOff.split(messages, Math.max(start, 0))) {
    // A conversation that opens with a reply has an empty first step, which may be written already.
    if (end === 0 && start === 0) continue;
    const isLast = end === messages.length;
    const step = handOff.pair(raw, written.ids, isLast);
    const json = toJson(dialect.write(step, isLast)).slice(1, -1);
    if (isLast) {
      last = { json, tokens: estimateTokens(step, json), hasCalls: written.ids.size > 0 };
      for (const { toolCallId } of step.results) written.ids.delete(toolCallId.split("|", 1)[0] ?? "");
    } else {
      if (json) append(written, `${json},`);
      written.tokens += estimateTokens(step, json);
      for (const message of messages.slice(written.messages.length, end + 1)) written.messages.push(message);
    }
  }
  const parts = [written.bytes.subarray(0, written.length), Buffer.from(last.json)];
  const items = wantsItems ? parse(written).concat(JSON.parse(`[${last.json}]`)) : [];
  return { parts, items, tokens: written.tokens + last.tokens, hasCalls: last.hasCalls };
}

function parse(written: Written): unknown[] {
  const fresh = written.bytes.toString("utf8", written.parsedLength, written.length).slice(0, -1);
  for (const item of JSON.parse(`[${fresh}]`)) written.items.push(item);
  written.parsedLength = written.length;
  return written.items;
}

function append(written: Written, text: string): void {
  const needed = written.length + Buffer.byteLength(text);
  if (needed > written.bytes.length) {
    const larger = Buffer.allocUnsafeSlow(2 * needed);
    written.bytes.copy(larger, 0, 0, written.length);
    written.bytes = larger;
  }
  written.length += written.bytes.write(text, written.length);
}

function estimateTokens({ reply, results, prompts }: Step, json: string): number {
  const images = [...prompts, ...results.map(({ content }) => content)].flatMap(imagesOf);
  const signatures = reply?.content.map((block) => (block.type === "thinking" && block.thinkingSignature) || "") ?? [];
  const opaque = [...images.map(({ data }) => data), ...signatures].reduce((sum, text) => sum + text.length, 0);
  return Math.max(0, json.length - opaque) / CHARS_PER_TOKEN + images.length * TOKENS_PER_IMAGE;
}
