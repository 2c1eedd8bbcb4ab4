import {
  encodeFrame,
  encodeFrameWithTail,
  type Progress,
  ProtocolError,
  type SessionMetadata,
  type SessionSnapshot,
  toWire,
} from "pi-lib/protocol";
import type { SessionLog } from "pi-lib/session";
import type { Services } from "pi-microkernel/plugin";
import type { SessionEvent } from "../../core/conversation/types.ts";
import type { Session } from "../../core/sessions/types.ts";
import { Audience } from "./audience.ts";
import type { Connection } from "./connection.ts";
import { clip, UNKNOWN, userItem } from "./items.ts";
import { countOf, nameOf } from "./metadata.ts";
import type { Server } from "./server.ts";
import { Transcript } from "./transcript.ts";

declare module "../../core/sessions/types.ts" {
  interface SessionRequest {
    served?: ServedSession;
  }
}

/** Time for a client to let go of an exclusive lease and take a shared one, without the session closing in between. */
const LINGER_MS = 100;
const QUEUE_CHARS = 128 * 1024;
const MAX_QUEUED_ITEMS = 1000;
/** Their progress says all that they change, so they cost no snapshot. */
const STREAMED = /^(message_(start|update)|tool_execution_|turn_)/;

/** An open session and the clients that are attached to it. It outlives the reloads of its plugins. */
export class ServedSession {
  readonly id: string;
  readonly clients = new Set<Connection>();
  readonly audience: Audience;
  readonly transcript = new Transcript((progress) => this.#sendProgress(progress));
  /** Set by the first session to start with this one in its request. */
  session!: Session;
  /** The creator, until it detaches, with the id of its first connection. No other client may drive meanwhile. */
  owner: { client: Connection; creator: string } | undefined;
  /** Resolves when the prompt that was accepted has started its run, or turned out to need none. */
  submitting: Promise<unknown> | undefined;
  #detour: "retry" | "compaction" | undefined;
  readonly #clientsWithUI = new Set<Connection>();
  #holds = 0;
  #revision = 0;
  #isUnsent = false;
  #announcedName: string | undefined;
  readonly #services: Partial<Pick<Services, "conversation" | "model-choice">> = {};
  #linger: NodeJS.Timeout | undefined;

  constructor(
    readonly server: Server,
    readonly log: SessionLog,
  ) {
    this.id = log.getSessionId();
    this.audience = new Audience(this.id);
  }

  phase(): SessionSnapshot["phase"] {
    const activity = this.#service("conversation")?.activity();
    if (!activity) return this.submitting ? "turn" : "idle";
    if (activity === "run") return this.#detour ?? "turn";
    return activity === "compaction" ? activity : activity === "navigation" ? "branch_summary" : "turn";
  }

  metadata(): SessionMetadata & { updatedAt: number; cwd: string } {
    const createdAt = countOf(Date.parse(this.log.getHeader().timestamp));
    const updatedAt = Math.max(createdAt, this.transcript.updatedAt);
    return {
      id: this.id,
      createdAt,
      updatedAt,
      sessionName: nameOf(this.log.getSessionName()),
      cwd: this.log.getCwd(),
    };
  }

  /** A creator that comes back takes the place of its old connection, whose end the server may not have seen yet. */
  attach(client: Connection, creator?: string, hasUI?: boolean): this {
    if (creator && this.owner && this.owner.creator !== creator)
      throw new ProtocolError("session_locked", "Another client holds the session. Attach to it only to watch.");
    if (creator) this.owner = { client, creator };
    this.clients.add(client);
    client.sessions.add(this);
    if (hasUI !== undefined) this.#clientsWithUI[hasUI ? "add" : "delete"](client);
    this.#seatAudience();
    // It left while the session was opening.
    if (!this.server.connections.has(client)) this.detach(client);
    return this;
  }

  detach(client: Connection): void {
    this.clients.delete(client);
    client.sessions.delete(this);
    if (this.owner?.client === client) this.owner = undefined;
    this.#clientsWithUI.delete(client);
    this.#seatAudience();
    this.#retireLater();
  }

  mayDrive(client: Connection): boolean {
    return !this.owner || this.owner.client === client;
  }

  /** A client that only watches could not answer. */
  #seatAudience(): void {
    this.audience.seat([...this.#clientsWithUI].filter((client) => this.mayDrive(client)));
  }

  /** Keeps the session open while a command works on it, and tells the clients the outcome. */
  async whileHeld<T>(work: () => Promise<T>): Promise<T> {
    this.#holds++;
    try {
      // Waits out a reload that is under way.
      await this.session.scope.load("conversation");
      return await work();
    } finally {
      this.#holds--;
      this.changed();
    }
  }

  whileSubmitting<T>(submission: Promise<T>): Promise<T> {
    this.submitting = Promise.allSettled([submission]).then(() => {
      this.submitting = undefined;
    });
    this.changed();
    return submission;
  }

  async waitForIdle(): Promise<void> {
    await this.submitting;
    await this.#service("conversation")?.waitForIdle();
  }

  take(event: SessionEvent): void {
    const detour = this.#detour;
    if (event.type === "auto_retry_start") this.#detour = "retry";
    else if (event.type === "compaction_start") this.#detour = "compaction";
    else if (["agent_start", "compaction_end", "agent_settled"].includes(event.type)) this.#detour = undefined;
    // A snapshot that is due goes before this event's progress, and must not hold what that adds.
    const isStreamed = STREAMED.test(event.type);
    if (isStreamed) this.#flush();
    this.transcript.take(event);
    if (!isStreamed || detour !== this.#detour) this.changed();
  }

  /** The changes of one turn of the event loop make one snapshot. */
  changed(): void {
    this.#revision++;
    if (!this.#isUnsent) setImmediate(() => this.#flush());
    this.#isUnsent = true;
  }

  answer(client: Connection, id: string, command: string): void {
    this.#flush();
    const session = this.#head(this.clients.has(client));
    client.outbox.send(
      encodeFrameWithTail({ type: "response", id, ok: true, result: { command, session } }, this.transcript.encode()),
    );
  }

  async dispose(): Promise<void> {
    clearTimeout(this.#linger);
    await this.session?.close();
    this.log.release();
  }

  #retireLater(): void {
    if (this.clients.size > 0) return;
    clearTimeout(this.#linger);
    this.#linger = setTimeout(async () => {
      await this.waitForIdle();
      if (this.clients.size + this.#holds === 0 && this.phase() === "idle") this.server.retire(this);
    }, LINGER_MS);
  }

  #sendProgress(progress: Progress): void {
    this.#revision++;
    if (this.clients.size === 0) return;
    const frame = [encodeFrame({ type: "event", event: { type: "session_progress", sessionId: this.id, progress } })];
    for (const { outbox } of this.clients) outbox.send(frame);
  }

  #flush(): void {
    if (!this.#isUnsent) return;
    this.#isUnsent = false;
    if (this.#announcedName !== this.log.getSessionName()) this.server.announce();
    this.#announcedName = this.log.getSessionName();
    this.#retireLater();
    if (this.clients.size === 0) return;
    const event = { type: "session_snapshot", snapshot: this.#head(true) };
    const frame = encodeFrameWithTail({ type: "event", event }, this.transcript.encode());
    for (const { outbox } of this.clients) outbox.send(frame, this);
  }

  /** In mid-reload a service is absent. Its last copy still knows the state, which its plugin keeps. */
  #service<Name extends "conversation" | "model-choice">(name: Name): Services[Name] | undefined {
    this.#services[name] = this.session.scope.get(name) ?? this.#services[name];
    return this.#services[name];
  }

  /** A snapshot with an empty transcript, which comes last: see `encodeFrameWithTail`. */
  #head(attached: boolean): SessionSnapshot {
    const { sessionName, ...metadata } = this.metadata();
    const choice = this.#service("model-choice");
    const { provider = UNKNOWN, id = UNKNOWN } = choice?.model ?? {};
    const queued = this.#service("conversation")?.queued().steering ?? [];
    const shown = queued.slice(0, MAX_QUEUED_ITEMS);
    const share = Math.floor(QUEUE_CHARS / shown.length);
    return toWire({
      ...metadata,
      name: sessionName,
      phase: this.phase(),
      model: { provider, id },
      thinkingLevel: choice?.thinkingLevel ?? "off",
      attached,
      locked: true,
      revision: this.#revision,
      queuedSteer: shown.map((text, index) =>
        userItem(`queued-${index}`, { content: clip(text, share), timestamp: metadata.updatedAt }),
      ),
      queuedSteerCount: queued.length,
      transcript: [],
    });
  }
}
