import type { Caller, PerCaller, UI } from "pi-microkernel/plugin";
import type { DialogOptions } from "../../core/ui/index.ts";

export type Answer = Record<string, unknown>;

/** Whoever is at the other end. */
export interface RemoteUser {
  readonly hasLeft: boolean;
  /** What to call with the answer to each open dialog, by its id. */
  readonly dialogs: Map<string, (answer: Answer) => void>;
  send(record: { type: "extension_ui_request"; id: string; method: string }): void;
  onDialogEnd?(id: string): void;
}

/** The members of `ctx.ui` that need no terminal, as `extension_ui_request` records. */
export function createRemoteUI(client: RemoteUser): PerCaller<UI> {
  function tell(method: string, fields: object, id = crypto.randomUUID()): void {
    client.send({ type: "extension_ui_request", id, method, ...fields });
  }

  /** Gives an empty answer if the dialog is cancelled or times out, or if the client or the asking plugin goes away. */
  function ask(caller: Caller, method: string, fields: object, dialog?: DialogOptions): Promise<Answer> {
    const { signal, timeout, isSecret, isSearchable } = dialog ?? {};
    if (signal?.aborted || client.hasLeft) return Promise.resolve({});
    return new Promise((resolve) => {
      const id = crypto.randomUUID();
      const cancel = (): void => close();
      const timer = timeout ? setTimeout(cancel, timeout) : undefined;
      signal?.addEventListener("abort", cancel);
      client.dialogs.set(id, (answer) => {
        if (!answer.cancelled) resolve(answer);
        close();
      });
      const close = caller.defer(() => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", cancel);
        client.dialogs.delete(id);
        client.onDialogEnd?.(id);
        resolve({});
      });
      tell(method, { ...fields, timeout, isSecret, isSearchable }, id);
    });
  }

  const text = ({ value }: Answer): string | undefined => (typeof value === "string" ? value : undefined);
  const setEditorText = (text: string): void => tell("set_editor_text", { text });
  const ui = {
    select: (caller) => (title, options, dialog) => ask(caller, "select", { title, options }, dialog).then(text),
    confirm: (caller) => async (title, message, dialog) =>
      (await ask(caller, "confirm", { title, message }, dialog)).confirmed === true,
    input: (caller) => (title, placeholder, dialog) => ask(caller, "input", { title, placeholder }, dialog).then(text),
    editor: (caller) => (title, prefill, dialog) => ask(caller, "editor", { title, prefill }, dialog).then(text),
    notify: () => (message, notifyType) => tell("notify", { message, notifyType }),
    setStatus: () => (statusKey, statusText) => tell("setStatus", { statusKey, statusText }),
    setTitle: () => (title) => tell("setTitle", { title }),
    setEditorText: () => setEditorText,
    pasteToEditor: () => setEditorText,
  } satisfies PerCaller<UI>;
  // A widget that is a component needs a terminal.
  const setWidget = () => (widgetKey: string, widgetLines: unknown, options?: { placement?: string }) => {
    if (widgetLines === undefined || Array.isArray(widgetLines)) {
      tell("setWidget", { widgetKey, widgetLines, widgetPlacement: options?.placement });
    }
  };
  return Object.assign(ui, { setWidget });
}
