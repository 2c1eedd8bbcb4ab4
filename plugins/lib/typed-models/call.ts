import { setTimeout as sleep } from "node:timers/promises";
import { defineApi, type Exchange, Failure, type Model } from "pi-lib/wire";
import { abandonOnAbort, type ImageContent, messageOf } from "pi-microkernel/kernel";
import { type Scope, suggest } from "pi-microkernel/plugin";
import type { ProviderConfig } from "../../models/models/provider-types.ts";
import { folderOf, listingsOf } from "./list.ts";
import type { TypedCall, TypedKind, TypedModel, TypedOptions, TypedResult } from "./types.ts";
import { usageOf } from "./usage.ts";

const MAX_ANSWER_BYTES = 128 * 1024 * 1024;
const FIRST_RETRY_MS = 500;
const MAX_RETRY_MS = 60_000;

/** A listed model, or its provider and id alone. */
export type Wanted = Pick<TypedModel, "provider" | "id"> & Partial<TypedModel>;

/** What differs between the types of model. */
export interface Operation<Fields> {
  type: TypedKind;
  /** The fields of a result that failed. */
  empty: Fields;
  /** Throws if the caller's input is malformed, and gives the images in it. */
  check(): ImageContent[];
  /** Undefined if the provider has no function of its own for the model's API. */
  runOwn(config: ProviderConfig, call: TypedCall): Promise<TypedResult & Fields> | undefined;
  run(call: TypedCall): Promise<Fields>;
}

/** Makes one call with the session's credentials. Never rejects. */
export async function perform<Fields>(
  scope: Scope,
  wanted: Wanted,
  options: TypedOptions,
  operation: Operation<Fields>,
): Promise<TypedResult & Fields> {
  const { signal } = options;
  const result: TypedResult & Fields = {
    ...{ api: wanted?.api ?? "", provider: wanted?.provider, model: wanted?.id },
    ...operation.empty,
    stopReason: "stop",
    timestamp: Date.now(),
  };
  try {
    const [models, settings] = await Promise.all([scope.load("models"), scope.load("settings")]);
    const { model: listed, headers, config } = find(scope, operation.type, wanted);
    result.api = listed.api;
    checkImages(listed, operation.check(), settings.get("images.blockImages"));
    // Credentials and the exchange read only the fields that all types of model have.
    const granted = await models.access(listed as unknown as Model, { ...options, modelHeaders: headers });
    const model = { ...listed, baseUrl: granted.model.baseUrl };
    const complete = {
      proxy: settings.get("httpProxy"),
      ...options,
      timeoutMs: options.timeoutMs ?? settings.get("retry.provider.timeoutMs") ?? settings.get("httpIdleTimeoutMs"),
      ...{ apiKey: granted.apiKey, env: granted.env, headers: { ...granted.headers, ...options.headers } },
    };
    // An exchange words the failures, and hides the credentials in them, as it does for a chat model.
    const api = defineApi(async (exchange) => {
      const call: TypedCall = {
        model,
        options: complete,
        post: (path, payload, own) => post(exchange, path, payload, own, options.maxRetries),
        record: ({ id, usage }) =>
          void Object.assign(result, { usage: usageOf(model, usage) }, typeof id === "string" && { responseId: id }),
      };
      const work = operation.runOwn(config, call) ?? operation.run(call);
      Object.assign(result, await (signal ? abandonOnAbort<Fields>(work, signal, 0) : work));
      if (result.stopReason === "error") throw new Error(result.errorMessage);
      exchange.reply.message.stopReason = "stop";
    });
    const { stopReason, errorMessage } = await api.stream(granted.model, { messages: [] }, complete);
    if (stopReason !== "stop") throw new Error(errorMessage);
    return result;
  } catch (error) {
    const errorMessage = signal?.aborted ? "Request was aborted" : messageOf(error);
    return { ...result, ...operation.empty, stopReason: signal?.aborted ? "aborted" : "error", errorMessage };
  }
}

function find(scope: Scope, type: TypedKind, wanted: Wanted) {
  if (typeof wanted?.provider !== "string" || typeof wanted.id !== "string")
    throw new Error(`No ${type} model was given. getAvailableOfType("${type}") lists them.`);
  const name = `${wanted.provider}/${wanted.id}`;
  const provider = scope.get("models")?.provider(wanted.provider);
  const listings = provider ? listingsOf(folderOf(scope, provider.id), provider, type) : [];
  const listing = listings.find(({ model }) => model.id === wanted.id);
  // A program may bring a whole model of its own.
  const model = wanted.type === type && wanted.baseUrl && wanted.cost ? (wanted as TypedModel) : listing?.model;
  if (!model) {
    const ids = listings.map((each) => each.model.id);
    throw new Error(`There is no ${type} model ${name}.${suggest(wanted.id, ids)} To add one, list it in models.json.`);
  }
  const config = provider?.config ?? {};
  const apis = [...scope.family(type).keys(), ...Object.keys(config[`${type}s`] ?? {})];
  if (!apis.includes(model.api)) {
    const fault = model.api ? `There is no ${type} api "${model.api}", which ${name} uses` : `${name} needs an "api"`;
    throw new Error(`${fault}. Use one of: ${apis.join(", ")}`);
  }
  return { model, headers: listing?.headers ?? {}, config };
}

/** An answer that ignored an image would pass for a good one, so an image is never just left out. */
function checkImages({ provider, id, input, inputLimits }: TypedModel, images: unknown[], isBlocked: boolean): void {
  if (images.length === 0) return;
  if (isBlocked) throw new Error('No image is sent to a model while the setting "images.blockImages" is on.');
  if (!input.includes("image")) throw new Error(`${provider}/${id} takes no images.`);
  const limit = inputLimits?.images?.maxPerRequest ?? Number.POSITIVE_INFINITY;
  if (images.length > limit) throw new Error(`${provider}/${id} takes at most ${limit} images in one call.`);
}

async function post(exchange: Exchange, path: string, payload: object, own = {}, maxRetries = 2): Promise<unknown> {
  const { apiKey, signal } = exchange.options;
  const url = exchange.model.baseUrl.replace(/\/*(\?.*)?$/, (_, query = "") => path + query);
  const headers = exchange.headers({ authorization: apiKey && `Bearer ${apiKey}`, ...own });
  const body = await exchange.body(payload);
  for (let retries = 0; ; retries++) {
    try {
      return await readAnswer(exchange, await exchange.post(url, headers, body));
    } catch (error) {
      // Only a refusal is tried again: a call that was cut off may have been billed.
      if (!(error instanceof Failure) || error.kind !== "transient" || !error.message.startsWith("answered"))
        throw error;
      const waitMs = error.retryAfterMs ?? FIRST_RETRY_MS * 2 ** retries;
      if (retries >= maxRetries || waitMs > MAX_RETRY_MS) throw error;
      await sleep(waitMs, undefined, { signal });
    }
  }
}

async function readAnswer(exchange: Exchange, response: Awaited<ReturnType<Exchange["post"]>>): Promise<unknown> {
  const answer = (await response.json(MAX_ANSWER_BYTES).catch((error) => {
    if (error instanceof RangeError) throw new Failure("sent an answer of over 128 MB.", "fatal");
    if (!(error instanceof SyntaxError)) throw error;
    throw new Failure(`did not answer with JSON. Check the "baseUrl" of "${exchange.model.provider}".`, "fatal");
  })) as { error?: unknown } | null;
  if (answer?.error) throw Failure.reported(answer.error);
  return answer;
}
