import { firstFew } from "pi-lib/shapes";
import { findProblems, readJsonFile, suggest } from "pi-microkernel/plugin";
import type { ModelDefinition, ProviderConfig } from "./provider-types.ts";

/** The providers of `models.json`. One with problems is not used, and the others are not affected. */
export type ModelsFile = Map<string, { config: ProviderConfig; problems: string[] }>;

type Fields = Record<string, object>;

const text = { type: "string", minLength: 1 };
const flag = { type: "boolean" };
const count = { type: "number", exclusiveMinimum: 0 };
const table = { type: "object" };
const tableOf = (values: object): object => ({ type: "object", additionalProperties: values });
const url = { type: "string", pattern: "^[hH][tT][tT][pP][sS]?://." };
const price = { type: "number" };
const prices = { input: price, output: price, cacheRead: price, cacheWrite: price };
const tier = {
  required: ["inputTokensAbove", ...Object.keys(prices)],
  properties: { inputTokensAbove: price, ...prices },
};
const media = { type: "array", items: { enum: ["text", "image"] } };
const headers = tableOf({ type: "string" });

const MODEL: Fields = {
  id: text,
  type: { enum: ["chat", "image", "classifier"] },
  name: text,
  api: text,
  baseUrl: url,
  input: media,
  output: media,
  inputLimits: table,
  cost: { ...table, properties: { ...prices, tiers: { type: "array", items: { ...table, ...tier } } } },
  headers,
  reasoning: flag,
  thinkingLevelMap: tableOf({ type: ["string", "null"] }),
  promptCache: tableOf(count),
  contextWindow: count,
  maxTokens: count,
  samplingParams: table,
  samplingParamsByThinkingLevel: tableOf(table),
  compat: table,
};

const PROVIDER: Fields = {
  name: text,
  baseUrl: url,
  apiKey: { type: "string" },
  api: text,
  oauth: { enum: ["radius"] },
  headers,
  compat: table,
  authHeader: flag,
  models: { type: "array" },
  modelOverrides: table,
  imageModelOverrides: table,
  classifierModelOverrides: table,
};

export const OVERRIDES = ["modelOverrides", "classifierModelOverrides", "imageModelOverrides"] as const;

/** These reach a server as they are written. */
const EXACT = ["id", "baseUrl"];

/** Throws if the file as a whole cannot be read: going on without it could send a prompt to the wrong server. */
export function readModelsFile(path: string): ModelsFile {
  const written = readJsonFile(path) ?? {};
  const problems = problemsIn(written, { providers: table }, "");
  const { providers, $schema, ...strays } = written as Record<string, object | undefined>; // checked just above
  if (!providers && Object.keys(strays).length > 0 && problems.length === 0) {
    problems.push('each provider belongs under the key "providers"');
  }
  if (problems.length > 0) throw new Error(`${path} needs correcting: ${firstFew(problems, "it").join("; ")}`);
  return new Map(
    Object.entries(providers ?? {}).map(([id, entry]) => {
      const found = firstFew(providerProblems(entry), "it");
      // The one sign-in that the file can name is not open to this program; a key does instead.
      return [id, { config: found.length > 0 ? {} : { ...entry, oauth: undefined }, problems: found }];
    }),
  );
}

export function isValidModel(model: object): model is ModelDefinition {
  return "id" in model && problemsIn(model, MODEL, "").length === 0;
}

function providerProblems(entry: unknown): string[] {
  const problems = problemsIn(entry, PROVIDER, "");
  if (problems.length > 0) return problems;
  const { models = [], ...config } = entry as ProviderConfig;
  return [
    ...models.flatMap((model, index) => {
      const found = problemsIn(model, MODEL, `models.${index}`);
      return found.length === 0 && !model.id ? `models.${index}.id: missing` : found;
    }),
    ...OVERRIDES.flatMap((key) =>
      Object.entries(config[key] ?? {}).flatMap(([id, model]) => problemsIn(model, MODEL, `${key}.${id}`)),
    ),
  ];
}

const plain = (name: string): string => name.toLowerCase().replace(/[-_]|s$/g, "");

/** Checks only the fields that are there, so that a start does not pay for compiling the whole schema. */
function problemsIn(value: unknown, fields: Fields, route: string): string[] {
  if (typeof value !== "object" || !value || Array.isArray(value))
    return [`${route && `${route}: `}expected an object`];
  let spellings: Map<string, string> | undefined;
  return Object.entries(value).flatMap(([key, member]) => {
    const place = route ? `${route}.${key}` : key;
    const schema = Object.hasOwn(fields, key) ? fields[key] : undefined;
    if (schema) {
      if (EXACT.includes(key) && typeof member === "string" && member !== member.trim())
        return `${place}: has a space at its start or end`;
      const problems = findProblems(schema, member);
      if (schema === url && problems.length > 0) return `${place}: expected a URL that starts with http:// or https://`;
      return problems.map((problem) => `${place}${/^[^\s:]+: /.test(problem) ? "." : ": "}${problem}`);
    }
    // Other programs keep keys of their own here, so only a known key in another spelling is a fault.
    spellings ??= new Map(Object.keys(fields).map((name) => [plain(name), name]));
    const meant = spellings.get(plain(key));
    return meant && !(meant in value) ? `${place}: unknown key. Did you mean "${meant}"?` : [];
  });
}

/** What a provider's configuration lacks, given whether it has a plugin and which wire APIs there are. */
export function missingParts(config: ProviderConfig, hasPlugin: boolean, apis: () => string[]): string[] {
  const chat = config.models?.filter(({ type = "chat" }) => type === "chat") ?? [];
  const hasStream = config.stream ?? config.streamSimple;
  const unknown = [...new Set([config.api, ...chat.map(({ api }) => api)])].flatMap((api) =>
    !api || hasStream || apis().includes(api) ? [] : api,
  );
  const problems = firstFew(
    unknown,
    "it",
    (api) => `there is no api "${api}".${suggest(api, apis())} Use one of: ${apis().join(", ")}`,
  );
  if (hasPlugin || hasStream) return problems;
  if (!config.baseUrl && chat.some(({ baseUrl }) => !baseUrl)) problems.push('it needs a "baseUrl"');
  if (!config.api && chat.some(({ api }) => !api)) problems.push(`it needs an "api", one of: ${apis().join(", ")}`);
  return problems;
}
