/** The part of `fetch` that plugins need, on `node:http`: the global one takes over 100 ms to load. */
import type { IncomingMessage } from "node:http";
import type { Readable } from "node:stream";
import { type ProxyOptions, proxyAgent } from "./proxy.ts";

export interface FetchOptions extends ProxyOptions {
  method?: string;
  headers?: Record<string, string>;
  /** The parts of a list are sent one after another, without being copied. */
  body?: string | Uint8Array | readonly Uint8Array[];
  signal?: AbortSignal;
  /** How long the server may be silent, before or within its answer. 0 is no limit; the default is five minutes. */
  timeoutMs?: number;
  /** It does no harm twice, so it is sent again at once if a kept connection turns out to have been closed. */
  isRepeatable?: boolean;
}

/** Read `body` (or call `text` or `json`) once, or the connection stays open. Leaving the loop early closes it. */
export interface FetchResponse {
  ok: boolean;
  status: number;
  statusText: string;
  url: string;
  /** By lower-case name. */
  headers: Map<string, string>;
  body: AsyncIterable<Buffer>;
  /** Rejects with a `RangeError` once the body is longer than `maxBytes`. */
  text(maxBytes?: number): Promise<string>;
  json(maxBytes?: number): Promise<unknown>;
}

const DEFAULT_TIMEOUT_MS = 300_000;
const MAX_TIMER_MS = 2 ** 31 - 1;
const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
/** Any other header may hold a credential, so it does not follow a redirect to another origin. */
const PUBLIC_HEADERS = /^(accept(-encoding)?|content-type|user-agent|range)$/i;

/** Makes a request, following redirects. Rejects on a network failure, a timeout or an abort, but not on a status. */
export async function fetch(address: string | URL, options: FetchOptions = {}): Promise<FetchResponse> {
  let url = new URL(address);
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const { response, incoming } = await send(url, options);
    const location = REDIRECTS.includes(response.status) && response.headers.get("location");
    if (!location) return response;
    incoming.destroy();
    const next = new URL(location, url);
    if (next.origin !== url.origin) {
      const kept = Object.entries(options.headers ?? {}).filter(([name]) => PUBLIC_HEADERS.test(name));
      options = { ...options, headers: Object.fromEntries(kept) };
    }
    if (response.status < 307 && options.method !== "HEAD") options = { ...options, method: "GET", body: undefined };
    url = next;
  }
  throw new Error(`more than ${MAX_REDIRECTS} redirects`);
}

async function send(url: URL, options: FetchOptions): Promise<{ response: FetchResponse; incoming: IncomingMessage }> {
  const { method = "GET", body = [], signal, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const { request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const agent = await proxyAgent(url, options);
  signal?.throwIfAborted();
  const parts = typeof body === "string" ? [Buffer.from(body)] : body instanceof Uint8Array ? [body] : body;
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const headers = {
    "user-agent": "pi-microkernel",
    ...options.headers,
    ...(length > 0 && { "content-length": length }),
  };

  return new Promise((resolve, reject) => {
    const outgoing = request(url, { method, headers, agent });
    let source: IncomingMessage | undefined;
    /** False while the caller, not the server, is the one who keeps us waiting. */
    let isWaiting = true;
    const release = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", onAbort);
    };
    const fail = (error: Error): void => {
      release();
      reject(error);
      (source ?? outgoing).destroy(error);
    };
    const onAbort = (): void => fail(signal?.reason instanceof Error ? signal.reason : new Error("aborted"));
    const onSilence = (): void => {
      if (isWaiting) fail(new Error(`timed out: the server was silent for ${timeoutMs / 1000} s`));
    };
    const timer = timeoutMs > 0 ? setTimeout(onSilence, Math.min(timeoutMs, MAX_TIMER_MS)).unref() : undefined;
    signal?.addEventListener("abort", onAbort, { once: true });

    async function* read(incoming: IncomingMessage): AsyncGenerator<Buffer> {
      const chunks = await decoded(incoming);
      isWaiting = true;
      timer?.refresh();
      try {
        for await (const chunk of chunks) {
          isWaiting = false;
          yield chunk;
          isWaiting = true;
          timer?.refresh();
        }
      } catch (error) {
        // Node's iterator drops what arrived between the last read and a cut, which may be the end of a whole answer.
        if (chunks.readableLength > 0 && !signal?.aborted) yield chunks.read(chunks.readableLength);
        throw error;
      }
    }

    outgoing.on("error", (error: NodeJS.ErrnoException) => {
      const wasStale = outgoing.reusedSocket && !source && (error.code === "ECONNRESET" || error.code === "EPIPE");
      if (wasStale && options.isRepeatable) resolve(send(url, options));
      fail(error);
    });
    outgoing.on("response", (incoming) => {
      source = incoming;
      isWaiting = false;
      incoming.on("close", release).on("error", () => {}); // the body's reader gets the error
      resolve({ incoming, response: describe(url, incoming, read(incoming)) });
    });
    for (const part of parts) outgoing.write(part);
    outgoing.end();
  });
}

function describe(url: URL, incoming: IncomingMessage, body: AsyncIterable<Buffer>): FetchResponse {
  const { statusCode: status = 0, statusMessage: statusText = "" } = incoming;
  const response: FetchResponse = {
    ok: status >= 200 && status < 300,
    status,
    statusText,
    url: url.href,
    headers: new Map(Object.entries(incoming.headers).map(([name, value]) => [name, String(value)])),
    body,
    async text(maxBytes = Infinity) {
      const chunks: Buffer[] = [];
      let size = 0;
      for await (const chunk of body) {
        size += chunk.length;
        if (size > maxBytes) throw new RangeError(`its answer is larger than the limit of ${maxBytes / 2 ** 20} MB`);
        chunks.push(chunk);
      }
      return new TextDecoder().decode(Buffer.concat(chunks));
    },
    json: async (maxBytes) => JSON.parse(await response.text(maxBytes)),
  };
  return response;
}

async function decoded(incoming: IncomingMessage): Promise<Readable> {
  const encoding = incoming.headers["content-encoding"]?.toLowerCase();
  if (encoding !== "gzip" && encoding !== "deflate" && encoding !== "br") return incoming;
  const [zlib, { pipeline }] = await Promise.all([import("node:zlib"), import("node:stream")]);
  // The last stream's reader gets any error.
  return pipeline(incoming, encoding === "br" ? zlib.createBrotliDecompress() : zlib.createUnzip(), () => {});
}
