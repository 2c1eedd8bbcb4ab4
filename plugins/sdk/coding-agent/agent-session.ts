import { textOf } from "pi-lib/messages";
import type { SessionLog } from "pi-lib/session";
import type { Model } from "pi-microkernel/ai";
import type { AgentMessage, Content, ImageContent, QueueMode, ThinkingLevel } from "pi-microkernel/kernel";
import type { Services, Settings } from "pi-microkernel/plugin";
import type { ModelRuntime } from "pi-sdk/models/index";
import type { NavigateOptions } from "../../contracts/session-navigation.ts";
import type { BashResult } from "../../contracts/user-bash.ts";
import type {
  Delivery,
  OutgoingMessage,
  SendOptions,
  SessionEvent,
  Submission,
  SubmitOptions,
} from "../../core/conversation/types.ts";
import type { Session } from "../../core/sessions/types.ts";
import type { ScopedModel } from "../../models/model-choice/types.ts";
import type { ExtensionBindings, Link } from "./link.ts";
import { type ResourceLoader, SessionResources } from "./resource-loader.ts";
import { createSessionAgent } from "./session-agent.ts";
import type { SettingsManager } from "./settings-manager.ts";

export interface PromptOptions extends Pick<SubmitOptions, "images" | "streamingBehavior" | "source"> {
  /** False sends a leading slash as plain text. */
  expandPromptTemplates?: boolean;
  /** Called once it is known what becomes of the prompt. */
  preflightResult?(disposition: Submission["disposition"]): void;
}

/** One conversation, with its tools, log and extensions. Each member is one call of a service. */
export class AgentSession {
  readonly agent: ReturnType<typeof createSessionAgent>;
  readonly #link: Link;
  /** Still readable after `dispose`. */
  #log: SessionLog;
  #ending: Promise<void> | undefined;

  /** Use `createAgentSession`. Every service of the session is at `handle.use(name)`. */
  constructor(
    readonly handle: Session,
    link: Link,
  ) {
    this.#link = link;
    this.#log = handle.use("session-log").current;
    this.agent = createSessionAgent(handle, link);
  }

  #use<Name extends keyof Services>(name: Name): Services[Name] {
    if (this.#ending && !this.handle.scope.get(name))
      throw new Error("This session has been disposed of. Create another.");
    return this.handle.use(name);
  }

  /** Returns the function that unsubscribes. */
  subscribe(listener: (event: SessionEvent) => unknown): () => void {
    this.#link.listeners.add(listener);
    return () => void this.#link.listeners.delete(listener);
  }

  /** Resolves when the run has settled. A failed request is a message, not a rejection. */
  async prompt(
    text: string,
    { expandPromptTemplates, preflightResult, ...options }: PromptOptions = {},
  ): Promise<void> {
    const { disposition, settled } = await this.#use("conversation").submit(text, {
      ...options,
      shouldExpand: expandPromptTemplates,
    });
    preflightResult?.(disposition);
    await settled;
  }

  steer(text: string, images?: ImageContent[]): Promise<Submission["disposition"]> {
    return this.#queue(text, images, "steer");
  }

  followUp(text: string, images?: ImageContent[]): Promise<Submission["disposition"]> {
    return this.#queue(text, images, "followUp");
  }

  async #queue(text: string, images: ImageContent[] | undefined, streamingBehavior: Delivery) {
    return (await this.#use("conversation").submit(text, { images, streamingBehavior, isQueueOnly: true })).disposition;
  }

  sendUserMessage = (
    content: string | Content[],
    options?: { deliverAs?: Delivery; expandPromptTemplates?: boolean },
  ) => this.createReplacedSessionContext().sendUserMessage(content, options);
  sendCustomMessage = (message: OutgoingMessage, options?: SendOptions) =>
    this.#use("conversation").send(message, options);
  abort = async (): Promise<void> => this.handle.scope.get("conversation")?.abort();
  waitForIdle = async (): Promise<void> => this.handle.scope.get("conversation")?.waitForIdle();
  clearQueue = () => this.#use("conversation").clearQueue();
  getSteeringMessages = () => this.#use("conversation").queued().steering;
  getFollowUpMessages = () => this.#use("conversation").queued().followUp;

  setModel = (model: Model, { persist = false } = {}) =>
    this.#use("model-choice").setModel(model, { isDefault: persist });
  cycleModel = (direction: "forward" | "backward" = "forward") =>
    this.#use("model-choice").cycleModel(direction === "forward" ? 1 : -1);
  setScopedModels = (models: readonly ScopedModel[]) => this.#use("model-choice").setScopedModels(models);
  getAvailableThinkingLevels = () => this.#use("model-choice").thinkingLevels();
  supportsThinking = () => this.model?.reasoning === true;
  setThinkingLevel = (level: ThinkingLevel, { persist = false } = {}) =>
    this.#use("model-choice").setThinkingLevel(level, { isDefault: persist });

  cycleThinkingLevel(): ThinkingLevel | undefined {
    void this.#use("model-choice").cycleThinkingLevel();
    return this.getAvailableThinkingLevels().length > 1 ? this.thinkingLevel : undefined;
  }

  getActiveToolNames = () => this.#use("tools").activeNames();
  getCallableToolNames = () =>
    this.#use("tools")
      .loadout()
      .callable.map(({ name }) => name);
  getAllTools = () => this.#link.pi.getAllTools();
  getToolDefinition = (name: string) => this.#use("tools").definition(name);
  setActiveToolsByName = (names: string[]) => this.#use("tools").setActive(names);

  setSteeringMode = (mode: QueueMode) => this.settingsManager.setSteeringMode(mode);
  setFollowUpMode = (mode: QueueMode) => this.settingsManager.setFollowUpMode(mode);
  setAutoCompactionEnabled = (isEnabled: boolean) => this.settingsManager.setCompactionEnabled(isEnabled);
  setCacheWarmingMode = (mode: Settings["cacheWarming"]) => this.settingsManager.setCacheWarmingMode(mode);
  setAutoRetryEnabled = (isEnabled: boolean) => this.settingsManager.setRetryEnabled(isEnabled);

  compact = (customInstructions?: string) => this.#use("compaction").compact(customInstructions);
  abortCompaction = () => this.#use("compaction").abort();
  abortBranchSummary = (): void => {
    if (this.#use("conversation").activity() === "navigation") void this.abort();
  };
  abortRetry = () => this.#use("retry").cancel();
  abortBash = () => this.#use("user-bash").abort();
  executeBash = (
    command: string,
    onChunk?: (text: string) => void,
    options?: { excludeFromContext?: boolean; operations?: never },
  ) => {
    if (options?.operations)
      throw new Error('executeBash takes no "operations". Return them from a user_bash handler.');
    return this.#use("user-bash").run(command, { ...options, onChunk });
  };

  /** Adds a command that the program ran itself to the conversation: now, or after the current turn. */
  recordBashResult = (command: string, result: BashResult, options?: { excludeFromContext?: boolean }) =>
    this.#use("conversation").record({ ...result, ...options, role: "bashExecution", command, timestamp: Date.now() });

  setSessionName = (name: string) => this.#use("session-log").setName(name);
  navigateTree = (targetId: string, options?: NavigateOptions) =>
    this.#use("session-navigation").navigate(targetId, options);
  getUserMessagesForForking = () => this.#use("session-control").forkMessages();
  createReplacedSessionContext = () => this.#use("session-control").replacedContext();
  getSessionStats = () => this.#use("session-stats")();
  getContextUsage = () => this.#use("context-usage")();
  /** The context always follows the log, so there is nothing to do. */
  refreshContext = (): void => {};

  exportToHtml = (path?: string) => this.#export(path, "html");
  exportToJsonl = (path?: string) => this.#export(path, "jsonl");

  async #export(path: string | undefined, format: "html" | "jsonl"): Promise<string> {
    return (await this.handle.scope.load("export-files")).write(this.sessionManager, {
      cwd: this.handle.request.cwd,
      path,
      format,
    });
  }

  getLastAssistantText(): string | undefined {
    return textOf(this.messages.findLast((message) => message.role === "assistant")?.content ?? "").trim() || undefined;
  }

  hasExtensionHandlers(hook: string): boolean {
    const outside = this.handle.scope
      .list()
      .flatMap(({ spec }) =>
        spec.source === "builtin" || spec.factory === this.#link.factory ? [] : spec.manifest.name,
      );
    return this.handle.scope.hooks().taps.some((tap) => tap.hook === hook && outside.includes(tap.plugin));
  }

  /** The extensions have started by now. Pass `bindings` to `createAgentSession` for them to hold from the start. */
  async bindExtensions(bindings: ExtensionBindings): Promise<void> {
    this.#link.bind(bindings);
  }

  /** Reads the settings and the resources again, and restarts the extensions. */
  async reload(): Promise<void> {
    await this.settingsManager.reload();
    await this.#link.parts.resourceLoader?.reload();
    await this.createReplacedSessionContext().reload();
  }

  /** Stops any run, sends `session_shutdown`, and unloads the session's plugins. */
  dispose(event?: Parameters<Session["scope"]["close"]>[0]): Promise<void> {
    this.#log = this.sessionManager;
    this.#link.listeners.clear();
    this.#ending ??= this.abort().then(() => this.handle.scope.close(event));
    return this.#ending;
  }

  /** The little of Pi's runner that programs use, to end a session in order. */
  readonly extensionRunner = {
    hasHandlers: (hook: string) => this.hasExtensionHandlers(hook),
    emit: async ({ type }: { type: string }): Promise<void> => {
      if (type !== "session_shutdown")
        throw new Error(`extensionRunner.emit cannot send "${type}". Use session.handle.scope.hook.`);
      await this.dispose();
    },
  };

  get sessionManager(): SessionLog {
    return this.handle.scope.get("session-log")?.current ?? this.#log;
  }
  get settingsManager(): SettingsManager {
    return this.#link.parts.settingsManager;
  }
  get modelRuntime(): ModelRuntime {
    return this.#use("model-registry")().runtime;
  }
  get resourceLoader(): ResourceLoader {
    return this.#link.parts.resourceLoader ?? new SessionResources(this.handle.scope);
  }
  get state() {
    return this.agent.state;
  }
  get messages(): AgentMessage[] {
    return [...this.sessionManager.contextMessages()];
  }
  get systemPrompt(): string {
    return this.state.systemPrompt;
  }
  get model(): Model | undefined {
    return this.handle.scope.get("model-choice")?.model;
  }
  get routedModel(): ScopedModel | undefined {
    return this.handle.scope.get("model-choice")?.routed;
  }
  get cacheWarmingStatus() {
    return this.handle.scope.get("cache-warming")?.();
  }
  get thinkingLevel(): ThinkingLevel {
    return this.#use("model-choice").thinkingLevel;
  }
  get scopedModels(): readonly ScopedModel[] {
    return this.#use("model-choice").scopedModels;
  }
  get promptTemplates() {
    return this.#use("prompt-templates").list();
  }
  get sessionFile(): string | undefined {
    return this.sessionManager.getSessionFile();
  }
  get sessionId(): string {
    return this.sessionManager.getSessionId();
  }
  get sessionName(): string | undefined {
    return this.sessionManager.getSessionName();
  }
  get isStreaming(): boolean {
    return this.handle.scope.get("conversation")?.activity() === "run";
  }
  get isIdle(): boolean {
    return this.handle.scope.get("conversation")?.activity() === undefined;
  }
  get isCompacting(): boolean {
    return this.handle.scope.get("compaction")?.isCompacting() ?? false;
  }
  get isBashRunning(): boolean {
    return this.handle.scope.get("user-bash")?.isRunning() ?? false;
  }
  get isRetrying(): boolean {
    return this.retryAttempt > 0;
  }
  get retryAttempt(): number {
    return this.#link.retryAttempt;
  }
  get pendingMessageCount(): number {
    return this.getSteeringMessages().length + this.getFollowUpMessages().length;
  }
  get steeringMode(): QueueMode {
    return this.#use("settings").get("steeringMode");
  }
  get followUpMode(): QueueMode {
    return this.#use("settings").get("followUpMode");
  }
  get autoCompactionEnabled(): boolean {
    return this.#use("settings").get("compaction.enabled");
  }
  get autoRetryEnabled(): boolean {
    return this.#use("settings").get("retry.enabled");
  }
}
