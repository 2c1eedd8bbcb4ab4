import type { PermissionOptionKind, RequestPermissionResponse, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { abandonOnAbort } from "pi-microkernel/kernel";
import type { PerCaller, UI } from "pi-microkernel/plugin";
import type { DialogOptions } from "../../core/ui/index.ts";
import type { Updates } from "./updates.ts";

/** Dialogs with fixed answers become permission requests, about the call that is being checked if there is one. */
export function createQuestions(
  updates: Updates,
  currentCall: () => ToolCallUpdate | undefined,
  runSignal: () => AbortSignal | undefined,
): PerCaller<UI> {
  let count = 0;

  async function select(
    question: string,
    answers: string[],
    { signal, timeout }: DialogOptions = {},
  ): Promise<string | undefined> {
    const { client, sessionId } = updates.link;
    if (!sessionId) return undefined;
    const call = currentCall();
    const content = [{ type: "content" as const, content: { type: "text" as const, text: question } }];
    const toolCall = {
      ...(call ?? { toolCallId: `question-${Date.now()}-${++count}`, title: question.split("\n")[0] }),
      content,
    };
    const options = answers.map((name, index) => ({ optionId: String(index), name, kind: kindOf(name) }));
    const givenUp = AbortSignal.any(
      [signal, runSignal(), timeout ? AbortSignal.timeout(timeout) : undefined].filter((each) => !!each),
    );
    await updates.flush();
    const asked: Promise<RequestPermissionResponse> = client.request("session/request_permission", {
      sessionId,
      toolCall,
      options,
    });
    // No answer, for whatever reason, is a dismissed dialog.
    const outcome = await abandonOnAbort(asked, givenUp, 0).then(
      ({ outcome }) => outcome,
      () => undefined,
    );
    const answer =
      outcome?.outcome === "selected" ? options.find(({ optionId }) => optionId === outcome.optionId)?.name : undefined;
    if (!call)
      updates.send({
        sessionUpdate: "tool_call_update",
        toolCallId: toolCall.toolCallId,
        status: answer ? "completed" : "failed",
      });
    return answer;
  }

  async function dismiss(title: string): Promise<undefined> {
    updates.note(`An editor cannot ask you to type an answer, so this was skipped: ${title}`);
  }

  return {
    input: () => dismiss,
    editor: () => dismiss,
    select: () => select,
    confirm: () => async (title, message, dialog) =>
      (await select(`${title}\n${message}`.trim(), ["Yes", "No"], dialog)) === "Yes",
    notify: () => (message) => updates.note(message),
  };
}

/** The kind only picks the editor's icon and shortcut. The plugin that asked gets the answer's text. */
function kindOf(answer: string): PermissionOptionKind {
  const isLasting = /always|never|session|from now/i.test(answer);
  if (/^(no|not|never|deny|do not|don't|block|reject|cancel)\b/i.test(answer))
    return isLasting ? "reject_always" : "reject_once";
  return isLasting ? "allow_always" : "allow_once";
}
