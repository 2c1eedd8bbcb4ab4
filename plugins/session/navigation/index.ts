import { checkFields, checkStorable } from "pi-lib/shapes";
import { isRecord, type Pi } from "pi-microkernel/plugin";
import type { NavigateOptions, NavigateResult } from "../../contracts/session-navigation.ts";

function declareHooks(pi: Pi) {
  return {
    before: pi.hook("session_before_tree", "transform", {
      check(answer) {
        if (!answer || answer.cancel) return;
        checkFields(answer, {
          customInstructions: "text",
          replaceInstructions: "true or false",
          label: "text",
          summary: "an object",
        });
        if (answer.summary)
          checkFields(answer.summary, { summary: "text", usage: "token counts with a cost" }, ["summary"]);
        checkStorable(answer.summary);
      },
      isFinal: ({ cancel }) => Boolean(cancel),
      fold: (event, answer) => (isRecord(answer) ? { ...event, answer } : event),
    }),
    summarize: pi.hook("branch_summarize", "first", { isStrict: true }),
    moved: pi.hook("session_tree", "notify"),
  };
}

export type TreeHooks = ReturnType<typeof declareHooks>;

export default function sessionNavigation(pi: Pi): void {
  const logs = pi.use("session-log");
  const conversation = pi.use("conversation");
  const hooks = declareHooks(pi);

  async function navigate(targetId: string, options: NavigateOptions = {}): Promise<NavigateResult> {
    const oldLeafId = logs.current.getLeafId();
    const { hasMoved, fromExtension, ...result } = await conversation.occupy("navigation", async (signal) =>
      (await import("./move.ts")).move(logs.current, hooks, { ...options, targetId, signal }),
    );
    // The agent is idle again, so a handler may start a run.
    if (hasMoved) {
      const { summaryEntry } = result;
      await hooks.moved({ newLeafId: logs.current.getLeafId(), oldLeafId, summaryEntry, fromExtension });
    }
    return result;
  }

  pi.provide(
    "session-navigation",
    { navigate },
    {
      commandContext: {
        navigateTree: (caller) => async (targetId, options) => {
          const result = await navigate(targetId, options);
          const { ui, mode } = caller.context();
          if (mode === "tui" && result.editorText && !ui.getEditorText().trim()) ui.setEditorText(result.editorText);
          return result;
        },
      },
    },
  );
}
