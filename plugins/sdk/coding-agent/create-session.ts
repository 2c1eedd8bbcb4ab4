import type { SessionLog } from "pi-lib/session";
import type { Model, ThinkingLevel } from "pi-microkernel/ai";
import { host } from "pi-microkernel/host";
import type { Hooks } from "pi-microkernel/plugin";
import { callingScope } from "pi-sdk/ai/scopes";
import type { ModelRuntime } from "pi-sdk/models/index";
import type { SessionRequest } from "../../core/sessions/types.ts";
import type { ToolDefinition } from "../../core/tools/types.ts";
import type { ScopedModel } from "../../models/model-choice/types.ts";
import { AgentSession } from "./agent-session.ts";
import { type ExtensionBindings, Link } from "./link.ts";
import { baseRequest, INLINE_RANK, inlineExtension, openers, placeOf } from "./opening.ts";
import { DefaultResourceLoader, type LoadExtensionsResult, type ResourceLoader } from "./resource-loader.ts";
import { SettingsManager } from "./settings-manager.ts";

export interface CreateAgentSessionOptions<Schemas extends object[] = object[]> {
  /** By default that of `sessionManager`, or the process's. */
  cwd?: string;
  agentDir?: string;
  /** By default that of the calling extension's session, or else the files in `agentDir`. */
  modelRuntime?: ModelRuntime;
  model?: Model;
  thinkingLevel?: ThinkingLevel;
  scopedModels?: ScopedModel[];
  /** The only tools to have, by name. */
  tools?: string[];
  excludeTools?: string[];
  noTools?: "all" | "builtin";
  customTools?: { [Index in keyof Schemas]: ToolDefinition<Schemas[Index]> };
  resourceLoader?: ResourceLoader;
  /** By default a new session in the user's store. */
  sessionManager?: SessionLog;
  settingsManager?: SettingsManager;
  sessionStartEvent?: Hooks["session_start"]["event"] & { type?: "session_start" };
  bindings?: ExtensionBindings;
}

export interface CreateAgentSessionResult {
  session: AgentSession;
  extensionsResult: LoadExtensionsResult;
  /** Set if the model that the session last used could not be used again. */
  modelFallbackMessage?: string;
}

/** Opens a session with the plugins that the binary runs. Rejects if an extension does not load: it may be a guard. */
export async function createAgentSession<const Schemas extends object[] = object[]>(
  options: CreateAgentSessionOptions<Schemas> = {},
): Promise<CreateAgentSessionResult> {
  const { resourceLoader, sessionManager, customTools, tools } = options;
  if (tools?.some((name) => typeof name !== "string"))
    throw new TypeError('"tools" takes names. Pass tool objects as "customTools".');
  const parent = callingScope();
  const place = placeOf({ ...options, cwd: options.cwd ?? sessionManager?.getCwd() });
  const isAtHome = !options.agentDir || place.agentDir === parent?.get("session")?.agentDir;
  const modelRuntime = options.modelRuntime ?? (isAtHome ? parent?.get("model-registry")?.().runtime : undefined);
  const loaderOptions = resourceLoader instanceof DefaultResourceLoader ? resourceLoader.options : {};
  const settingsManager =
    options.settingsManager ?? loaderOptions.settingsManager ?? SettingsManager.create(place.cwd, place.agentDir);
  const link = new Link({ settingsManager, modelRuntime, resourceLoader, customTools, parent });
  link.bind(options.bindings ?? {});

  const recorded = options.model ? undefined : sessionManager?.branchChoice().model;
  const base = baseRequest(place, settingsManager, parent);
  const loaded = resourceLoader ? requestFor(resourceLoader) : {};
  const open = (sessionManager && openers.get(sessionManager)) ?? (await host.scope.load("sessions")).open;
  const handle = await open({
    ...base,
    ...loaded,
    reason: options.sessionStartEvent?.reason ?? "startup",
    previousSessionFile: options.sessionStartEvent?.previousSessionFile,
    log: sessionManager,
    model: options.model,
    auth: modelRuntime?.auth,
    modelsPath: modelRuntime?.modelsPath,
    eventBus: loaderOptions.eventBus,
    plugins: [inlineExtension("<sdk>", link.factory, 100_000)],
    flags: {
      ...base.flags,
      ...loaded.flags,
      thinking: options.thinkingLevel,
      tools: tools?.join(","),
      "exclude-tools": options.excludeTools?.join(","),
      "no-tools": options.noTools === "all",
      "no-builtin-tools": options.noTools === "builtin",
    },
  });
  const session = new AgentSession(handle, link);
  if (options.scopedModels) session.setScopedModels(options.scopedModels);
  const extensionsResult = session.resourceLoader.getExtensions();
  for (const { error } of extensionsResult.errors) handle.scope.warn(error);
  const [wanted, chosen] = [
    `${recorded?.provider}/${recorded?.modelId}`,
    `${session.model?.provider}/${session.model?.id}`,
  ];
  const modelFallbackMessage =
    recorded && wanted !== chosen ? `The model ${wanted} cannot be used, so ${chosen} is.` : undefined;
  return { session, extensionsResult, modelFallbackMessage };
}

/** Makes a session take from a loader what it would find on disk. */
function requestFor(loader: ResourceLoader): Partial<SessionRequest> {
  const { extensions, runtime } = loader.getExtensions();
  const foreign = extensions.find(({ spec }) => !spec);
  if (foreign)
    throw new TypeError(
      `The extension ${foreign.path} did not come from a DefaultResourceLoader. Use its "extensionFactories".`,
    );
  return {
    flags: {
      ...Object.fromEntries(runtime?.flagValues ?? []),
      "no-skills": true,
      "no-prompt-templates": true,
      "no-context-files": true,
    },
    // Their handlers run in the loader's order.
    discover: (source) =>
      loader
        .getExtensions()
        .extensions.flatMap(({ spec }, index) =>
          spec.source === source ? { ...spec, rank: INLINE_RANK + index } : [],
        ),
    resources: { skills: () => loader.getSkills().skills, prompts: () => loader.getPrompts().prompts },
  };
}
