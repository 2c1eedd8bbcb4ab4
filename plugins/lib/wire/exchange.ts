import { type FetchResponse, fetch } from "pi-lib/fetch";
import { clampThinkingLevel } from "pi-lib/model-basics";
import { type AssistantMessage, type ModelContext, messageOf } from "pi-microkernel/kernel";
import type { Model, StreamOptions } from "../../models/models/types.ts";
import { decodeEventStream } from "./event-stream.ts";
import { checkAddress, disconnection, Failure, refusal, summarize } from "./failure.ts";
import {
  CHARS_PER_TOKEN,
  type Dialect,
  type History,
  type HistoryCache,
  toJson,
  withoutLoneSurrogates,
  writeHistory,
} from "./history.ts";
import { Reply } from "./reply.ts";

/** Null removes a header that a client would add. */
export type Headers = Record<string, string | null>;

/** A `fetch` that brings the body with it. A client has only to address it. */
export type Send = (url: string, init: { headers: Iterable<[string, string]> }) => Promise<FetchResponse>;

const MARGIN_TOKENS = 4096;
const MIN_OUTPUT_TOKENS = 1024;
/** Neither a short reply nor one that arrives in bulk is made to wait. */
const CHUNKS_BEFORE_GATHERING = 20;
const SMALL_CHUNK_BYTES = 16 * 1024;
const MAX_STREAM_BYTES = 256 * 1024 * 1024;
const MAX_MESSAGE_CHARS = 4000;
const MAX_ERROR_BYTES = 64 * 1024;
/** Shorter values are placeholders such as "none", and hiding them would garble the message. */
const MIN_SECRET_CHARS = 8;

/** One request to a model, and its reply. */
export class Exchange<Compat = unknown> {
  readonly reply: Reply;
  readonly compat: Partial<Compat>;
  /** Stands for the conversation's items, within an array in the payload. */
  readonly items = `items ${Math.random()}`;
  /** Where the request went, for error messages. */
  url: string;
  /** Credentials besides the key and the headers, to keep out of error messages. */
  readonly secrets: (string | undefined)[] = [];
  #history: History = { parts: [], items: [], tokens: 0, hasCalls: false };
  readonly #cache: HistoryCache;

  constructor(
    readonly model: Model,
    readonly context: ModelContext,
    readonly options: StreamOptions,
    cache: HistoryCache,
  ) {
    this.reply = new Reply(model, options.onEvent);
    if (options.reasoning) this.reply.message.thinkingLevel = clampThinkingLevel(model, options.reasoning);
    this.compat = (model.compat ?? {}) as Partial<Compat>; // each API documents the keys that it reads
    this.url = model.baseUrl;
    this.#cache = cache;
  }

  /** Writes the conversation, for `items`. Also gives the most output that still fits the model's window. */
  write(dialect: Dialect): { maxTokens: number; hasCalls: boolean } {
    const { model, context, options } = this;
    this.#history = writeHistory(model, context, dialect, this.#cache, options.onPayload !== undefined);
    const fixed = (context.systemPrompt?.length ?? 0) + JSON.stringify(context.tools ?? []).length;
    const input = this.#history.tokens + fixed / CHARS_PER_TOKEN;
    const room = model.contextWindow - input - MARGIN_TOKENS;
    const cautious = Math.min(room, Math.max(model.contextWindow - 1.15 * input, MARGIN_TOKENS));
    const wanted = Math.min(options.maxTokens ?? model.maxTokens, model.maxTokens);
    const maxTokens = Math.floor(Math.min(wanted, Math.max(cautious, MIN_OUTPUT_TOKENS)));
    return { maxTokens, hasCalls: this.#history.hasCalls };
  }

  /** The API's own headers, then the model's, then the caller's, by lower-case name. */
  headers(own: Record<string, string | null | undefined>): Headers {
    const layers = [{ "content-type": "application/json" }, own, this.model.headers, this.options.headers];
    const entries = layers.flatMap((layer) => Object.entries(layer ?? {}));
    return Object.fromEntries(
      entries.flatMap(([name, value]) => (value === undefined ? [] : [[name.toLowerCase(), value]])),
    );
  }

  /** The bytes of a payload, after the caller has had its say. */
  async body(payload: object): Promise<Buffer[]> {
    const { onPayload } = this.options;
    let json = toJson(payload);
    if (onPayload) {
      const { editPayload } = await import("./payload.ts");
      json = withoutLoneSurrogates(await editPayload(json, this.items, this.#history.items, onPayload));
    }
    const [before = "", after] = json.split(`"${this.items}"`);
    return [Buffer.from(before), ...(after === undefined ? [] : [...this.#history.parts, Buffer.from(after)])];
  }

  /** Posts a body. Throws a `Failure` unless the server accepts it. */
  async post(url: string, headers: Headers, body: Buffer[]): Promise<FetchResponse> {
    const { signal, env, proxy, timeoutMs, onResponse } = this.options;
    this.url = url;
    if (!isWebAddress(url)) throw new Error("not an address");
    const sent = Object.entries(headers).filter((entry): entry is [string, string] => entry[1] !== null);
    const init = {
      method: "POST",
      headers: Object.fromEntries(sent),
      body,
      signal,
      env,
      proxy,
      timeoutMs,
      isRepeatable: true,
    };
    const response = await fetch(url, init).catch((error) => Promise.reject(disconnection(error, false)));
    await onResponse?.({ status: response.status, headers: Object.fromEntries(response.headers) });
    if (response.ok) return response;
    const text = await this.#readError(response);
    const isMuteOverflow = response.status === 400 && !text && this.model.compat?.emptyErrorIsOverflow;
    throw refusal(response.status, response.headers, isMuteOverflow ? "prompt too long" : text, this.model.provider);
  }

  /** Posts a payload by way of an SDK, which `request` must set to use `send` as its `fetch`. */
  async postThrough(payload: object, request: (send: Send) => Promise<unknown>): Promise<FetchResponse> {
    const body = await this.body(payload);
    let attempt: Promise<FetchResponse> | undefined;
    try {
      await request((url, { headers }) => {
        attempt = this.post(url, Object.fromEntries(headers), body);
        return attempt;
      });
    } catch (error) {
      // An SDK wraps what its `fetch` throws. The attempt has the original.
      if (!attempt) throw error;
    }
    return attempt ?? Promise.reject(new Error("the client made no request"));
  }

  /** Hands each item of each batch to `handle`, as fast as the listener allows. `decode` makes a batch of a chunk. */
  async read<Event>(
    response: FetchResponse,
    decode: (chunk: Buffer | undefined) => Event[],
    handle: (event: Event) => void,
  ): Promise<void> {
    const { reply } = this;
    const { signal, gatherMs, onProviderStreamEvent } = this.options;
    const chunks = response.body[Symbol.asyncIterator]();
    let [size, smallChunks] = [0, 0];
    reply.start();
    try {
      for (let isOver = false; !isOver && !reply.isComplete; ) {
        const next = await chunks.next().catch((error) => Promise.reject(disconnection(error, true)));
        isOver = next.done === true;
        size += next.value?.length ?? 0;
        if (size > MAX_STREAM_BYTES) throw new Failure("sent over 256 MB without ending its reply.", "fatal");
        for (const event of decode(next.value)) {
          if (reply.pending) await reply.pending;
          if (onProviderStreamEvent) await onProviderStreamEvent(event);
          signal?.throwIfAborted();
          handle(event);
        }
        const isTrickling = next.value?.length < SMALL_CHUNK_BYTES && ++smallChunks > CHUNKS_BEFORE_GATHERING;
        if (gatherMs && isTrickling && !reply.isComplete) await new Promise((wake) => setTimeout(wake, gatherMs));
      }
    } finally {
      // A body that is read to its end leaves the connection free for the next request.
      if (reply.isComplete) void drain(chunks);
      else await chunks.return?.();
    }
  }

  /** Reads a stream of server-sent events whose data is JSON. */
  async readEvents<Event>(response: FetchResponse, handle: (event: Event) => void): Promise<void> {
    const stream = decodeEventStream<Event>(this.reply);
    await this.read(response, stream.decode, handle);
    const other = stream.otherBody();
    if (other) throw this.notAStream(other);
  }

  /** The failure for a 200 whose body is something else than was asked for. */
  notAStream(body: string): Failure {
    const advice = `${checkAddress(this.model.provider)}.`;
    const { kind } = Failure.reported(/^\s*\{\s*"error"/.test(body) ? body : "");
    return new Failure(`answered 200, but with no event stream: ${summarize(this.#redact(body))} ${advice}`, kind);
  }

  /** Runs `speak`, and gives the reply however that ends. */
  async run(speak: (exchange: this) => Promise<void>): Promise<AssistantMessage> {
    const { reply, options } = this;
    const { message } = reply;
    try {
      options.signal?.throwIfAborted();
      await speak(this);
      if (message.stopReason === "pending")
        throw new Failure("ended the stream before the reply was complete. Try again.", "transient");
      await reply.finish();
    } catch (error) {
      await reply.abandon();
      if (options.signal?.aborted)
        Object.assign(message, { stopReason: "aborted", errorMessage: "Request was aborted" });
      else this.#fail(error);
    }
    message.durationMs = Date.now() - message.timestamp;
    return message;
  }

  #fail(error: unknown): void {
    const { message } = this.reply;
    const { provider } = this.model;
    const failure =
      error instanceof Failure
        ? error
        : new Failure(
            isWebAddress(this.url)
              ? `failed: ${messageOf(error)}`
              : `has no valid http:// or https:// URL. ${checkAddress(provider)}.`,
            "fatal",
          );
    // A password or a key may be in the address itself.
    const address = this.url.replace(/(?<=\/\/)[^/]*@|[?#].*/gs, "");
    message.stopReason = "error";
    message.errorMessage = this.#redact(`Provider "${provider}" (${address}) ${failure.message}`).slice(
      0,
      MAX_MESSAGE_CHARS,
    );
    message.errorKind = failure.kind;
    if (failure.retryAfterMs !== undefined) message.retryAfterMs = failure.retryAfterMs;
  }

  /** Servers quote the credentials that they refuse. */
  #redact(text: string): string {
    const headers = Object.entries({ ...this.model.headers, ...this.options.headers });
    const values = headers.flatMap(([name, value]) =>
      /auth|key|token|secret|cookie|pass|credential/i.test(name) ? value?.replace(/^(Bearer|Basic) /i, "") : [],
    );
    return [this.options.apiKey, ...this.secrets, ...values].reduce<string>(
      (rest, secret) => (secret && secret.length >= MIN_SECRET_CHARS ? rest.replaceAll(secret, "[hidden]") : rest),
      text,
    );
  }

  async #readError({ body }: FetchResponse): Promise<string> {
    const chunks: Buffer[] = [];
    let length = 0;
    try {
      for await (const chunk of body) {
        chunks.push(chunk);
        length += chunk.length;
        if (length > MAX_ERROR_BYTES) break;
      }
    } catch {
      // The status says enough without the rest.
    }
    return this.#redact(Buffer.concat(chunks).toString());
  }
}

const isWebAddress = (url: string): boolean => /^https?:\/\//i.test(url) && URL.canParse(url);

async function drain(chunks: AsyncIterator<Buffer>): Promise<void> {
  try {
    while (!(await chunks.next()).done);
  } catch {
    // The reply is whole already.
  }
}
