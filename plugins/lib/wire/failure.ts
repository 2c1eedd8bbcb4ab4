import { classifyError, type FailureKind } from "pi-lib/model-basics";
import { printable } from "pi-microkernel/plugin";

/** Why an exchange failed. `message` continues a sentence that begins with the provider and its URL. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly kind: FailureKind,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }

  /** An error that the server put into a stream which had begun well. */
  static reported(error: unknown): Failure {
    const { code, status } = Object(error);
    const known = [code, status].map(Number).find((value) => value >= 400 && value < 600);
    const kind = classifyError(typeof error === "string" ? error : JSON.stringify(error), known);
    return new Failure(`reported an error: ${sentence(withoutMarkup(explain(error)))}`, kind);
  }

  /** A stop reason that is none of the good ones. */
  static stopped(reason: string, detail?: string | null): Failure {
    const text = detail ? `"${reason}": ${detail}` : `"${reason}"`;
    return new Failure(
      `ended the reply with the reason ${sentence(text)}`,
      reason === "error" ? "transient" : classifyError(text),
    );
  }
}

const MAX_DETAIL_CHARS = 1000;
const isHtml = (text: string): boolean => /<(!doctype|html|head|body|h1|pre)\b/i.test(text);

function sentence(text: string): string {
  const line = printable(text.replace(/\s+/g, " ").trim());
  return /[.!?]$/.test(line) ? line : `${line}.`;
}

/** The words in an error's body, whichever of the usual shapes it has. */
function explain(body: unknown): string {
  if (typeof body === "string") return body;
  const outer = Object(Array.isArray(body) ? body[0] : body);
  const inner = outer.error ?? outer;
  if (typeof inner === "string") return [inner, outer.message].filter(Boolean).join(": ");
  const words = inner.message ?? inner.Message ?? inner.detail;
  if (typeof words !== "string") return JSON.stringify(body);
  const code = [inner.code, inner.type, inner.status].find((each) => typeof each === "string");
  // A router puts what the provider behind it said into `metadata.raw`.
  return [words, code && `(${code})`, inner.metadata?.raw].filter((each) => typeof each === "string").join(" ");
}

/** Of a web page, only the title. */
function withoutMarkup(text: string): string {
  if (!isHtml(text)) return text;
  const title = /<title>([^<]{1,200})</i.exec(text)?.[1];
  return title ? `a web page titled "${title.trim()}"` : "a web page";
}

/** A body as one short line. */
export function summarize(body: string): string {
  let text = body;
  try {
    text = explain(JSON.parse(body));
  } catch {
    // Not JSON: shown as it is.
  }
  text = withoutMarkup(text);
  return sentence(text.length > MAX_DETAIL_CHARS ? `${text.slice(0, MAX_DETAIL_CHARS)}…` : text.trim() || "no details");
}

export const checkAddress = (provider: string): string =>
  `Check the "baseUrl" and "api" of "${provider}" in models.json`;

/** The failure for a status other than 2xx. */
export function refusal(status: number, headers: Map<string, string>, body: string, provider: string): Failure {
  let kind = classifyError(isHtml(body) ? "" : body, status);
  const verdict = headers.get("x-should-retry");
  if (verdict && kind !== "overflow") kind = verdict === "true" ? "transient" : "fatal";
  const advice = adviceFor(kind, status, provider);
  return new Failure(`answered ${status}: ${summarize(body)} ${advice}`, kind, retryAfterMs(headers));
}

function adviceFor(kind: ReturnType<typeof classifyError>, status: number, provider: string): string {
  if (kind === "overflow") return "Shorten the conversation with /compact, or choose a model with a larger window.";
  if (kind === "transient") return "Try again later.";
  if (status === 401 || status === 403) return `Check the key, or set a new one with "pi auth login ${provider}".`;
  if (status === 404 || status === 405) return `${checkAddress(provider)}, and the model's id.`;
  if (status === 402 || status === 429) return "Check the account's plan and balance, or choose another model.";
  if (status === 407) return `Put the proxy's user name and password in its URL, in "httpProxy" or HTTPS_PROXY.`;
  return `Check the model's id and its "compat" in models.json, or choose another model.`;
}

function retryAfterMs(headers: Map<string, string>): number | undefined {
  const after = headers.get("retry-after") ?? "";
  const waits = [
    Number.parseFloat(headers.get("retry-after-ms") ?? ""),
    /^[\d.]+$/.test(after) ? Number(after) * 1000 : Date.parse(after) - Date.now(),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, Math.ceil(wait));
}

/** The failure for a request that got no answer, or only part of one. */
export function disconnection(error: unknown, hasAnswered: boolean): Failure {
  const { code = "", message } = error as NodeJS.ErrnoException;
  const text = sentence(message.includes(code) ? message : `${message} (${code})`.trim());
  if (hasAnswered) return new Failure(`broke off its reply: ${text} Try again.`, "transient");
  if (code === "EPROTO" && /wrong version number|packet length too long/.test(message))
    return new Failure('does not speak TLS. If it is a plain server, start its "baseUrl" with http://.', "fatal");
  // A bad header, address or certificate will be just as bad the next time.
  if (/^ERR_(INVALID|TLS_CERT)|CERT|SELF_SIGNED|UNABLE_TO_VERIFY|EPROTO/.test(code)) {
    return new Failure(`could not be asked: ${text} Check its address, key, headers and certificate.`, "fatal");
  }
  return new Failure(`could not be reached: ${text} Check that it is running, and the network or proxy.`, "transient");
}
