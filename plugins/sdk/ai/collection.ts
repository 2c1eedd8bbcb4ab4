/** A program's own set of providers. */
import type { AssistantMessage } from "pi-microkernel/kernel";
import { callWithAuth, hasAuth, InMemoryCredentialStore, resolveAuth, streamWithAuth } from "./auth.ts";
import { lazyStream } from "./bridge.ts";
import { builtinProviders } from "./builtin.ts";
import type { AssistantMessageEventStream } from "./event-stream.ts";
import { isModelType } from "./helpers.ts";
import { normalizeContext } from "./transcript.ts";
import type {
  AnyModel,
  AuthContext,
  AuthInteraction,
  AuthResult,
  Credential,
  CredentialStore,
  Model,
  ModelOf,
  ModelType,
  Provider,
  ProviderStreams,
  RefreshModelsContext,
  StreamFunction,
} from "./types.ts";

type Request = Parameters<StreamFunction>;

export interface CreateModelsOptions {
  /** The built-in ones by default. */
  providers?: readonly Provider[];
  /** In memory by default. */
  credentials?: CredentialStore;
  authContext?: AuthContext;
}

const RENEW_BEFORE_MS = 60_000;

export function createModels(options: CreateModelsOptions = {}): Models {
  return new Models(options);
}

export class Models {
  readonly #providers: Map<string, Provider>;
  readonly #credentials: CredentialStore;
  readonly #context: AuthContext | undefined;

  constructor({ providers = builtinProviders(), credentials, authContext }: CreateModelsOptions) {
    this.#providers = new Map(providers.map((provider) => [provider.id, provider]));
    this.#credentials = credentials ?? new InMemoryCredentialStore();
    this.#context = authContext;
  }

  setProvider(provider: Provider): void {
    this.#providers.set(provider.id, provider);
  }

  deleteProvider(id: string): void {
    this.#providers.delete(id);
  }

  clearProviders(): void {
    this.#providers.clear();
  }

  getProviders(): Provider[] {
    return [...this.#providers.values()];
  }

  getProvider(id: string): Provider | undefined {
    return this.#providers.get(id);
  }

  getModels(provider?: string): Model[] {
    return this.#named(provider).flatMap((each) => each.getModels());
  }

  getModel(provider: string, id: string): Model | undefined {
    return this.getModels(provider).find((model) => model.id === id);
  }

  getAllModels(provider?: string): AnyModel[] {
    return this.#named(provider).flatMap((each): readonly AnyModel[] => each.getAllModels?.() ?? each.getModels());
  }

  getModelsOfType<Type extends ModelType>(type: Type, provider?: string): ModelOf<Type>[] {
    return this.getAllModels(provider).filter((model): model is ModelOf<Type> => isModelType(model, type));
  }

  getModelOfType<Type extends ModelType>(type: Type, provider: string, id: string): ModelOf<Type> | undefined {
    return this.getModelsOfType(type, provider).find((model) => model.id === id);
  }

  async getAllAvailable(provider?: string): Promise<AnyModel[]> {
    const others = this.#named(provider).map(async ({ id }) =>
      (await this.checkAuth(id)) ? this.getAllModels(id).filter((model) => !isModelType(model, "chat")) : [],
    );
    return [...(await this.getAvailable(provider)), ...(await Promise.all(others)).flat()];
  }

  async getAvailableOfType<Type extends ModelType>(type: Type, provider?: string): Promise<ModelOf<Type>[]> {
    return (await this.getAllAvailable(provider)).filter((model): model is ModelOf<Type> => isModelType(model, type));
  }

  /** The models whose provider has credentials. */
  async getAvailable(provider?: string): Promise<Model[]> {
    const lists = this.#named(provider).map(async (each) => {
      const credential = await this.#credentials.read(each.id);
      if (!(await hasAuth(each, credential, this.#context))) return [];
      return each.filterModels?.(each.getModels(), credential) ?? each.getModels();
    });
    return (await Promise.all(lists)).flat();
  }

  async checkAuth(id: string): Promise<{ type: Credential["type"] } | undefined> {
    const credential = await this.#credentials.read(id);
    return (await hasAuth(this.#require(id), credential, this.#context))
      ? { type: credential?.type ?? "api_key" }
      : undefined;
  }

  async getAuth(
    target: string | AnyModel,
    { apiKey, signal }: { apiKey?: string; signal?: AbortSignal } = {},
  ): Promise<AuthResult | undefined> {
    const provider = this.#require(typeof target === "string" ? target : target.provider);
    const credential = apiKey ? ({ type: "api_key", key: apiKey } as const) : await this.#fresh(provider);
    return resolveAuth(provider, credential, signal, this.#context);
  }

  async login(id: string, type: Credential["type"], user: AuthInteraction): Promise<Credential> {
    const { auth } = this.#require(id);
    const credential = await (type === "oauth" ? auth.oauth : auth.apiKey)?.login?.({
      signal: new AbortController().signal,
      ...user,
    });
    if (!credential) throw new Error(`"${id}" has no login of the type "${type}".`);
    await this.#credentials.modify(id, async () => credential);
    return credential;
  }

  logout(id: string): Promise<void> {
    return this.#credentials.delete(id);
  }

  /** Asks the providers that list their own models. One that fails keeps its last list. */
  async refresh({
    providers,
    allowNetwork = true,
    signal = new AbortController().signal,
  }: {
    providers?: readonly string[];
    allowNetwork?: boolean;
    signal?: AbortSignal;
  } = {}) {
    const errors = new Map<string, Error>();
    const publish: RefreshModelsContext["publish"] = async ({ update }) => {
      update?.();
      return true;
    };
    const wanted = this.getProviders().filter(
      ({ id, refreshModels }) => refreshModels && (providers?.includes(id) ?? true),
    );
    await Promise.all(
      wanted.map((each) =>
        this.#fresh(each)
          .then((credential) => each.refreshModels?.({ credential, allowNetwork, signal, publish }))
          .catch((error) => errors.set(each.id, error)),
      ),
    );
    return { aborted: signal.aborted, errors };
  }

  stream = (...request: Request): AssistantMessageEventStream => this.#send("stream", ...request);
  streamSimple = (...request: Request): AssistantMessageEventStream => this.#send("streamSimple", ...request);
  complete = (...request: Request): Promise<AssistantMessage> => this.stream(...request).result();
  completeSimple = (...request: Request): Promise<AssistantMessage> => this.streamSimple(...request).result();

  generateImages: Required<Provider>["generateImages"] = (model, context, options) =>
    callWithAuth("generateImages", () => this.#authorize(model, options), model, context, options);
  classify: Required<Provider>["classify"] = (model, context, options) =>
    callWithAuth("classify", () => this.#authorize(model, options), model, context, options);

  async #authorize(
    model: AnyModel,
    options?: Parameters<Models["getAuth"]>[1],
  ): Promise<[Provider, AuthResult | undefined]> {
    return [this.#require(model.provider), await this.getAuth(model, options)];
  }

  #send(method: keyof ProviderStreams, ...[model, context, options = {}]: Request): AssistantMessageEventStream {
    const send = async () =>
      streamWithAuth(
        this.#require(model.provider),
        await this.getAuth(model, options),
        model,
        normalizeContext(context),
        options,
        method,
      );
    return lazyStream(model, send, undefined, options.signal);
  }

  async #fresh({ id, auth }: Provider): Promise<Credential | undefined> {
    const renew = async (current: Credential | undefined) =>
      current?.type === "oauth" && current.expires < Date.now() + RENEW_BEFORE_MS
        ? // Not abortable: once the server has spent the refresh token, its successor must be saved.
          auth.oauth?.refresh(current, new AbortController().signal)
        : undefined;
    const stored = await this.#credentials.read(id);
    return stored?.type === "oauth" ? this.#credentials.modify(id, renew) : stored;
  }

  #named(id: string | undefined): Provider[] {
    return this.getProviders().filter((provider) => id === undefined || provider.id === id);
  }

  #require(id: string): Provider {
    const provider = this.#providers.get(id);
    if (!provider) throw new Error(`There is no provider "${id}". Add it with setProvider(createProvider(…)).`);
    return provider;
  }
}
