import type { UIRequest } from "pi-microkernel/client";
import { messageOf } from "pi-microkernel/kernel";
import type { Pi, UI } from "pi-microkernel/plugin";
import type { DialogOptions } from "../../core/ui/index.ts";
import type { Remote } from "./plugins.ts";

/** The arguments of the call to `ctx.ui` that a plugin made on the server. Each method has some of them. */
interface Fields extends DialogOptions {
  title: string;
  message: string;
  options: string[];
  placeholder?: string;
  prefill?: string;
  notifyType?: "info" | "warning" | "error";
  statusKey: string;
  statusText?: string;
  widgetKey: string;
  widgetLines?: string[];
  widgetPlacement?: "aboveEditor" | "belowEditor";
  text: string;
}

const DIALOGS: Record<string, (ui: UI, it: Fields) => Promise<string | boolean | undefined>> = {
  select: (ui, it) => ui.select(it.title, it.options, { ...it, isStyled: true }),
  confirm: (ui, it) => ui.confirm(it.title, it.message, { ...it, isStyled: true }),
  input: (ui, it) => ui.input(it.title, it.placeholder, it),
  editor: (ui, it) => ui.editor(it.title, it.prefill, it),
};

const DISPLAYS: Record<string, (ui: UI, it: Fields) => void> = {
  notify: (ui, it) => ui.notify(it.message, it.notifyType),
  setStatus: (ui, it) => ui.setStatus(it.statusKey, it.statusText),
  setWidget: (ui, it) => ui.setWidget(it.widgetKey, it.widgetLines, { placement: it.widgetPlacement }),
  setTitle: (ui, it) => ui.setTitle(it.title),
  set_editor_text: (ui, it) => ui.setEditorText(it.text),
};

/** Shows on this terminal what the server's plugins ask of `ctx.ui`, and sends the answers back. */
export function remoteUI(pi: Pi, { client, lease }: Remote): void {
  const open = new Map<string, AbortController>();
  const report = (error: unknown): void => pi.use("screen").notify(messageOf(error), "error");

  async function show(ui: UI, { id, method, ...given }: UIRequest): Promise<void> {
    const fields = given as unknown as Fields; // as unchecked as the same call by a local plugin
    if (method === "dismiss") return open.get(id)?.abort();
    const ask = DIALOGS[method];
    if (!ask) return DISPLAYS[method]?.(ui, fields);
    const controller = new AbortController();
    const { signal } = controller;
    open.set(id, controller);
    const answer = await ask(ui, { ...fields, signal }).catch((error) => void report(error));
    if (open.get(id) === controller) open.delete(id);
    if (!signal.aborted) await lease.answer(id, answer);
  }

  pi.provide("attach:ui", true);
  pi.on("session_ready", (_event, { ui }) => {
    lease.attend((request) => void show(ui, request).catch(report)).catch(report);
  });
  pi.defer(
    // The server shows those again that are still open when this terminal is back.
    client.onState((state) => {
      if (state !== "connected") for (const controller of open.values()) controller.abort();
    }),
  );
  // Leaving is no answer: another terminal may still give one.
  pi.on("session_shutdown", () => {
    for (const controller of open.values()) controller.abort();
  });
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "attach:ui": true;
  }
}
