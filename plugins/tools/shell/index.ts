import type { BashOperations, BashSpawnContext } from "pi-lib/shell";
import { type Hook, matchesWildcard, type Pi } from "pi-microkernel/plugin";

export interface Spawn extends BashSpawnContext {
  dialect: "bash" | "powershell";
  /** Who wrote the command. */
  origin: "model" | "user";
}

export interface RunOptions extends Omit<Parameters<BashOperations["exec"]>[2], "env"> {
  /** `model` by default. The user's own commands get this process's whole environment. */
  origin?: Spawn["origin"];
  cwd?: string;
  /** Runs it somewhere else than on this machine, and so without `shell_spawn`. */
  operations?: BashOperations;
}

export interface Shell {
  /** The variables for a command of the model's: no provider keys, and the `PI_*` ones of this session. */
  environment(options?: { exposeSessionEnvironment?: boolean }): Spawn["env"];
  /** In seconds, for a tool call that names none. */
  defaultTimeout(): number | undefined;
  /** Passes a command through `shell_spawn`. Call the result's `end` once the command has ended, or will not start. */
  prepare(spawn: Spawn): Promise<Spawn & { end(): void }>;
  /**
   * Runs a bash command under the session's settings and hook, for as long as it takes: a background job is a call that
   * is not awaited. It ends with the session at the latest. A stop rejects as in `BashOperations`.
   */
  run(command: string, options: RunOptions): ReturnType<BashOperations["exec"]>;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    shell: Shell;
  }
  interface Context {
    shell: Shell;
  }
  interface Settings {
    shellPath: string | undefined;
    shellCommandPrefix: string | undefined;
    shellTimeoutSeconds: number;
    shellAllowedVariables: string[];
  }
  interface Hooks {
    /**
     * A shell command is about to start on this machine, and `ended` resolves when it is over. Transform: returned
     * fields replace its own. A throw stops it.
     */
    shell_spawn: Hook<Spawn & { ended: Promise<void> }, Partial<BashSpawnContext>>;
  }
}

export default function shell(pi: Pi): void {
  const host = pi.use("host");
  const scope = pi.use("scope");
  const settings = pi.use("settings");
  const models = pi.use("models");
  const session = pi.use("session");
  const transform = pi.hook("shell_spawn", "transform", { isStrict: true });
  const running = pi.keep(
    "running",
    () => new Set<AbortController>(),
    (all) => {
      for (const each of all) each.abort();
    },
  );

  const environment: Shell["environment"] = ({ exposeSessionEnvironment = true } = {}) => {
    const allowed = settings.get("shellAllowedVariables");
    const fold = (name: string): string => (process.platform === "win32" ? name.toUpperCase() : name);
    const secrets = models
      .secretVariables()
      .filter((name) => !allowed.some((pattern) => matchesWildcard(pattern, name)));
    const hidden = new Set(secrets.map(fold));
    const log = exposeSessionEnvironment ? scope.get("session-log")?.current : undefined;
    const choice = exposeSessionEnvironment ? scope.get("model-choice") : undefined;
    const all = {
      ...host.env,
      // Undefined also clears the value of an outer pi.
      PI_SESSION_ID: log?.getSessionId(),
      PI_SESSION_FILE: log?.getSessionFile(),
      PI_PROVIDER: choice?.model?.provider,
      PI_MODEL: choice?.model?.id,
      PI_REASONING_LEVEL: choice?.thinkingLevel,
    };
    return Object.fromEntries(
      Object.entries(all).filter(([name, value]) => value !== undefined && !hidden.has(fold(name))),
    );
  };

  const prepare: Shell["prepare"] = async (spawn) => {
    let end = (): void => {};
    const ended = new Promise<void>((resolve) => {
      end = resolve;
    });
    try {
      return { ...(await transform({ ...spawn, ended })), end };
    } catch (error) {
      end();
      throw error;
    }
  };

  const run: Shell["run"] = async (
    command,
    { origin = "model", cwd = session.cwd, operations, signal, ...options },
  ) => {
    const controller = new AbortController();
    running.add(controller);
    let prepared: Awaited<ReturnType<Shell["prepare"]>> | undefined;
    try {
      const prefix = settings.get("shellCommandPrefix");
      const env = origin === "user" ? { ...host.env } : environment();
      const asked: Spawn = { command: prefix ? `${prefix}\n${command}` : command, cwd, env, origin, dialect: "bash" };
      if (!operations) prepared = await prepare(asked);
      const spawn = prepared ?? asked;
      const place =
        operations ??
        (await import("pi-lib/shell")).createLocalBashOperations({ shellPath: settings.get("shellPath") });
      return await place.exec(spawn.command, spawn.cwd, {
        ...options,
        // The user's keys are not handed to another machine.
        env: operations && origin === "user" ? undefined : spawn.env,
        signal: signal ? AbortSignal.any([signal, controller.signal]) : controller.signal,
      });
    } finally {
      prepared?.end();
      running.delete(controller);
    }
  };

  const service: Shell = {
    environment,
    defaultTimeout: () => settings.get("shellTimeoutSeconds") || undefined,
    prepare,
    run,
  };
  pi.provide("shell", service, { context: { shell: () => service } });
}
