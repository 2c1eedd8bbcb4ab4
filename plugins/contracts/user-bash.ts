import type { BashExecutionMessage } from "pi-lib/messages";
import type { BashOperations } from "pi-lib/shell";
import type { Hook } from "pi-microkernel/plugin";

export type BashResult = Omit<BashExecutionMessage, "role" | "command" | "excludeFromContext" | "timestamp">;

export interface UserBashOptions {
  /** The command is stored, but the model is not shown it. */
  excludeFromContext?: boolean;
  /** Gets the output as it comes, safe to print. */
  onChunk?(text: string): void;
}

export interface UserBash {
  /** Runs a command and adds it to the conversation. Rejects if a hook blocks it or it cannot start. */
  run(command: string, options?: UserBashOptions): Promise<BashResult>;
  /** Stops every running command. */
  abort(): void;
  isRunning(): boolean;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "user-bash": UserBash;
  }
  interface SessionEvents {
    bash_execution_update: { id?: string; delta: string };
  }
  interface Hooks {
    /** The user gave a command. The first handler to return something runs it elsewhere or gives its result. A throw blocks it. */
    user_bash: Hook<
      { command: string; excludeFromContext: boolean; cwd: string },
      { operations?: BashOperations; result?: BashResult }
    >;
  }
}
