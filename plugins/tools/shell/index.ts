import { deferred } from "pi-microkernel/kernel";
import { matchesWildcard, type Pi } from "pi-microkernel/plugin";
import type { Shell, Spawn } from "../../contracts/shell.ts";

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
    const { promise: ended, resolve: end } = deferred();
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
