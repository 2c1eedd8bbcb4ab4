import { type FetchOptions, type FetchResponse, fetch } from "pi-lib/fetch";
import { messageOf } from "pi-microkernel/kernel";
import { findProblems, type Pi, printable } from "pi-microkernel/plugin";

export interface JsonRequest extends Pick<FetchOptions, "headers" | "signal" | "timeoutMs" | "proxy"> {
  /** Posted as JSON, or as a form. */
  json?: object;
  form?: Record<string, string>;
  /** What the answer must look like. */
  schema?: object;
}

const MAX_ANSWER_BYTES = 64 * 1024 * 1024;

/** Rejects, naming the URL, unless the status is a success. The error of a refusal has its `status`. */
export async function request(
  pi: Pi,
  url: string,
  { json, form, ...options }: JsonRequest = {},
): Promise<FetchResponse> {
  const body = form ? String(new URLSearchParams(form)) : json && JSON.stringify(json);
  const type = form ? "application/x-www-form-urlencoded" : "application/json";
  const response = await fetch(url, {
    timeoutMs: 30_000,
    ...options,
    ...(body && { method: "POST", body }),
    headers: { ...(body && { "content-type": type }), ...options.headers },
    env: pi.use("host").env,
    proxy: options.proxy ?? pi.use("scope").get("settings")?.get("httpProxy"),
  }).catch((cause) => {
    throw new Error(`${shown(url)} cannot be reached: ${messageOf(cause) || cause.code}.`, { cause });
  });
  if (response.ok) return response;
  const reason = reasonIn(await response.json(MAX_ANSWER_BYTES).catch(() => undefined)) ?? response.statusText;
  const message = `${shown(url)} answered ${response.status}: ${printable(reason)}`;
  throw Object.assign(new Error(message), { status: response.status });
}

export async function requestJson<T = unknown>(pi: Pi, url: string, options: JsonRequest = {}): Promise<T> {
  const response = await request(pi, url, options);
  const value = await response.json(MAX_ANSWER_BYTES).catch((cause) => {
    throw new Error(
      `${shown(url)} ${cause instanceof SyntaxError ? "did not answer with JSON" : `failed: ${messageOf(cause)}`}.`,
    );
  });
  const [problem] = options.schema ? findProblems(options.schema, value) : [];
  if (problem) throw new Error(`${shown(url)} gave an unexpected answer (${printable(problem)}).`);
  return value as T; // as far as `schema` has checked it
}

/** Only the fields that explain a failure are quoted: the rest of a body may hold a token. */
function reasonIn(body: unknown): string | undefined {
  const { error, error_description, message } = Object(body);
  return [error?.message, error_description, error, message].find((each) => typeof each === "string");
}

/** Without a password or a query. */
function shown(url: string): string {
  return url.replace(/\/\/[^/]*@/, "//").replace(/\?.*/, "");
}
