import type { BashOperations, BashSpawnContext } from "pi-lib/shell";
import type { Hook } from "pi-microkernel/plugin";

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
