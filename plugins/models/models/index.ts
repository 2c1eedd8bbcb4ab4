import { join } from "node:path";
import { firstFew } from "pi-lib/shapes";
import { messageOf } from "pi-microkernel/kernel";
import { type Pi, type PluginSpec, Ranked, suggest } from "pi-microkernel/plugin";
import { cachePath, readCache, readCatalog, type ServerList } from "./catalog.ts";
import { createCredentials, SECRET_NAME } from "./credentials.ts";
import { type ModelsFile, missingParts, OVERRIDES, readModelsFile } from "./models-file.ts";
import { openPiStore } from "./pi-store.ts";
import { ComposedProvider, merge } from "./provider.ts";
import type { ProviderCode, ProviderConfig, ProviderData } from "./provider-types.ts";
import { createStream } from "./stream.ts";
import type { Model, Models, Router, WireApi } from "./types.ts";

/** Providers that Pi has renamed, by their old ids. */
const RENAMED = new Map([["azure-openai-responses", "azure"]]);

export default function models(pi: Pi): void {
  const scope = pi.use("scope");
  const auth = pi.use("auth");
  const values = pi.use("config-values");
  const { agentDir, modelsPath } = pi.use("session");
  const path = modelsPath ?? join(agentDir, "models.json");
  const readFile = (): ModelsFile => (modelsPath === null ? new Map() : readModelsFile(path));
  const changed = pi.hook("models_changed", "notify");
  const registrations = new Ranked<{ config: ProviderConfig; undo(): void }>();
  const routers = new Ranked<Router>();
  /** What servers listed during this session, whether or not it could be cached. */
  const lists = pi.keep("lists", () => new Map<string, ServerList>());
  let file = readFile();
  let table:
    | { version: number; plugins: Map<string, PluginSpec>; providers: Map<string, ComposedProvider> }
    | undefined;

  const codeOf = (id: string): Promise<ProviderCode> | undefined =>
    current().plugins.get(id)?.manifest.main ? scope.load(`provider:${id}`) : undefined;
  const credentials = createCredentials(pi, codeOf);

  function current(): NonNullable<typeof table> {
    if (table?.version === registrations.version) return table;
    const plugins = scope.family("provider");
    const dataOf = (id: string): ProviderData | undefined => plugins.get(id)?.manifest.data;
    const peers = [...plugins.keys()].flatMap((id) => dataOf(id) ?? []);
    const registered = registrations.winners();
    let apis: string[] | undefined;
    const knownApis = (): string[] => {
      apis ??= [...scope.family("api").keys(), ...registered.flatMap(({ value }) => streamedApi(value.config))];
      return apis;
    };
    const routed = routers.winners().map(({ value }) => value.model);
    const fromPi = openPiStore(agentDir);
    const compose = (id: string): ComposedProvider => {
      const spec = plugins.get(id);
      const written = file.get(id);
      const configs = registrations.claims(id).map(({ value }) => value.config);
      const overlay = configs.length > 0 ? configs.reduce(merge) : undefined;
      const problems = written && [
        ...written.problems,
        ...missingParts(merge(written.config, overlay), !!spec, knownApis),
      ];
      const own = routed.filter((model) => model.provider === id);
      return new ComposedProvider({
        id,
        data: spec && (dataOf(id) ?? {}),
        written: written?.config,
        registered: overlay,
        problem: problems?.length ? `${path}: correct the provider "${id}": ${problems.join("; ")}` : undefined,
        peers,
        catalog() {
          if (!spec) return [];
          const listed = readCatalog(spec.dir, service.catalogPath(id));
          const known = new Set([...(dataOf(id)?.models ?? []), ...listed].map((model) => model.id));
          return [...listed, ...fromPi(id).filter((model) => !known.has(model.id))];
        },
        discovered({ config }) {
          const list = lists.get(id) ?? readCache<ServerList>(cachePath(agentDir, id, "server"));
          return list?.baseUrl === config.baseUrl && Array.isArray(list?.models) ? list : undefined;
        },
        status:
          spec || written || overlay ? credentials.status : () => ({ isReady: true, source: "none", label: "router" }),
        adjust({ config: { oauth } }, listed) {
          const stored = oauth?.modifyModels && !auth.problemOf(id) ? auth.get(id) : undefined;
          const served = (stored?.type === "oauth" && oauth?.modifyModels?.(listed, stored)) || listed;
          return own.length > 0 ? [...served.filter((model) => !routerOf(id, model.id)), ...own] : served;
        },
      });
    };
    const added = [...registered.map(({ name }) => name), ...routed.map((model) => model.provider)];
    const ids = [...new Set([...plugins.keys(), ...file.keys(), ...added])];
    ids.sort((a, b) => (dataOf(b)?.preference ?? 0) - (dataOf(a)?.preference ?? 0));
    table = { version: registrations.version, plugins, providers: new Map(ids.map((id) => [id, compose(id)])) };
    return table;
  }

  function forget(): void {
    table = undefined;
    void changed({});
  }

  const providers = (): ComposedProvider[] => [...current().providers.values()];
  const provider = (id: string): ComposedProvider | undefined =>
    current().providers.get(id) ?? current().providers.get(RENAMED.get(id) ?? "");

  const access: Models["access"] = async (model, options = {}) => {
    const found = provider(model.provider);
    if (found) return credentials.access(found, model, options);
    // A program may bring a model of its own, with the key.
    if (options.apiKey) return { model, apiKey: options.apiKey, isOAuth: false, headers: {}, env: {} };
    throw new Error(`There is no provider "${model.provider}".${suggest(model.provider, current().providers.keys())}`);
  };

  /** A provider's own stream function, or the wire API's plugin, or else the function that brought the API's name. */
  async function wireOf({ provider: id, api }: Model): Promise<WireApi["stream"]> {
    const own = provider(id)?.config;
    const isOwn = (own?.stream ?? own?.streamSimple) && (own?.api ?? api) === api;
    const lent = (): ProviderConfig | undefined =>
      scope.get(`api:${api}`) || scope.family("api").has(api)
        ? undefined
        : providers().find(({ config }) => streamedApi(config).includes(api))?.config;
    const { stream, streamSimple } = (isOwn ? own : lent()) ?? {};
    if (stream) return stream;
    if (streamSimple) return (await import("./stream-simple.ts")).adaptStreamSimple(streamSimple);
    const wire = await scope.load(`api:${api}`);
    return (...args) => wire.stream(...args);
  }

  function secretVariables(): string[] {
    const storedIds = auth.list();
    return [
      ...new Set(
        providers().flatMap(({ id, data, config }) => {
          const stored = storedIds.includes(id) && !auth.problemOf(id) ? auth.get(id) : undefined;
          const overrides = OVERRIDES.flatMap((key) => Object.values(config[key] ?? {}));
          const headers = [config, ...(config.models ?? []), ...overrides]
            .flatMap((each) => Object.entries(each.headers ?? {}))
            .flatMap(([name, value]) => (SECRET_NAME.test(name) ? value : []));
          const written = [config.apiKey ?? "", (stored?.type === "api_key" && stored.key) || "", ...headers];
          return [...(data.keys ?? []), ...written.flatMap(values.variablesOf)];
        }),
      ),
    ];
  }

  const routerOf: Models["routerOf"] = (id, modelId) => routers.winner(`${id}/${modelId}`)?.value;
  const streamFromProvider = createStream(pi, access, wireOf);

  const service: Models = {
    providers,
    provider,
    all: () => providers().flatMap((each) => each.models()),
    available: () => providers().flatMap((each) => (each.status().isReady ? each.models() : [])),
    find: (id, modelId) =>
      provider(id)
        ?.models()
        .find((model) => model.id === modelId),
    access,
    stream: (model, ...rest) => (routerOf(model.provider, model.id)?.stream ?? streamFromProvider)(model, ...rest),
    routerOf,
    addRouter(owner, router) {
      const withdraw = routers.add(owner, `${router.model.provider}/${router.model.id}`, router);
      forget();
      return owner.defer(() => [withdraw(), forget()]);
    },
    secretVariables,
    catalogPath: (id) => cachePath(agentDir, id, "catalog"),
    async oauth(id) {
      const found = provider(id);
      return found && credentials.oauth(found);
    },
    async refresh({ providers: ids, signal } = {}) {
      const wanted = providers()
        .filter((each) => each.isDiscovered && (ids?.includes(each.id) ?? each.status().isReady))
        // Offline, a provider that ships with models makes do with those that it knows.
        .filter(({ data, config }) => !(pi.use("host").env.PI_OFFLINE && data.models?.length && !config.refreshModels));
      if (wanted.length === 0) return [];
      const { discover } = await import("./discovery.ts");
      const failures = await Promise.all(
        wanted.map(async (each) => {
          try {
            lists.set(each.id, await discover(pi, each, await codeOf(each.id), signal));
            return [];
          } catch (error) {
            return `Cannot list the models of "${each.id}": ${messageOf(error)}`;
          }
        }),
      );
      forget();
      return failures.flat();
    },
    reload() {
      file = readFile();
      forget();
    },
  };

  pi.on("plugins_changed", forget);
  pi.on("resources_changed", service.reload);
  pi.on("credentials_changed", forget);
  // The user's and the project's provider plugins are known by now.
  pi.on("setup_flags", () => {
    table = undefined;
  });
  pi.on("session_start", () => {
    const chosen = scope.get("model-choice")?.model?.provider;
    const warnings: string[] = [];
    for (const id of new Set([...file.keys(), ...auth.list()])) {
      // The chosen provider's problem is the error of the first prompt.
      const status = id === chosen ? undefined : provider(id)?.status();
      if (status?.isReady === false && status.isBroken) warnings.push(status.advice);
      const meant = id.toLowerCase();
      if (meant !== id && current().plugins.has(meant) && !provider(id)?.config.models) {
        warnings.push(
          `The entry "${id}" in ${file.has(id) ? path : auth.path} does not apply to "${meant}". Write it in lower case.`,
        );
      }
    }
    for (const warning of firstFew(warnings, path)) scope.warn(warning);
  });
  pi.provide("models", service, {
    verbs: {
      registerProvider: (caller) =>
        function register(id: string | object, added?: ProviderConfig): void {
          const natives = typeof id === "object" && id && scope.get("native-providers");
          if (natives) return void natives.register(id, register);
          if (typeof id !== "string" || !id || typeof added !== "object" || !added) {
            throw new TypeError("pi.registerProvider(id, config) needs the provider's id and its configuration.");
          }
          const earlier = registrations.claims(id).find(({ owner }) => owner === caller)?.value;
          const config = merge(earlier?.config ?? {}, added);
          const hasPlugin = scope.family("provider").has(id);
          const apis = (): string[] => [config.api ?? [], ...(config.models ?? []).map(({ api }) => api ?? [])].flat();
          const [problem] = missingParts(merge(file.get(id)?.config ?? {}, config), hasPlugin, apis);
          if (problem) throw new Error(`The provider "${id}" cannot be registered: ${problem}.`);
          earlier?.undo();
          const announceEnd = caller.defer(forget);
          const withdraw = registrations.add(caller, id, { config, undo: () => [withdraw(), announceEnd()] });
          forget();
        },
      unregisterProvider: () => (id) => {
        for (const { value } of registrations.claims(id)) value.undo();
      },
    },
  });
}

/** The name of the API that a registration brings its own stream function for, if it does. */
function streamedApi({ api, stream, streamSimple }: ProviderConfig): string[] {
  return api && (stream ?? streamSimple) ? [api] : [];
}
