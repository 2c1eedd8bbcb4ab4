import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Scope } from "pi-microkernel/plugin";
import { merge } from "pi-models/builtin";
import type { ModelDefinition } from "../../models/models/provider-types.ts";
import type { Provider } from "../../models/models/types.ts";
import type { TypedKind, TypedModel } from "./types.ts";

/** The headers are kept apart from the model, which extensions and scripts see: one may be a secret. */
export interface Listing {
  model: TypedModel;
  headers: Record<string, string>;
}

/** `typed-models.json` in a provider plugin's folder: groups of models, each with the fields that they share. */
type Shipped = (Partial<ModelDefinition> & { models: ModelDefinition[] })[];

export const folderOf = (scope: Scope, provider: string): string | undefined =>
  scope.family("provider").get(provider)?.dir;

function readShipped(dir: string | undefined): ModelDefinition[] {
  const path = dir && join(dir, "typed-models.json");
  const groups: Shipped = path && existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : [];
  return groups.flatMap(({ models, ...shared }) => models.map((model) => ({ ...shared, ...model })));
}

/** A provider's models of one type: those in its plugin's folder `dir` or else an extension's, then those of `models.json`. */
export function listingsOf(dir: string | undefined, provider: Provider, type: TypedKind): Listing[] {
  const { config, data, written } = provider;
  const supplied = provider.supplied();
  const shipped = readShipped(dir);
  const definitions = new Map<string, ModelDefinition>();
  for (const each of supplied ? [] : shipped) {
    if (each.type === type) definitions.set(each.id, merge(each, { baseUrl: config.baseUrl, compat: config.compat }));
  }
  for (const own of [...(supplied ?? []), ...(written?.models ?? [])]) {
    if (own.type !== type) continue;
    const { api, baseUrl } = definitions.get(own.id) ?? {};
    // The provider's quirks with an API hold for any model that is added to it.
    const compat = { ...shipped.find((each) => each.api === (own.api ?? api))?.compat, ...config.compat };
    definitions.set(own.id, merge({ id: own.id, api, baseUrl, compat }, own));
  }
  const overrides = new Map(Object.entries(config[`${type}ModelOverrides`] ?? {}));
  return [...definitions].map(([id, definition]) => {
    const defaults: TypedModel & Partial<Pick<Listing, "headers">> = {
      ...{ type, id, name: id, provider: provider.id, api: "", baseUrl: config.baseUrl ?? data.baseUrl ?? "" },
      input: ["text"],
      cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
      ...(type === "image" && { output: ["image"] }),
    };
    const { headers = {}, ...model } = [definition, overrides.get(id)].reduce<typeof defaults>(merge, defaults);
    return { model, headers };
  });
}

/** The models of a type, of one provider or of all. An unknown type has none. */
export function modelsOfType(scope: Scope, type: string, provider?: string): TypedModel[] {
  if (type !== "classifier" && type !== "image") return [];
  return (scope.get("models")?.providers() ?? [])
    .filter(({ id }) => provider === undefined || id === provider)
    .flatMap((each) => listingsOf(folderOf(scope, each.id), each, type).map(({ model }) => model));
}
