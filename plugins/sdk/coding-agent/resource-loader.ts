import { resolveUserPath } from "pi-lib/paths";
import { type SourceInfo, sourceInfoOf } from "pi-lib/plugin-specs";
import type { Theme } from "pi-lib/theme";
import { host } from "pi-microkernel/host";
import { messageOf } from "pi-microkernel/kernel";
import type { Pi, PluginSpec, Scope } from "pi-microkernel/plugin";
import { callingScope } from "pi-sdk/ai/scopes";
import type { PromptTemplate } from "../../contracts/prompt-templates.ts";
import type { Skill } from "../../contracts/skills.ts";
import { baseRequest, type InlineExtension, inlineExtension, inlineExtensions, placeOf } from "./opening.ts";
import { SettingsManager } from "./settings-manager.ts";

export interface ResourceDiagnostic {
  type: "warning" | "error";
  message: string;
  path?: string;
}

/** An extension that was found. It runs in each session that is given its loader. */
export interface Extension {
  path: string;
  resolvedPath: string;
  sourceInfo: SourceInfo;
  spec: PluginSpec;
}

export interface LoadExtensionsResult {
  extensions: Extension[];
  errors: { path: string; error: string }[];
  runtime: ReturnType<typeof createExtensionRuntime>;
}

interface Resources {
  extensions: LoadExtensionsResult;
  skills: { skills: Skill[]; diagnostics: ResourceDiagnostic[] };
  prompts: { prompts: PromptTemplate[]; diagnostics: ResourceDiagnostic[] };
  themes: { themes: Theme[]; diagnostics: ResourceDiagnostic[] };
  agentsFiles: { agentsFiles: { path: string; content: string }[] };
  systemPrompt: string | undefined;
  appendSystemPrompt: string[];
}

/** All that a session would otherwise find on disk. */
export type ResourceLoader = { [Kind in keyof Resources as `get${Capitalize<Kind>}`]: () => Resources[Kind] } & {
  reload(): Promise<void>;
  getSystemPromptSource?(): { path: string } | undefined;
  getAppendSystemPromptSources?(): { path: string }[];
  extendResources?(paths: object): void;
};

export type DefaultResourceLoaderOptions = {
  [Kind in keyof Resources as `${Kind}Override`]?: (found: Resources[Kind]) => Resources[Kind];
} & {
  cwd?: string;
  agentDir?: string;
  settingsManager?: SettingsManager;
  additionalExtensionPaths?: string[];
  additionalSkillPaths?: string[];
  additionalPromptTemplatePaths?: string[];
  additionalThemePaths?: string[];
  extensionFactories?: InlineExtension[];
  /** Carries `pi.events`, so that the program can listen and send. */
  eventBus?: object;
  noExtensions?: boolean;
  noSkills?: boolean;
  noPromptTemplates?: boolean;
  noThemes?: boolean;
  noContextFiles?: boolean;
  /** Each is a text, or the path of one. */
  systemPrompt?: string;
  appendSystemPrompt?: string[];
};

/** `flagValues` sets the extensions' flags. The lists stay empty: a provider is registered as its extension starts. */
export function createExtensionRuntime() {
  return {
    flagValues: new Map<string, boolean | string>(),
    pendingProviderRegistrations: [] as never[],
    pendingNativeProviderRegistrations: [] as never[],
  };
}

function describeExtension(spec: PluginSpec): Extension {
  return { path: spec.path, resolvedPath: spec.path, sourceInfo: sourceInfoOf(spec), spec };
}

/** What a scope's plugins have found. */
function resourcesOf(scope: Scope | undefined, specs: PluginSpec[], warnings: string[] = []): Resources {
  const diagnosed = <T extends object>(find: () => T) => ({
    ...find(),
    diagnostics: warnings.splice(0).map((message) => ({ type: "warning" as const, message })),
  });
  const prompt = scope?.get("system-prompt")?.options();
  const themes = scope?.get("themes");
  let loaded: Theme[] | undefined;
  return {
    extensions: { extensions: specs.map(describeExtension), errors: [], runtime: createExtensionRuntime() },
    skills: diagnosed(() => ({ skills: scope?.get("skills")?.list() ?? [] })),
    prompts: diagnosed(() => ({ prompts: scope?.get("prompt-templates")?.list() ?? [] })),
    themes: {
      get themes() {
        loaded ??= themes?.list().flatMap(({ name, path }) => (path && themes.load(name)) || []) ?? [];
        return loaded;
      },
      diagnostics: [],
    },
    agentsFiles: { agentsFiles: prompt?.contextFiles ?? [] },
    systemPrompt: prompt?.customPrompt,
    appendSystemPrompt: prompt?.appendSystemPrompt ? [prompt.appendSystemPrompt] : [],
  };
}

/** Finds what the binary would, and lets a program add to it or filter it. It holds nothing until `reload`. */
export class DefaultResourceLoader implements ResourceLoader {
  /** Whether `reload` has run. Extensions look for it, to know that each session gets its own copy of a module. */
  loaded = false;
  protected found = resourcesOf(undefined, []);

  constructor(readonly options: DefaultResourceLoaderOptions = {}) {}

  async reload(): Promise<void> {
    const { options } = this;
    const place = placeOf(options);
    const paths = (given: string[] = []): string[] =>
      given.map((path) => (/^(npm|git|https?|builtin):/.test(path) ? path : resolveUserPath(place.cwd, path)));
    const request = baseRequest(
      place,
      options.settingsManager ?? SettingsManager.create(place.cwd, place.agentDir),
      callingScope(),
    );
    // Extensions are only listed here, so their flags are off until the steps that would run them are over.
    const flags = Object.assign(request.flags, {
      "no-extensions": true,
      "no-skills": options.noSkills,
      "no-prompt-templates": options.noPromptTemplates,
      "no-themes": options.noThemes,
      "no-context-files": options.noContextFiles,
      skill: paths(options.additionalSkillPaths),
      "prompt-template": paths(options.additionalPromptTemplatePaths),
      theme: paths(options.additionalThemePaths),
      "system-prompt": options.systemPrompt,
      "append-system-prompt": options.appendSystemPrompt,
    });
    const warnings: string[] = [];
    const listen = (pi: Pi): unknown => pi.on("notice", ({ text }) => warnings.push(text) > 0 || undefined);
    const sessions = await host.scope.load("sessions");
    const session = await sessions.open({
      ...request,
      isInspection: true,
      plugins: [inlineExtension("<loader>", listen, 0)],
    });
    try {
      const extension = paths(options.additionalExtensionPaths);
      Object.assign(flags, { "no-extensions": options.noExtensions, extension });
      const discoveries = [];
      for (const source of ["user", "project", "cli"] as const)
        discoveries.push(await session.use("extensions").discover(source));
      const inline = inlineExtensions(options.extensionFactories);
      const found = resourcesOf(session.scope, [...discoveries.flatMap(({ specs }) => specs), ...inline], warnings);
      for (const error of discoveries.flatMap(({ failures }) => failures.map(messageOf))) {
        found.extensions.errors.push({ path: extension.find((path) => error.includes(path)) ?? "", error });
      }
      const override = <Kind extends keyof Resources>(kind: Kind): void => {
        const change = options[`${kind}Override`] as ((base: Resources[Kind]) => Resources[Kind]) | undefined; // by the type of the options
        if (change) found[kind] = change(found[kind]);
      };
      for (const kind of Object.keys(found)) override(kind as keyof Resources);
      this.found = found;
      this.loaded = true;
    } finally {
      await session.close();
    }
  }

  getExtensions(): Resources["extensions"] {
    return this.found.extensions;
  }

  getSkills(): Resources["skills"] {
    return this.found.skills;
  }

  getPrompts(): Resources["prompts"] {
    return this.found.prompts;
  }

  getThemes(): Resources["themes"] {
    return this.found.themes;
  }

  getAgentsFiles(): Resources["agentsFiles"] {
    return this.found.agentsFiles;
  }

  getSystemPrompt(): string | undefined {
    return this.found.systemPrompt;
  }

  getAppendSystemPrompt(): string[] {
    return this.found.appendSystemPrompt;
  }
}

/** The loader of a session that was given none: what that session has found. */
export class SessionResources extends DefaultResourceLoader {
  constructor(scope: Scope) {
    super();
    const specs = scope.list().flatMap(({ spec }) => (spec.source === "builtin" || spec.factory ? [] : spec));
    this.found = resourcesOf(scope, specs);
  }
}
