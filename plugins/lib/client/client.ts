import { setTimeout as sleep } from "node:timers/promises";
import type { Command, Result, ServerEvent, ServerSnapshot, SessionMetadata } from "pi-lib/protocol";
import type { Connector } from "./connectors.ts";
import { Attachment, type Lease, type LeaseMode } from "./lease.ts";
import { DisconnectedError, Link } from "./link.ts";
import { Listeners } from "./listeners.ts";

export type ConnectionState = "connected" | "reconnecting" | "closed";
export type CreateOptions = Omit<Extract<Command, { command: "create" }>, "command">;

export interface ClientOptions {
  /** How long to keep trying after the connection is lost: a minute by default. 0 closes the client at once. */
  reconnectForMs?: number;
  /** Gets what a listener throws. By default that becomes a process warning. */
  onListenerError?(error: unknown): void;
}

const FIRST_DELAY_MS = 50;
const LONGEST_DELAY_MS = 2000;

/** A connection to a session server that comes back by itself, with its leases. */
export class SessionClient {
  readonly #attachments = new Map<string, Attachment>();
  readonly #closed = new AbortController();
  readonly #connector: Connector;
  readonly #reconnectForMs: number;
  readonly #states: Listeners<[ConnectionState, Error | undefined]>;
  readonly #snapshots: Listeners<[ServerSnapshot]>;
  #state: ConnectionState = "reconnecting";
  #link: Link | undefined;
  /** Set by the hello, before `connect` hands the client out. */
  #snapshot!: ServerSnapshot;

  private constructor(connector: Connector, options: ClientOptions) {
    const { reconnectForMs = 60_000, onListenerError = (error) => process.emitWarning(String(error)) } = options;
    this.#connector = connector;
    this.#reconnectForMs = reconnectForMs;
    this.#states = new Listeners(onListenerError);
    this.#snapshots = new Listeners(onListenerError);
  }

  /** Rejects if this first attempt fails. */
  static async connect(connector: Connector, options: ClientOptions = {}): Promise<SessionClient> {
    const client = new SessionClient(connector, options);
    await client.#connect();
    return client;
  }

  get state(): ConnectionState {
    return this.#state;
  }

  /** The server's sessions and models, as last heard. */
  get snapshot(): ServerSnapshot {
    return this.#snapshot;
  }

  onSnapshot(listener: (snapshot: ServerSnapshot) => void): () => void {
    return this.#snapshots.add(listener);
  }

  /** "connected" comes once every lease is attached again, or lost. */
  onState(listener: (state: ConnectionState, error: Error | undefined) => void): () => void {
    return this.#states.add(listener);
  }

  async list(): Promise<SessionMetadata[]> {
    const result = await this.#request({ command: "list" });
    return "sessions" in result ? result.sessions : [];
  }

  /** A new session, with an exclusive lease. Other clients can only watch it until the lease ends. */
  async create(options: CreateOptions = {}): Promise<Lease> {
    const creator = this.#link?.id;
    const result = await this.#request({ command: "create", ...options });
    return this.#attachmentOf("session" in result ? result.session.id : "").add("exclusive", creator);
  }

  /** An exclusive lease excludes every other lease of this client on the session. */
  async acquire(sessionId: string, mode: LeaseMode = "shared"): Promise<Lease> {
    const attachment = this.#attachmentOf(sessionId);
    const lease = attachment.add(mode);
    await attachment.settle().catch((error) => {
      attachment.leases.delete(lease);
      throw error;
    });
    return lease;
  }

  /** Ends the connection and every lease. Runs go on. */
  close(): void {
    for (const { leases } of this.#attachments.values()) leases.clear();
    this.#end(undefined);
  }

  #end(error: Error | undefined): void {
    if (this.#state === "closed") return;
    this.#setState("closed", error);
    this.#closed.abort();
    this.#link?.close(new Error("The client was closed."));
    if (error) for (const attachment of this.#attachments.values()) attachment.lose(error);
  }

  #setState(state: ConnectionState, error?: Error): void {
    this.#state = state;
    this.#states.emit(state, error);
  }

  #attachmentOf(id: string): Attachment {
    const attachment = this.#attachments.get(id) ?? new Attachment(id, this.#request, this.#states.onError);
    this.#attachments.set(id, attachment);
    return attachment;
  }

  #request = (command: Command): Promise<Result> =>
    this.#link?.request(command) ?? Promise.reject(new DisconnectedError(`The client is ${this.#state}.`));

  async #connect(): Promise<void> {
    let hasSnapshot = false;
    const link = new Link(await this.#connector(), {
      onEvent: (event) => {
        if (event.type !== "server_snapshot") return this.#takeSessionEvent(event);
        if (hasSnapshot && event.snapshot.revision < this.#snapshot.revision) return;
        hasSnapshot = true;
        this.#snapshot = event.snapshot;
        this.#snapshots.emit(event.snapshot);
      },
      onResult: (result) => {
        if (!("session" in result)) return;
        const isAttaching = result.command === "create" || result.command === "attach";
        this.#attachmentOf(result.session.id).take(result.session, isAttaching);
      },
      onClose: (error) => {
        this.#link = undefined;
        for (const attachment of this.#attachments.values()) attachment.disconnect();
        if (this.#state === "connected") void this.#reconnect(error);
      },
    });
    await link.greeted;
    if (this.#state === "closed") return link.close(new Error("The client was closed."));
    if (!link.stream.destroyed) this.#link = link;
    const attachAgain = (attachment: Attachment): Promise<void> =>
      attachment.settle().catch((error) => (error instanceof DisconnectedError ? undefined : attachment.lose(error)));
    await Promise.all([...this.#attachments.values()].map(attachAgain));
    if (this.#link !== link) throw new DisconnectedError("The connection ended as it was being made.");
    this.#setState("connected");
  }

  async #reconnect(cause: Error): Promise<void> {
    const deadline = Date.now() + this.#reconnectForMs;
    const { signal } = this.#closed;
    if (this.#reconnectForMs > 0) this.#setState("reconnecting", cause);
    for (let delayMs = FIRST_DELAY_MS; Date.now() < deadline && !signal.aborted; delayMs *= 2) {
      try {
        // Spread out, so that the clients of a restarted server do not all come at once.
        await sleep(Math.min(delayMs, LONGEST_DELAY_MS) * (0.5 + Math.random() / 2), undefined, { signal });
        return await this.#connect();
      } catch {
        // The server is not back yet, or the client was closed.
      }
    }
    this.#end(cause);
  }

  #takeSessionEvent(event: Exclude<ServerEvent, { type: "server_snapshot" }>): void {
    const attachment = this.#attachments.get(event.type === "session_snapshot" ? event.snapshot.id : event.sessionId);
    if (event.type === "session_snapshot") attachment?.take(event.snapshot, false);
    else if (event.type === "session_removed") attachment?.lose(new Error("The server has removed the session."));
    else {
      for (const lease of attachment?.leases ?? []) {
        if (event.type === "session_progress") lease.progress.emit(event.progress);
        else if (event.type === "session_ui") lease.uiRequests.emit(event.request);
        else lease.bashOutput.emit(event.delta);
      }
    }
  }
}
