import { resolveUserPath } from "pi-lib/paths";
import type { Host, Pi, Scope, Services } from "pi-microkernel/plugin";
import type { Session, SessionRequest } from "./types.ts";

const INSPECTION_STEPS = ["setup_plugins", "setup_trust", "setup_project", "setup_flags"] as const;
const STEPS = [...INSPECTION_STEPS, "setup_log", "setup_model"] as const;

export default function sessions(pi: Pi): void {
  const host = pi.use("host");
  const agentDir = (): string => resolveUserPath(host.cwd, host.env.PI_CODING_AGENT_DIR || "~/.pi/agent");
  pi.provide("sessions", {
    agentDir,
    async open(request) {
      const stateDir = host.env.PI_STATE_DIR ? resolveUserPath(host.cwd, host.env.PI_STATE_DIR) : undefined;
      const session = new OpenSession(host, {
        cwd: host.cwd,
        agentDir: agentDir(),
        stateDir,
        reason: "startup",
        ...request,
      });
      await session.start(session.request);
      return session;
    },
  });
}

class OpenSession implements Session {
  #scope: Scope | undefined;
  #isReplacing = false;
  #isClosed = false;
  readonly #kept = new Map<string, unknown>();
  /** What every replacement starts from, but for its log: that, like any change, holds for one opening only. */
  readonly #base: SessionRequest;

  constructor(
    readonly host: Host,
    public request: SessionRequest,
  ) {
    this.#base = request;
  }

  get scope(): Scope {
    if (!this.#scope) throw new Error("The session has not opened yet.");
    return this.#scope;
  }

  use<Name extends keyof Services>(name: Name): Services[Name] {
    const service = this.scope.get(name);
    if (service === undefined) throw new Error(`No running plugin provides "${name}" in this session.`);
    return service;
  }

  async start(request: SessionRequest): Promise<void> {
    const modulesFrom = request.cwd === this.request.cwd ? this.#scope : undefined;
    this.request = request;
    const scope = await this.host.openScope({
      services: { session: { ...request, stateDir: request.stateDir ?? request.agentDir, handle: this } },
      family: request.mode,
      specs: request.specs,
      modulesFrom,
    });
    this.#scope = scope;
    let outcome: { reopen: Partial<SessionRequest> } | undefined;
    try {
      for (const step of request.isInspection ? INSPECTION_STEPS : STEPS) {
        outcome ??= await scope.hook(step, "first", { isStrict: true })({});
      }
    } catch (error) {
      await scope.close();
      throw error;
    }
    if (outcome) {
      await scope.close();
      return this.start({ ...request, ...outcome.reopen });
    }
    if (request.isInspection) return;
    const { reason, previousSessionFile } = request;
    await scope.begin({ reason, ...(previousSessionFile && { previousSessionFile }) });
    await scope.hook("session_ready", "notify")({ reason });
  }

  replace: Session["replace"] = async (changes, options) => {
    if (this.#isClosed) throw new Error("The session has ended.");
    // Two at once would each open a scope, and one of those would never be closed.
    if (this.#isReplacing) throw new Error("Another session is being opened. Try again when it has started.");
    this.#isReplacing = true;
    try {
      await this.#replace(changes, options);
    } finally {
      this.#isReplacing = false;
      if (this.#isClosed) await this.scope.close();
    }
  };

  readonly #replace: Session["replace"] = async (changes, { targetSessionFile, fallback } = {}) => {
    const base = { ...this.#base, cwd: this.request.cwd, log: undefined };
    const reason = !changes.reason || changes.reason === "startup" ? "new" : changes.reason;
    await this.scope.hook("session_replacing", "notify", { isStrict: true })({});
    await this.scope.close({ reason, ...(targetSessionFile && { targetSessionFile }) });
    try {
      await this.start({ ...base, ...changes, reason });
    } catch (error) {
      await this.start({ ...base, reason: "resume", ...fallback }).catch(async (lost) => {
        await this.host.scope.hook("session_lost", "notify")({ session: this, error: lost });
        throw lost;
      });
      throw error;
    }
  };

  keep<T>(key: string, create: () => T): T {
    if (!this.#kept.has(key)) this.#kept.set(key, create());
    return this.#kept.get(key) as T;
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.scope.close();
  }
}
