/** A place for sessions that replace each other, each made by the program's own function. */
import { join } from "node:path";
import type { SessionLog } from "pi-lib/session";
import { ModelRuntime } from "pi-sdk/models/index";
import type { SessionControl } from "../../contracts/session-control.ts";
import type { Session, SessionRequest, Sessions } from "../../core/sessions/types.ts";
import type { AgentSession } from "./agent-session.ts";
import { type CreateAgentSessionOptions, type CreateAgentSessionResult, createAgentSession } from "./create-session.ts";
import { openers, placeOf } from "./opening.ts";
import {
  DefaultResourceLoader,
  type DefaultResourceLoaderOptions,
  type ResourceDiagnostic,
  type ResourceLoader,
} from "./resource-loader.ts";
import { SessionManager } from "./session-manager.ts";
import { SettingsManager } from "./settings-manager.ts";

/** The parts of a session that depend on its folder. */
export interface AgentSessionServices {
  cwd: string;
  agentDir: string;
  modelRuntime: ModelRuntime;
  settingsManager: SettingsManager;
  resourceLoader: ResourceLoader;
  diagnostics: ResourceDiagnostic[];
}

export interface CreateAgentSessionServicesOptions
  extends Partial<Pick<AgentSessionServices, "cwd" | "agentDir" | "modelRuntime" | "settingsManager">> {
  extensionFlagValues?: Map<string, boolean | string>;
  resourceLoaderOptions?: DefaultResourceLoaderOptions;
}

export async function createAgentSessionServices(
  options: CreateAgentSessionServicesOptions,
): Promise<AgentSessionServices> {
  const place = placeOf(options);
  const settingsManager = options.settingsManager ?? SettingsManager.create(place.cwd, place.agentDir);
  const modelRuntime =
    options.modelRuntime ??
    (await ModelRuntime.create({
      authPath: join(place.agentDir, "auth.json"),
      modelsPath: join(place.agentDir, "models.json"),
    }));
  const resourceLoader = new DefaultResourceLoader({ ...options.resourceLoaderOptions, ...place, settingsManager });
  await resourceLoader.reload();
  const { runtime, errors } = resourceLoader.getExtensions();
  for (const [name, value] of options.extensionFlagValues ?? []) runtime.flagValues.set(name, value);
  return {
    ...place,
    modelRuntime,
    settingsManager,
    resourceLoader,
    diagnostics: errors.map(({ error }) => ({ type: "error", message: error })),
  };
}

export function createAgentSessionFromServices({
  services,
  ...options
}: CreateAgentSessionOptions & { services: AgentSessionServices }): Promise<CreateAgentSessionResult> {
  return createAgentSession({ ...services, ...options });
}

type Opened = CreateAgentSessionResult & Pick<AgentSessionServices, "diagnostics"> & { services: AgentSessionServices };
type Target = { cwd: string; agentDir: string; sessionManager: SessionLog } & Pick<
  CreateAgentSessionOptions,
  "sessionStartEvent"
>;

export type CreateAgentSessionRuntimeFactory = (target: Target) => Promise<Opened>;

export async function createAgentSessionRuntime(
  create: CreateAgentSessionRuntimeFactory,
  target: Target,
): Promise<AgentSessionRuntime> {
  return new AgentSessionRuntime(await create(target), create);
}

export class AgentSessionRuntime {
  #opened!: Opened;
  #rebind: ((session: AgentSession) => unknown) | undefined;
  #beforeInvalidate: (() => void) | undefined;
  /** Sessions that were left before their first message, and so have a path but no file. */
  readonly #unsaved = new Map<string, SessionLog>();
  readonly #create: CreateAgentSessionRuntimeFactory;
  #isReplacing = false;
  /** Set once a mode has the sessions. */
  #opener: Sessions["open"] | undefined;

  /** Use `createAgentSessionRuntime`. */
  constructor(opened: Opened, create: CreateAgentSessionRuntimeFactory) {
    this.#create = create;
    this.#adopt(opened);
  }

  /** Another object after each replacement, so subscribe again. */
  get session(): AgentSession {
    return this.#opened.session;
  }
  get services(): AgentSessionServices {
    return this.#opened.services;
  }
  get cwd(): string {
    return this.services.cwd;
  }
  get diagnostics(): readonly ResourceDiagnostic[] {
    return this.#opened.diagnostics;
  }

  /** Called with each session that takes another's place. */
  setRebindSession(rebind?: (session: AgentSession) => unknown): void {
    this.#rebind = rebind;
  }

  setBeforeSessionInvalidate(callback?: () => void): void {
    this.#beforeInvalidate = callback;
  }

  newSession: SessionControl["newSession"] = (...args) => this.#control().newSession(...args);
  switchSession: SessionControl["switchSession"] = async (path, options) => {
    const log = this.#unsaved.get(path);
    if (!log || log.stored) return this.#control().switchSession(path, options);
    return this.#control().resume(log, options);
  };
  fork: SessionControl["fork"] = (...args) => this.#control().fork(...args);
  importFromJsonl: SessionControl["importSession"] = (path) => this.#control().importSession(path);

  dispose(): Promise<void> {
    return this.session.dispose();
  }

  /**
   * For a mode, whose plugins start only with a session: opens this session again with the mode's request, and all that
   * replace it on the one handle that the mode holds.
   */
  async reopenIn(sessions: Sessions, { plugins = [], ...changes }: Partial<SessionRequest>): Promise<Session> {
    let place: Pick<Session, "replace"> & { handle: Session };
    this.#opener = async (given) => {
      const request = { ...given, ...changes, plugins: [...(given.plugins ?? []), ...plugins] };
      if (place) await place.replace(request);
      else {
        const handle = await sessions.open(request);
        place = { handle, replace: handle.replace };
        handle.replace = this.#replace;
      }
      return place.handle;
    };
    const log = this.session.sessionManager;
    await this.session.dispose({ reason: "resume" });
    await this.#open({ log, reason: "startup" });
    return this.session.handle;
  }

  #control(): SessionControl {
    return this.session.handle.use("session-control");
  }

  /** Whoever replaces the session, the program or an extension, does so through its handle. */
  #adopt(opened: Opened): void {
    this.#opened = opened;
    if (this.#opener) return;
    const { handle } = opened.session;
    const use = handle.use.bind(handle);
    handle.replace = this.#replace;
    // The plugin that began a replacement then asks the old handle for the new session's context.
    handle.use = ((name) =>
      name === "session-control" && this.#opened !== opened
        ? this.session.handle.use(name)
        : use(name)) satisfies Session["use"];
  }

  readonly #replace: Session["replace"] = async (...request) => {
    if (this.#isReplacing) throw new Error("Another session is being opened. Try again when it has started.");
    this.#isReplacing = true;
    await this.#exchange(...request).finally(() => {
      this.#isReplacing = false;
    });
  };

  readonly #exchange: Session["replace"] = async (changes, { targetSessionFile, fallback } = {}) => {
    const reason = !changes.reason || changes.reason === "startup" ? "new" : changes.reason;
    const left = this.session.sessionManager;
    if (left.path && !left.stored) this.#unsaved.set(left.path, left);
    await this.session.dispose({ reason, targetSessionFile });
    this.#beforeInvalidate?.();
    await this.#open({ ...changes, reason }).catch(async (error) => {
      await this.#open({ ...fallback, reason: "resume" });
      throw error;
    });
  };

  async #open({ log, cwd = this.cwd, reason = "new", previousSessionFile }: Partial<SessionRequest>): Promise<void> {
    const sessionManager =
      typeof log === "string" ? SessionManager.open(log, undefined, cwd) : (log ?? SessionManager.create(cwd));
    const sessionStartEvent = { type: "session_start", reason, previousSessionFile } as const;
    if (this.#opener) openers.set(sessionManager, this.#opener);
    const opened = await this.#create({ cwd, agentDir: this.services.agentDir, sessionManager, sessionStartEvent });
    if (openers.delete(sessionManager) && opened.session.sessionManager !== sessionManager)
      throw new Error("The runtime's function must open its session with the sessionManager that it is given.");
    this.#adopt(opened);
    await this.#rebind?.(this.session);
  }
}
