import { encodeFrame, toWire, type UIRequest } from "pi-lib/protocol";
import type { Answer, RemoteUser } from "../../lib/remote-ui/index.ts";
import type { Connection } from "./connection.ts";

/** The clients of a session that have a user before them. Each is shown its dialogs, and the first answer counts. */
export class Audience implements RemoteUser {
  readonly dialogs = new Map<string, (answer: Answer) => void>();
  /** Called when the first client has come, or the last has left. */
  onChange = (): void => {};
  readonly #clients = new Set<Connection>();
  /** What a client that comes later must be shown too: the open dialogs, the statuses, the widgets and the title. */
  readonly #standing = new Map<string, Buffer>();

  constructor(readonly sessionId: string) {}

  get hasLeft(): boolean {
    return this.#clients.size === 0;
  }

  /** Makes these the clients. When none is left, the open dialogs are dismissed, so that the run goes on. */
  seat(clients: Connection[]): void {
    const hadLeft = this.hasLeft;
    const newcomers = clients.filter((client) => !this.#clients.has(client));
    this.#clients.clear();
    for (const client of clients) this.#clients.add(client);
    for (const { outbox } of newcomers) for (const frame of this.#standing.values()) outbox.send([frame]);
    if (this.hasLeft) for (const answer of [...this.dialogs.values()]) answer({});
    if (hadLeft !== this.hasLeft) this.onChange();
  }

  send({ type: _, ...request }: UIRequest): void {
    const event = { type: "session_ui", sessionId: this.sessionId, request: toWire(request) } as const;
    const frame = encodeFrame({ type: "event", event });
    const { id, method, statusKey, widgetKey } = request;
    if (this.dialogs.has(id)) this.#standing.set(id, frame);
    else if (/^set[A-Z]/.test(method)) this.#standing.set(`${method} ${statusKey ?? widgetKey}`, frame);
    for (const { outbox } of this.#clients) outbox.send([frame]);
  }

  onDialogEnd(id: string): void {
    if (this.#standing.delete(id)) this.send({ id, method: "dismiss" });
  }
}
