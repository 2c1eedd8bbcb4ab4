import { checkFields, checkStorable } from "pi-lib/shapes";
import type { Pi } from "pi-microkernel/plugin";
import type { UserBash, UserBashOptions } from "../../contracts/user-bash.ts";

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
