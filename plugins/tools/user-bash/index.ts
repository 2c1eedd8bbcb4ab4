import type { BashExecutionMessage } from "pi-lib/messages";
import { checkFields, checkStorable } from "pi-lib/shapes";
import type { BashOperations } from "pi-lib/shell";
import type { Hook, Pi } from "pi-microkernel/plugin";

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

export default function userBash(pi: Pi): void {
  const { cwd } = pi.use("session");
  const shell = pi.use("shell");
  const conversation = pi.use("conversation");
  const intercept = pi.hook("user_bash", "first", {
    isStrict: true,
    // A handler that meant to send the command elsewhere must not have it run here.
    check(answer) {
      if (!answer) return;
      const { result, operations } = answer;
      if (!result && typeof operations?.exec !== "function")
        throw new Error("It returned neither operations with an exec function, nor a result.");
      if (result) checkFields(result, { output: "text", exitCode: "a number", fullOutputPath: "text" }, ["output"]);
      checkStorable(result);
    },
  });
  const running = pi.keep("running", () => new Map<AbortController, Promise<unknown>>());

  async function runAndRecord(
    command: string,
    { excludeFromContext = false, onChunk }: UserBashOptions,
    signal: AbortSignal,
  ) {
    const { execute } = await import("./execute.ts");
    const answer = intercept({ command, excludeFromContext, cwd });
    const result = await execute(shell, command, answer, signal, onChunk);
    await conversation.record({
      ...result,
      role: "bashExecution",
      command,
      ...(excludeFromContext && { excludeFromContext }),
      timestamp: Date.now(),
    });
    return result;
  }

  const service: UserBash = {
    run(command, options = {}) {
      const controller = new AbortController();
      const done = runAndRecord(command, options, controller.signal).finally(() => running.delete(controller));
      running.set(controller, done);
      return done;
    },
    abort() {
      for (const controller of running.keys()) controller.abort();
    },
    isRunning: () => running.size > 0,
  };
  pi.provide("user-bash", service);
  pi.on("session_shutdown", async ({ reason }) => {
    if (reason === "reload") return;
    service.abort();
    await Promise.allSettled(running.values());
  });

  pi.registerRpc<{ command: string; excludeFromContext?: boolean }>("bash", {
    parameters: {
      required: ["command"],
      properties: { command: { type: "string" }, excludeFromContext: { type: "boolean" } },
    },
    handler: ({ id, command, excludeFromContext }) =>
      service.run(command, {
        excludeFromContext,
        onChunk: (delta) => void conversation.emit({ type: "bash_execution_update", id, delta }),
      }),
  });
  pi.registerRpc("abort_bash", { handler: service.abort });
}
