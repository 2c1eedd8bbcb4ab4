import { createEventFormatter } from "pi-lib/json-events";
import { textOf } from "pi-lib/messages";
import type { AssistantMessage, ImageContent } from "pi-microkernel/kernel";
import { printable } from "pi-microkernel/plugin";
import type { SessionEvent } from "../../core/conversation/types.ts";

export interface Prompt {
  text: string;
  images?: ImageContent[];
}

/** Plain data, so that a plugin can keep it through a reload. */
export interface PrintState {
  /** `json` prints every event, and any other mode the last reply. */
  mode?: string;
  reply?: AssistantMessage;
  /** Ends the run after the present prompt, with nothing more printed. */
  isExiting?: boolean;
}

export function createPrinter<Written>(
  state: PrintState,
  stdout: { isTerminal: boolean; write(text: string): Written },
) {
  const format = createEventFormatter();
  return {
    showHeader: (header: object | null) => stdout.write(`${JSON.stringify(header)}\n`),

    /** Takes each event of the session. */
    follow(event: SessionEvent): Written | undefined {
      if (event.type === "message_end" && event.message.role === "assistant") state.reply = event.message;
      return state.mode === "json" ? stdout.write(format(event)) : undefined;
    },

    /** Gives the exit code. `send` resolves when the session is idle again. */
    async answer(prompts: readonly Prompt[], send: (prompt: Prompt) => Promise<void>): Promise<number> {
      let exitCode = 0;
      for (const prompt of prompts) {
        state.reply = undefined;
        await send(prompt);
        if (state.isExiting) return 1;
        // Later prompts count on the earlier ones, so a failure ends the run.
        exitCode = complain(state.reply);
        if (exitCode !== 0) break;
      }
      const { reply } = state;
      const text = reply && reply.stopReason !== "error" && reply.stopReason !== "aborted" ? textOf(reply.content) : "";
      if (reply?.stopReason === "stop" && !text.trim())
        process.stderr.write("Warning: The model's last reply has no text.\n");
      if (state.mode !== "json" && text) await stdout.write(`${stdout.isTerminal ? printable(text) : text}\n`);
      return exitCode;
    },
  };
}

/** Says on stderr why a reply is not a whole answer, if it is not, and gives the exit code. */
function complain(reply: AssistantMessage | undefined): number {
  const problems: Partial<Record<string, string>> = {
    error: reply?.errorMessage ?? "The request failed.",
    aborted: "The run was aborted.",
    length: "The reply was cut off at the model's output limit.",
  };
  const problem = reply && problems[reply.stopReason];
  if (problem) process.stderr.write(`Error: ${printable(problem)}\n`);
  return problem ? 1 : 0;
}
