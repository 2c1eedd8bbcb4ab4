import { type Caller, type Hook, type PerCaller, type Pi, printable, Ranked, type UI } from "pi-microkernel/plugin";

export interface DialogOptions {
  signal?: AbortSignal;
  /** Milliseconds until the dialog gives up by itself. */
  timeout?: number;
  /** For `input`: what is typed is not shown. */
  isSecret?: boolean;
  /** For `select`: in the terminal, typing narrows the list. */
  isSearchable?: boolean;
  /** The text's colours are meant, so are not spelt out. By default, true unless a built-in asks. */
  isStyled?: boolean;
  /** What the terminal is told that the program waits for. By default a question, or for `confirm` a permission. */
  blockedKind?: "permission" | "question" | "auth";
}

type Dialog = "select" | "confirm" | "input" | "editor" | "custom";

declare module "pi-microkernel/plugin" {
  /** `ctx.ui`. The terminal's plugins add the members that take components. */
  interface UI {
    select(title: string, options: string[], dialog?: DialogOptions): Promise<string | undefined>;
    confirm(title: string, message: string, dialog?: DialogOptions): Promise<boolean>;
    input(title: string, placeholder?: string, dialog?: DialogOptions): Promise<string | undefined>;
    editor(title: string, prefill?: string, dialog?: DialogOptions): Promise<string | undefined>;
    notify(message: string, type?: "info" | "warning" | "error"): void;
    setStatus(key: string, text: string | undefined): void;
    setTitle(title: string): void;
    setEditorText(text: string): void;
    getEditorText(): string;
    pasteToEditor(text: string): void;
  }
  interface Services {
    ui: { /** Whether anybody can answer a dialog. */ hasUI(): boolean };
  }
  interface Pi {
    /**
     * Fills in members of `ctx.ui`, until the returned function is called. Each gets the plugin that calls it, so that what
     * it shows can end with it.
     */
    attachUI(members: PerCaller<UI>): () => void;
  }
  interface Context {
    ui: UI;
    hasUI: boolean;
    mode: string;
    cwd: string;
  }
  interface Hooks {
    /** A dialog began to wait for the user. Overlapping dialogs count as one. Notify, not awaited. */
    ui_prompt_start: Hook<{ reason: "ui_prompt"; kind: Dialog; title?: string }>;
    /** No dialog waits any longer. Notify, not awaited. */
    ui_prompt_end: Hook<{ reason: "ui_prompt"; kind: Dialog; title?: string }>;
  }
}

const DIALOGS: string[] = ["select", "confirm", "input", "editor", "custom"] satisfies Dialog[];

const IGNORED = `notify setStatus setWidget setTitle setHeader setFooter setEditorText pasteToEditor setEditorComponent
  getEditorComponent addAutocompleteProvider setWorkingMessage setWorkingVisible setWorkingIndicator
  setHiddenThinkingLabel setToolsExpanded getTheme`.split(/\s+/);

/** What each member does when no mode has filled it in. */
const HEADLESS: Record<string, unknown> = {
  ...Object.fromEntries(IGNORED.map((name) => [name, () => {}])),
  ...Object.fromEntries(DIALOGS.map((name) => [name, async () => undefined])),
  confirm: async () => false,
  getEditorText: () => "",
  getToolsExpanded: () => false,
  getAllThemes: () => [],
  setTheme: () => ({ success: false, error: "Themes can only be changed in the terminal UI." }),
  onTerminalInput: () => () => {},
  theme: undefined,
};

export default function ui(pi: Pi): void {
  const { cwd, mode } = pi.use("session");
  const attached = new Ranked<(caller: Caller) => unknown>();
  const promptStarted = pi.hook("ui_prompt_start", "notify");
  const promptEnded = pi.hook("ui_prompt_end", "notify");
  const views = new WeakMap<Caller, UI>();
  // An extension's notices are dropped there, as in Pi, but a built-in command's are its whole answer.
  const isPrinting = mode === "print" || mode === "json";
  const print = (text: string): void => void process.stderr.write(`${printable(text)}\n`);
  let waiting = 0;

  const announced =
    (kind: Dialog, show: (...args: unknown[]) => unknown, { isBuiltin }: Caller) =>
    async (...args: unknown[]): Promise<unknown> => {
      const event = { reason: "ui_prompt", kind, ...(typeof args[0] === "string" && { title: args[0] }) } as const;
      if (waiting++ === 0) void promptStarted({ ...event });
      try {
        if (kind === "custom") return await show(...args);
        // `require`, because a dialog is open by the time that the call returns.
        return await (require("./legible.ts") as typeof import("./legible.ts")).askLegibly(kind, show, args, isBuiltin);
      } finally {
        if (--waiting === 0) void promptEnded({ ...event });
      }
    };

  function viewFor(caller: Caller): UI {
    const view = views.get(caller) ?? ({} as UI); // filled in just below
    if (views.has(caller)) return view;
    for (const name of new Set([...Object.keys(HEADLESS), ...attached.winners().map((claim) => claim.name)])) {
      const get = (): unknown => {
        const member = attached.winner(name)?.value(caller);
        if (member === undefined) return name === "notify" && caller.isBuiltin && isPrinting ? print : HEADLESS[name];
        return DIALOGS.includes(name) ? announced(name as Dialog, member as () => unknown, caller) : member;
      };
      const set = (value: unknown): unknown => Object.defineProperty(view, name, { value, writable: true });
      Object.defineProperty(view, name, { get, set, enumerable: true, configurable: true });
    }
    views.set(caller, view);
    return view;
  }

  const hasUI = (): boolean => attached.winner("select") !== undefined;
  pi.provide(
    "ui",
    { hasUI },
    {
      verbs: {
        attachUI: (caller) => (members) => {
          const removers = Object.entries(members).map(([name, member]) => attached.add(caller, name, member));
          return () => {
            for (const remove of removers) remove();
          };
        },
      },
      context: { ui: viewFor, hasUI, mode: () => mode, cwd: () => cwd },
    },
  );
}
