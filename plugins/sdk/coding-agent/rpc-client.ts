import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import type { SourceInfo } from "pi-lib/plugin-specs";
import { readLines } from "pi-lib/read-lines";
import type { SessionEntry, SessionTreeNode } from "pi-lib/session";
import type { CompactionResult } from "pi-lib/summary";
import type { Model } from "pi-microkernel/ai";
import { host } from "pi-microkernel/host";
import type { AgentMessage, ImageContent, QueueMode, ThinkingLevel } from "pi-microkernel/kernel";
import type { Outcome } from "../../contracts/session-control.ts";
import type { SessionStats } from "../../contracts/session-stats.ts";
import type { BashResult } from "../../contracts/user-bash.ts";
import type { Delivery, SessionEvent, Submission } from "../../core/conversation/types.ts";
import type { ScopedModel } from "../../models/model-choice/types.ts";

export interface RpcClientOptions {
  /** This package's binary by default. */
  cliPath?: string;
  cwd?: string;
  /** Added to this process's. */
  env?: Record<string, string>;
  provider?: string;
  model?: string;
  args?: string[];
}

type Disposition = Submission["disposition"];
type Waiting = { resolve(data: unknown): void; reject(error: Error): void };

const IDLE_LIMIT_MS = 60_000;
const STOP_GRACE_MS = 3000;

/** Runs `pi --mode rpc` as a child process. Each method is one command of docs/rpc.md, and rejects if that fails. */
export class RpcClient {
  readonly #listeners = new Set<(event: SessionEvent) => void>();
  /** By id. All are rejected when the process ends. */
  readonly #waiting = new Map<string, Waiting>();
  #child: ChildProcessWithoutNullStreams | undefined;
  #ended: Promise<void> | undefined;
  #stderr = "";
  #lastId = 0;

  constructor(readonly options: RpcClientOptions = {}) {}

  /** Resolves once the agent answers. */
  async start(): Promise<void> {
    if (this.#child) throw new Error("The client has already started.");
    const { cliPath = join(host.packageDir, "dist/pi.cjs"), cwd, env, provider, model, args = [] } = this.options;
    const flags = [...(provider ? ["--provider", provider] : []), ...(model ? ["--model", model] : []), ...args];
    const child = spawn(process.execPath, [cliPath, "--mode", "rpc", ...flags], { cwd, env: { ...host.env, ...env } });
    this.#child = child;
    child.stdin.on("error", () => {}); // its end is reported below
    child.stderr.setEncoding("utf8").on("data", (text) => {
      this.#stderr += text;
    });
    this.#ended = Promise.all([once(child, "close"), this.#read(child)]).then(
      ([[code, signal]]) => this.#fail(`it ended with ${signal ?? `the code ${code}`}`),
      (error) => this.#fail(error.message),
    );
    await this.getState();
  }

  async stop(): Promise<void> {
    const child = this.#child;
    child?.kill();
    const timer = setTimeout(() => child?.kill("SIGKILL"), STOP_GRACE_MS);
    await this.#ended;
    clearTimeout(timer);
  }

  onEvent(listener: (event: SessionEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  getStderr(): string {
    return this.#stderr;
  }

  /** Any command, such as one that a plugin adds. */
  async send<Data = void>(type: string, fields?: object): Promise<Data> {
    const id = String(++this.#lastId);
    const answer = this.#await<Data>(id);
    this.#child?.stdin.write(`${JSON.stringify({ ...fields, type, id })}\n`);
    return answer;
  }

  prompt = (message: string, images?: ImageContent[], streamingBehavior?: Delivery) =>
    this.#pick<Disposition>("prompt", "disposition", { message, images, streamingBehavior });
  steer = (message: string, images?: ImageContent[]) =>
    this.#pick<Disposition>("steer", "disposition", { message, images });
  followUp = (message: string, images?: ImageContent[]) =>
    this.#pick<Disposition>("follow_up", "disposition", { message, images });
  abort = () => this.send("abort");
  clearQueue = () => this.send<{ steering: string[]; followUp: string[] }>("clear_queue");
  getState = () =>
    this.send<{ model?: Model; sessionId: string; isStreaming: boolean; [field: string]: unknown }>("get_state");
  getMessages = () => this.#pick<AgentMessage[]>("get_messages", "messages");
  getLastAssistantText = () => this.#pick<string | null>("get_last_assistant_text", "text");
  getCommands = () =>
    this.#pick<{ name: string; description?: string; source: string; sourceInfo: SourceInfo }[]>(
      "get_commands",
      "commands",
    );
  setModel = (provider: string, modelId: string) => this.send<Model>("set_model", { provider, modelId });
  cycleModel = () => this.send<(ScopedModel & { isScoped: boolean }) | null>("cycle_model");
  getAvailableModels = () => this.#pick<Model[]>("get_available_models", "models");
  setThinkingLevel = (level: ThinkingLevel) => this.send("set_thinking_level", { level });
  cycleThinkingLevel = () => this.send<{ level: ThinkingLevel } | null>("cycle_thinking_level");
  getAvailableThinkingLevels = () => this.#pick<ThinkingLevel[]>("get_available_thinking_levels", "levels");
  setSteeringMode = (mode: QueueMode) => this.send("set_steering_mode", { mode });
  setFollowUpMode = (mode: QueueMode) => this.send("set_follow_up_mode", { mode });
  compact = (customInstructions?: string) => this.send<CompactionResult>("compact", { customInstructions });
  setAutoCompaction = (enabled: boolean) => this.send("set_auto_compaction", { enabled });
  setAutoRetry = (enabled: boolean) => this.send("set_auto_retry", { enabled });
  abortRetry = () => this.send("abort_retry");
  bash = (command: string) => this.send<BashResult>("bash", { command });
  abortBash = () => this.send("abort_bash");
  newSession = (parentSession?: string) => this.send<Outcome>("new_session", { parentSession });
  switchSession = (sessionPath: string) => this.send<Outcome>("switch_session", { sessionPath });
  fork = (entryId: string) => this.send<Outcome & { text: string }>("fork", { entryId });
  clone = () => this.send<Outcome>("clone");
  getForkMessages = () => this.#pick<{ entryId: string; text: string }[]>("get_fork_messages", "messages");
  getEntries = (since?: string) =>
    this.send<{ entries: SessionEntry[]; leafId: string | null }>("get_entries", { since });
  getTree = () => this.send<{ tree: SessionTreeNode[]; leafId: string | null }>("get_tree");
  getSessionStats = () => this.send<SessionStats>("get_session_stats");
  setSessionName = (name: string) => this.send("set_session_name", { name });
  exportHtml = (outputPath?: string) => this.send<{ path: string }>("export_html", { outputPath });

  /** Waits for the next `agent_settled`, unless the agent is idle. */
  async waitForIdle(timeoutMs?: number): Promise<void> {
    await this.#collect(timeoutMs, async () => (await this.getState()).isStreaming);
  }

  /** The events from now to the next `agent_settled`. */
  collectEvents(timeoutMs?: number): Promise<SessionEvent[]> {
    return this.#collect(timeoutMs, async () => true);
  }

  promptAndWait(message: string, images?: ImageContent[], timeoutMs?: number): Promise<SessionEvent[]> {
    return this.#collect(timeoutMs, async () => (await this.prompt(message, images)) !== "handled");
  }

  /** @param begin Says whether there is a run to wait for. */
  #collect(timeoutMs = IDLE_LIMIT_MS, begin: () => Promise<boolean>): Promise<SessionEvent[]> {
    const id = `events ${++this.#lastId}`;
    const events: SessionEvent[] = [];
    const collected = this.#await<SessionEvent[]>(id);
    const waiting = this.#waiting.get(id);
    const timer = setTimeout(
      () => waiting?.reject(new Error(`The agent did not settle in ${timeoutMs} ms.`)),
      timeoutMs,
    );
    const stopListening = this.onEvent(
      (event) => events.push(event) && event.type === "agent_settled" && waiting?.resolve(events),
    );
    begin().then(
      (isRunning) => isRunning || waiting?.resolve(events),
      (error) => waiting?.reject(error),
    );
    return collected.finally(() => [clearTimeout(timer), stopListening()]);
  }

  async #pick<Value>(type: string, field: string, fields?: object): Promise<Value> {
    return (await this.send<Record<string, Value>>(type, fields))[field] as Value; // the command's data has it
  }

  #await<Data>(id: string): Promise<Data> {
    if (!this.#child)
      return Promise.reject(new Error(`The agent is not running. Call start().\n${this.#stderr}`.trim()));
    return new Promise<Data>((resolve, reject) => this.#waiting.set(id, { resolve, reject })).finally(() =>
      this.#waiting.delete(id),
    );
  }

  async #read(child: ChildProcessWithoutNullStreams): Promise<void> {
    for await (const line of readLines(child.stdout, Infinity)) {
      const message = JSON.parse(line ?? "");
      if (message.type !== "response") for (const listener of this.#listeners) listener(message);
      else if (message.success) this.#waiting.get(message.id)?.resolve(message.data);
      else this.#waiting.get(message.id)?.reject(new Error(message.error));
    }
  }

  #fail(reason: string): void {
    this.#child?.kill();
    this.#child = undefined;
    for (const { reject } of this.#waiting.values())
      reject(new Error(`The agent stopped: ${reason}.\n${this.#stderr}`.trim()));
  }
}
