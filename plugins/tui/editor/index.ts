import { textOf } from "pi-lib/messages";
import { type AutocompleteProvider, type EditorComponent, isKeyRelease, TuiAltScreen } from "pi-lib/tui";
import { CustomEditor, getEditorTheme, parseSkillBlock, theme } from "pi-lib/tui-parts";
import type { Caller, Pi } from "pi-microkernel/plugin";
import type { EditorFactory, PromptEditor } from "../../contracts/tui-editor.ts";
import type { Guarded } from "../../contracts/tui-screen.ts";
import { createSubmit } from "./submit.ts";

/** What outlives reloads and sessions. */
interface Draft {
  /** The text while no editor holds it. */
  text: string;
  /** Oldest first. */
  history: string[];
  editor?: PromptEditor;
}

const MAX_HISTORY = 200;
/** How far back a resumed session is searched for its prompts. */
const HISTORY_ENTRIES = 500;

export default function editorPlugin(pi: Pi): void {
  const screen = pi.use("screen");
  const scope = pi.use("scope");
  const settings = pi.use("settings");
  const keys = pi.use("tui:keys");
  const { tui } = screen;
  const draft = screen.keep<Draft>("editor", () => ({ text: "", history: [] }));
  /** The last one is in force. */
  const replacements = pi.keep("replacements", () => ({ byOwner: new Map<Caller, EditorFactory>(), show() {} }));
  let completion: AutocompleteProvider | undefined;
  let component = createOwn() as EditorComponent;
  let guard: Guarded | undefined;
  let unfill: (() => void) | undefined;

  function createOwn(): CustomEditor {
    return new CustomEditor(tui, getEditorTheme(), keys.bindings, { embedWorkingStatus: true });
  }

  const getText = (): string => component.getExpandedText?.() ?? component.getText();

  function setText(text: string): void {
    component.setText(text);
    tui.requestRender();
  }

  function remember(text: string): void {
    draft.history = [...draft.history.filter((other) => other !== text), text].slice(-MAX_HISTORY);
    component.addToHistory?.(text);
  }

  function borderColor(text: string): string {
    if (component.getText().startsWith("!")) return theme.fg("bashMode", text);
    return theme.getThinkingBorderColor(scope.get("model-choice")?.thinkingLevel ?? "off")(text);
  }

  function configure(): void {
    component.setPaddingX?.(settings.get("editorPaddingX"));
    component.setAutocompleteMaxVisible?.(settings.get("autocompleteMaxVisible"));
  }

  /** An editor's own handlers stay. */
  function bindActions(): void {
    const custom = component as Partial<CustomEditor>;
    if (!custom.actionHandlers) return;
    for (const id of keys.actions())
      if (!custom.actionHandlers.has(id)) custom.actionHandlers.set(id, () => keys.run(id));
    custom.onEscape ??= () => keys.run("app.interrupt");
    custom.onCtrlD ??= () => keys.run("app.exit");
    custom.onPasteImage ??= () => keys.run("app.clipboard.pasteImage");
    custom.onExtensionShortcut ??= keys.runShortcut;
  }

  function show(): void {
    const text = getText();
    const [owner, factory] = [...replacements.byOwner].at(-1) ?? [];
    const made =
      owner &&
      screen.attempt(owner, "its editor", () => {
        const candidate = factory?.(tui, getEditorTheme(), keys.bindings);
        candidate?.setText(text);
        return candidate;
      });
    component = made ?? createOwn();
    if (!made) component.setText(text);
    Object.assign(component, { borderColor, onSubmit: (typed: string) => void editor.submit(typed) });
    if (completion) component.setAutocompleteProvider?.(completion);
    for (const entry of draft.history) component.addToHistory?.(entry);
    configure();
    bindActions();
    unfill?.();
    guard = owner && made && screen.guard(owner, "its editor", made);
    unfill = pi.fillSlot("editor", guard ?? component);
  }

  const { submit: send, interruption } = createSubmit(pi, (text) => {
    if (draft.editor) draft.editor.restore([text]);
    else draft.text = [text, draft.text].filter(Boolean).join("\n\n");
  });
  const editor: PromptEditor = {
    get component() {
      return component;
    },
    getText,
    setText,
    paste(text) {
      component.handleInput(`\x1b[200~${text.replaceAll("\x1b", "")}\x1b[201~`);
      tui.requestRender();
    },
    restore(texts) {
      if (texts.length > 0) setText([...texts, getText()].filter(Boolean).join("\n\n"));
    },
    interruption,
    async submit(typed, delivery) {
      const text = typed.trim();
      if (!text) return;
      // A plugin's editor may leave the clearing to us.
      if (getText().trim() === text) setText("");
      remember(text);
      if (tui instanceof TuiAltScreen && !tui.isFollowingOutput) tui.scrollToBottom();
      await send(text, delivery);
    },
    setCompletion(provider) {
      completion = provider;
      component.setAutocompleteProvider?.(provider);
    },
  };

  component.setText(draft.text);
  draft.editor = editor;
  pi.defer(() => {
    Object.assign(draft, { text: getText(), editor: undefined });
    replacements.show = () => {};
    unfill?.();
  });
  pi.defer(
    tui.addInputListener((data) => {
      if (guard?.hasFailed) {
        // Without a working editor there would be no way to go on, or to leave.
        replacements.byOwner.delete([...replacements.byOwner.keys()].at(-1) as Caller);
        show();
      }
      if (tui.getFocusedComponent() !== component || isKeyRelease(data)) return undefined;
      bindActions();
      if ("actionHandlers" in component) return undefined;
      // An editor that knows nothing of our actions must not take away the means to stop and to leave.
      const action = (["app.interrupt", "app.clear"] as const).find((id) => keys.bindings.matches(data, id));
      return { consume: action && keys.run(action) };
    }),
  );
  pi.on("settings_changed", configure);
  pi.on("session_start", ({ reason }) => {
    const prompts: string[] = [];
    let left = reason === "reload" ? 0 : HISTORY_ENTRIES;
    for (const entry of pi.use("session-log").current.walkBack()) {
      if (left-- === 0) break;
      if (entry.type === "message" && entry.message.role === "user")
        prompts.unshift(asTyped(textOf(entry.message.content ?? "")));
    }
    draft.history = [...new Set([...draft.history, ...prompts].reverse())].reverse().slice(-MAX_HISTORY);
    replacements.show = show;
    show();
  });

  pi.provide("tui:editor", editor);
  pi.attachUI({
    getEditorText: () => getText,
    setEditorText: () => setText,
    pasteToEditor: () => editor.paste,
    getEditorComponent: () => () => [...replacements.byOwner.values()].at(-1),
    setEditorComponent: (caller) => (factory) => {
      const remove = (): unknown => replacements.byOwner.delete(caller) && replacements.show();
      if (!factory) return void remove();
      if (!replacements.byOwner.delete(caller)) caller.defer(remove);
      replacements.byOwner.set(caller, factory);
      replacements.show();
    },
  });
}

function asTyped(text: string): string {
  const skill = parseSkillBlock(text);
  return skill ? `/skill:${skill.name} ${skill.userMessage ?? ""}`.trim() : text;
}
