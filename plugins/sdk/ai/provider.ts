/** A provider that a program makes from its models and APIs. */
import type { ProviderConfig } from "../../models/models/provider-types.ts";
import { lazyStream } from "./bridge.ts";
import { getModelType, isModelType } from "./helpers.ts";
import type { AnyModel, Model, Provider, ProviderStreams, RefreshModelsContext, StreamFunction } from "./types.ts";

export interface CreateProviderOptions
  extends Pick<Provider, "id" | "baseUrl" | "headers" | "auth" | "getDefaultModelId" | "filterModels">,
    Pick<ProviderConfig, "images" | "classifiers"> {
  name?: string;
  models: readonly AnyModel[];
  /** Lists more models. One with a known id replaces it. */
  fetchModels?(context: RefreshModelsContext): Promise<readonly AnyModel[]>;
  /** One API for every model, or one for each name of an API. */
  api?: ProviderStreams | Partial<Record<string, ProviderStreams>>;
}

export function createProvider({
  models,
  fetchModels,
  api = {},
  images,
  classifiers,
  ...fields
}: CreateProviderOptions): Provider {
  let fetched: readonly AnyModel[] = [];
  const all = () => [
    ...new Map([...models, ...fetched].map((model) => [`${getModelType(model)} ${model.id}`, model])).values(),
  ];
  const lacking = (model: AnyModel): Promise<never> =>
    Promise.reject(new Error(`"${fields.id}" has no API "${model.api}".`));
  const forward =
    (method: keyof ProviderStreams): StreamFunction =>
    (model, context, options) => {
      // An object with a stream function is the one API; any other is a table of them.
      const streams =
        typeof api[method] === "function"
          ? (api as ProviderStreams)
          : (api as Record<string, ProviderStreams>)[model.api];
      return streams?.[method](model, context, options) ?? lazyStream(model, () => lacking(model));
    };
  return {
    ...fields,
    name: fields.name ?? fields.id,
    getModels: () => all().filter((model): model is Model => isModelType(model, "chat")),
    getAllModels: all,
    generateImages: (model, context, options = {}) =>
      images?.[model.api]?.generateImages(model, context, options) ?? lacking(model),
    classify: (model, context, options = {}) =>
      classifiers?.[model.api]?.classify(model, context, options) ?? lacking(model),
    stream: forward("stream"),
    streamSimple: forward("streamSimple"),
    ...(fetchModels && {
      async refreshModels(context: RefreshModelsContext) {
        if (!context.allowNetwork) return;
        const listed = await fetchModels(context);
        const update = (): void => {
          fetched = listed;
        };
        await context.publish({ update });
      },
    }),
  };
}
