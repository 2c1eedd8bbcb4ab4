import type { BashResult, Command, ModelRef, Progress, Result, SessionSnapshot, UIRequest } from "pi-lib/protocol";
import { DisconnectedError } from "./link.ts";
import { Listeners } from "./listeners.ts";

export type LeaseMode = "shared" | "exclusive";

/** A lease could not be had because of another, or was used after its end. */
export class LeaseError extends Error {
  override readonly name = "LeaseError";
}

const CLEAN_UP_DELAYS_MS = [100, 500, 2000, 10_000];

/** A client's hold on one session, shared by its leases: it attaches for the first, and detaches after the last. */
export class Attachment {
  readonly leases = new Set<Lease>();
  snapshot: SessionSnapshot | undefined;
  /** The id of the connection that created the session, while the creator's lease lasts. */
  #creator: string | undefined;
  /** Whether the server has the current connection attached, or may have. */
  #state: "detached" | "attached" | "detach failed" = "detached";
  #steps: Promise<unknown> = Promise.resolve();

  constructor(
    readonly id: string,
    readonly request: (command: Command) => Promise<Result>,
    readonly onListenerError: (error: unknown) => void,
  ) {}

  /** Counts at once, so that two acquisitions in one tick see each other. */
  add(mode: LeaseMode, creator?: string): Lease {
    const [other] = this.leases;
    if (other && (mode === "exclusive" || other.mode === "exclusive"))
      throw new LeaseError(`The session ${this.id} already has a lease that is ${other.mode}. Release that first.`);
    const lease = new Lease(this, mode);
    this.leases.add(lease);
    this.#creator = creator;
    return lease;
  }

  hasUI(): boolean {
    return [...this.leases].some(({ isAttended }) => isAttended);
  }

  /** Brings the server into line with the leases. Calls take turns. */
  settle(): Promise<void> {
    const step = this.#steps.then(async () => {
      if (this.#state === "detach failed" || (this.#state === "attached" && this.leases.size === 0))
        await this.#detach();
      const hasUI = this.hasUI() || undefined;
      if (this.#state === "detached" && this.leases.size > 0)
        await this.request({ command: "attach", sessionId: this.id, creator: this.#creator, hasUI });
    });
    this.#steps = step.catch(() => {}); // the caller gets it
    return step;
  }

  async #detach(): Promise<void> {
    this.#state = "detach failed";
    await this.request({ command: "detach", sessionId: this.id }).catch((error) => {
      if (!(error instanceof DisconnectedError)) throw error; // the end of a connection detaches it
    });
    this.#state = "detached";
    if (this.leases.size === 0) this.snapshot = undefined;
  }

  cleanUpLater([delayMs, ...later] = CLEAN_UP_DELAYS_MS): void {
    if (delayMs) setTimeout(() => this.settle().catch(() => this.cleanUpLater(later)), delayMs).unref();
  }

  /** @param isAttaching A session that was opened again counts its revisions anew. */
  take(snapshot: SessionSnapshot, isAttaching: boolean): void {
    const isFresh = isAttaching && this.#state !== "attached";
    if (isFresh) this.#state = "attached";
    else if (this.#state === "detached" || snapshot.revision < (this.snapshot?.revision ?? 0)) return;
    this.snapshot = snapshot;
    if (!snapshot.attached) this.lose(new LeaseError(`The server has detached the session ${this.id}.`));
    for (const lease of this.leases) lease.snapshots.emit(snapshot);
  }

  disconnect(): void {
    this.#state = "detached";
  }

  /** Ends every lease. */
  lose(error: Error): void {
    this.disconnect();
    const lost = [...this.leases];
    this.leases.clear();
    for (const lease of lost) lease.losses.emit(error);
  }
}

/** The right to watch and drive a session. It lasts across reconnections. Each command gives the snapshot after it. */
export class Lease {
  readonly snapshots: Listeners<[SessionSnapshot]>;
  readonly progress: Listeners<[Progress]>;
  readonly losses: Listeners<[Error]>;
  readonly uiRequests: Listeners<[UIRequest]>;
  readonly bashOutput: Listeners<[string]>;
  isAttended = false;
  readonly #attachment: Attachment;

  constructor(
    attachment: Attachment,
    readonly mode: LeaseMode,
  ) {
    this.#attachment = attachment;
    this.snapshots = new Listeners(attachment.onListenerError);
    this.progress = new Listeners(attachment.onListenerError);
    this.losses = new Listeners(attachment.onListenerError);
    this.uiRequests = new Listeners(attachment.onListenerError);
    this.bashOutput = new Listeners(attachment.onListenerError);
  }

  get id(): string {
    return this.#attachment.id;
  }

  get isActive(): boolean {
    return this.#attachment.leases.has(this);
  }

  /** The newest snapshot. Progress is never folded into it. */
  get snapshot(): SessionSnapshot {
    if (!this.#attachment.snapshot) throw this.#ended();
    return this.#attachment.snapshot;
  }

  /** Each of these three returns the function that removes the listener. */
  onSnapshot = (listener: (snapshot: SessionSnapshot) => void): (() => void) => this.snapshots.add(listener);
  onProgress = (listener: (progress: Progress) => void): (() => void) => this.progress.add(listener);
  /** The lease has ended without being released: the session is gone, or so is the server. */
  onLost = (listener: (error: Error) => void): (() => void) => this.losses.add(listener);

  /** Resolves when the whole run has ended. */
  prompt = (text: string) => this.#send({ command: "prompt", sessionId: this.id, text });
  steer = (text: string) => this.#send({ command: "steer", sessionId: this.id, text });
  abort = () => this.#send({ command: "abort", sessionId: this.id });
  setModel = ({ provider, id }: ModelRef) =>
    this.#send({ command: "set_model", sessionId: this.id, model: { provider, id } });
  setThinking = (thinkingLevel: SessionSnapshot["thinkingLevel"]) =>
    this.#send({ command: "set_thinking", sessionId: this.id, thinkingLevel });
  /** Asks for a snapshot, which holds a streaming reply up to the next delta. */
  refresh = () => this.#send({ command: "attach", sessionId: this.id });

  /** Has the session's dialogs, notices, statuses and widgets sent to `listener`, for as long as this lease lasts. */
  attend(listener: (request: UIRequest) => void): Promise<SessionSnapshot> {
    this.isAttended = true;
    this.uiRequests.add(listener);
    return this.#send({ command: "attach", sessionId: this.id, hasUI: true });
  }

  /** Answers a dialog: `confirm` with a boolean, the others with a text. With no value, dismisses it. */
  answer = async (dialogId: string, value?: string | boolean): Promise<void> =>
    void (await this.#request({ command: "answer", sessionId: this.id, dialogId, value }));

  /** Runs a shell command in the session, as `!` does in the terminal. `abort` stops it. */
  async bash(
    text: string,
    { excludeFromContext, onOutput }: { excludeFromContext?: boolean; onOutput?(delta: string): void } = {},
  ): Promise<BashResult> {
    const stop = onOutput && this.bashOutput.add(onOutput);
    const result = await this.#request({ command: "bash", sessionId: this.id, text, excludeFromContext }).finally(stop);
    return (result as Extract<Result, { command: "bash" }>).bash; // the link has checked the answer's command
  }

  /** Ends this lease. If it was the last and the server refuses to detach, that is thrown, and tried again later. */
  async release(): Promise<void> {
    if (!this.#attachment.leases.delete(this)) return;
    if (this.#attachment.leases.size > 0) {
      if (this.isAttended && !this.#attachment.hasUI())
        await this.#attachment.request({ command: "attach", sessionId: this.id, hasUI: false });
      return;
    }
    await this.#attachment.settle().catch((error) => {
      this.#attachment.cleanUpLater();
      throw error;
    });
  }

  #request(command: Command): Promise<Result> {
    return this.isActive ? this.#attachment.request(command) : Promise.reject(this.#ended());
  }

  async #send(command: Command): Promise<SessionSnapshot> {
    const result = await this.#request(command);
    return "session" in result ? result.session : this.snapshot;
  }

  #ended(): LeaseError {
    return new LeaseError(`This lease on the session ${this.id} has ended. Acquire another.`);
  }
}
