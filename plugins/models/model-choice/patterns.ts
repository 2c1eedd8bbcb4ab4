import { THINKING_LEVELS } from "pi-lib/model-basics";
import { matchesWildcard, suggest } from "pi-microkernel/plugin";
import type { Model, Models, Provider } from "../models/types.ts";
import type { ScopedModel } from "./types.ts";

export type Warn = (text: string) => void;

export const nameOf = ({ provider, id }: Pick<Model, "provider" | "id">): string => `${provider}/${id}`;

export const readyProviders = (models: Models): Provider[] =>
  models.providers().filter((each) => each.status().isReady);

export function providerNamed(models: Models, name: string): Provider | undefined {
  return models.provider(name) ?? models.providers().find(({ id }) => id.toLowerCase() === name.toLowerCase());
}

export function requireProvider(models: Models, name: string): Provider {
  const provider = providerNamed(models, name);
  if (provider) return provider;
  const ids = models.providers().map(({ id }) => id);
  throw new Error(`There is no provider "${name}".${suggest(name, ids) || ` Use one of: ${ids.join(", ")}.`}`);
}

/** Takes a trailing `:level` off. */
function splitLevel(pattern: string): [name: string, level?: ScopedModel["thinkingLevel"]] {
  const colon = pattern.lastIndexOf(":");
  const level = THINKING_LEVELS.find((each) => colon > 0 && each === pattern.slice(colon + 1).toLowerCase());
  return level ? [pattern.slice(0, colon), level] : [pattern];
}

function exactMatches(models: Model[], name: string): Model[] {
  const same = models.filter(({ id }) => id === name);
  return same.length > 0 ? same : models.filter(({ id }) => id.toLowerCase() === name.toLowerCase());
}

/** The best model whose id or name holds the text: one that ends in it, then the lowest rank, an alias, the newest. */
function nearMatches(models: Model[], name: string): Model[] {
  const text = name.toLowerCase();
  const found = models.filter((model) => `${model.id}\n${model.name}`.toLowerCase().includes(text));
  const demerits = ({ id, rank = 0 }: Model): number =>
    (id.toLowerCase().endsWith(`/${text}`) ? 0 : 1e6) + rank * 2 + (/-\d{4}-?\d\d-?\d\d/.test(id) ? 1 : 0);
  const version = ({ id }: Model): string => id.replace(/\d+/g, (digits) => digits.padStart(8, "0"));
  const [best] = found.sort((a, b) => demerits(a) - demerits(b) || (version(a) < version(b) ? 1 : -1));
  return found.filter(({ id }) => id === best?.id);
}

/** An id may itself end in `:high`, so the whole pattern is tried first. */
function lookUp(models: Model[], pattern: string, isExact: boolean): ScopedModel[] {
  const whole = exactMatches(models, pattern);
  if (whole.length > 0) return whole.map((model) => ({ model }));
  const [name, thinkingLevel] = splitLevel(pattern);
  const exact = exactMatches(models, name);
  const found = isExact || exact.length > 0 ? exact : nearMatches(models, name);
  return found.map((model) => ({ model, ...(thinkingLevel && { thinkingLevel }) }));
}

const modelsOf = (providers: Provider[]): Model[] => providers.flatMap((each) => each.models());

/** Splits `provider/rest`, if the part before the slash names a provider. */
function splitProvider(models: Models, pattern: string): [provider: Provider | undefined, rest: string] {
  const slash = pattern.indexOf("/");
  const provider = slash > 0 ? providerNamed(models, pattern.slice(0, slash)) : undefined;
  return [provider, provider ? pattern.slice(slash + 1) : pattern];
}

/** Asks the servers that list their own models. True if there were any. */
export async function discover(models: Models, providers: Provider[], warn: Warn): Promise<boolean> {
  const ids = providers.filter((each) => each.isDiscovered && each.status().isReady).map(({ id }) => id);
  if (ids.length > 0) for (const failure of await models.refresh({ providers: ids })) warn(failure);
  return ids.length > 0;
}

/** A provider's model for a pattern. An id that it does not list is taken as it is. */
export async function resolveAt(
  models: Models,
  id: string,
  pattern: string,
  warn: Warn,
  isExact = false,
): Promise<ScopedModel> {
  const provider = (): Provider => requireProvider(models, id);
  const [listed] = lookUp(provider().models(), pattern, true);
  if (listed && !provider().isStale()) return listed;
  await discover(models, [provider()], warn);
  const [name, thinkingLevel] = splitLevel(pattern);
  const known = provider().models();
  const [near] = name ? lookUp(known, pattern, isExact) : [];
  const model = near?.model ?? (name ? provider().model(name) : provider().defaultModel());
  if (!model) throw new Error(`"${id}" lists no models. Name one with --model ${id}/ID.`);
  if (!near && name && isExact && provider().data.catalog && provider().status().isReady)
    warn(
      `The catalogue lacks ${id}/${name}, so its limits are a guess and its cost is not counted. Run "pi update --models", or describe it in models.json.`,
    );
  if (!near && name && known.length > 0 && !isExact) {
    const hint = suggest(
      name,
      known.map((each) => each.id),
    );
    warn(`"${id}" does not list the model "${name}", so it is sent as typed.${hint}`);
  }
  return near ?? { model, thinkingLevel };
}

/** The model that `--model` and `--provider` name. Catalogues of providers without credentials are read last. */
export async function resolvePattern(
  models: Models,
  pattern: string,
  { provider, preferred, warn }: { provider?: string; preferred?: string; warn: Warn },
): Promise<ScopedModel> {
  const [prefixed, rest] = splitProvider(models, pattern);
  if (provider) {
    const named = requireProvider(models, provider);
    const isRepeated = prefixed === named && lookUp(named.models(), pattern, true).length === 0;
    return resolveAt(models, named.id, isRepeated ? rest : pattern, warn);
  }
  const only = (found: ScopedModel[]): ScopedModel | undefined => {
    const choice = found.length > 1 ? found.find(({ model }) => model.provider === preferred) : found[0];
    if (choice || found.length === 0) return choice;
    const names = found.map(({ model }) => nameOf(model));
    throw new Error(`Several providers offer "${pattern}". Use --provider, or one of: ${names.join(", ")}.`);
  };
  const available = (isExact: boolean): ScopedModel[] => lookUp(modelsOf(readyProviders(models)), pattern, isExact);
  if (prefixed) {
    // `openai/gpt-oss-120b` is also an id at other providers.
    const own = lookUp(prefixed.models(), rest, true)[0];
    const elsewhere = own && prefixed.status().isReady ? undefined : available(true);
    const isMeant = elsewhere && !(prefixed.status().isReady && elsewhere.length !== 1);
    return (isMeant ? only(elsewhere) : own) ?? resolveAt(models, prefixed.id, rest, warn);
  }
  const isCurrent = available(true).some(({ model }) => !models.provider(model.provider)?.isStale());
  if (!isCurrent) await discover(models, models.providers(), warn);
  const found = only(available(false)) ?? only(lookUp(models.all(), pattern, false));
  if (found) return found;
  const [name] = splitLevel(pattern);
  const [first = "", ...tail] = name.split("/");
  const hint =
    suggest(
      name,
      models.available().flatMap((model) => [model.id, nameOf(model)]),
    ) ||
    (tail.length > 0 &&
      suggest(
        first,
        models.providers().map(({ id }) => id),
      ).replace('"?', `/${tail.join("/")}"?`)) ||
    suggest(
      name,
      models.all().map(({ id }) => id),
    );
  throw new Error(
    `No model matches "${pattern}".${hint} --list-models shows them all, and provider/id may name one that is not listed.`,
  );
}

/** The model for a pattern among those that are listed now. An id that its provider does not list is taken as it is. */
export function searchListed(models: Models, pattern: string): ScopedModel | undefined {
  const [provider, rest] = splitProvider(models, pattern);
  if (!provider) return lookUp(models.available(), pattern, false)[0] ?? lookUp(models.all(), pattern, false)[0];
  const [name, thinkingLevel] = splitLevel(rest);
  return lookUp(provider.models(), rest, false)[0] ?? { model: provider.model(name), thinkingLevel };
}

/** The available models that the patterns of `--models` name, in their order. */
export function resolveScope(models: Models, patterns: string[], warn: Warn): ScopedModel[] {
  const scoped = new Map<string, ScopedModel>();
  for (const pattern of patterns) {
    const found = matchScope(models, pattern);
    if (found.length === 0) warn(`No available model matches "${pattern}".`);
    for (const each of found) if (!scoped.has(nameOf(each.model))) scoped.set(nameOf(each.model), each);
  }
  return [...scoped.values()];
}

function matchScope(models: Models, pattern: string): ScopedModel[] {
  const [name, thinkingLevel] = splitLevel(pattern);
  const level = thinkingLevel && { thinkingLevel };
  if (/[*?[]/.test(name)) {
    const isMatch = /[?[]/.test(name)
      ? (require("picomatch") as typeof import("picomatch"))(name, { nocase: true, bash: true })
      : (text: string) => matchesWildcard(name.toLowerCase(), text.toLowerCase());
    const matches = models.available().filter((model) => isMatch(model.id) || isMatch(nameOf(model)));
    return matches.map((model) => ({ model, ...level }));
  }
  const [provider, rest] = splitProvider(models, pattern);
  const own = provider?.status().isReady ? lookUp(provider.models(), rest, false) : [];
  const found = own.length > 0 ? own : lookUp(models.available(), pattern, false);
  if (found.length > 0 || !provider?.status().isReady || !rest) return found;
  return [{ model: provider.model(splitLevel(rest)[0]), ...level }];
}
