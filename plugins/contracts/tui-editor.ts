import type { AutocompleteProvider, EditorComponent, EditorTheme, TUI } from "pi-lib/tui";
import type { KeybindingsManager } from "pi-lib/tui-parts";
import type { Hook } from "pi-microkernel/plugin";
import type { Delivery } from "../core/conversation/types.ts";

export type EditorFactory = (tui: TUI, theme: EditorTheme, keybindings: KeybindingsManager) => EditorComponent;

export interface PromptEditor {
  /** Ours, or the one that a plugin has put in its place. Ask each time. */
  readonly component: EditorComponent;
  /** With folded pastes written out. */
  getText(): string;
  setText(text: string): void;
  /** As if the terminal had sent it, so that a long text is folded. */
  paste(text: string): void;
  /** Puts texts that were not sent back, before whatever has been typed since. */
  restore(texts: string[]): void;
  /** Sends text as Enter does. If that fails, the user is told and the text is restored. */
  submit(text: string, delivery?: Delivery): Promise<void>;
  /** Aborts at the next Escape. For text that is sent past the editor. */
  interruption(): AbortSignal;
  setCompletion(provider: AutocompleteProvider): void;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "tui:editor": PromptEditor;
  }
  interface Settings {
    editorPaddingX: number;
    autocompleteMaxVisible: number;
  }
  interface UI {
    /** Puts another editor in place of ours, until this plugin unloads or passes undefined. */
    setEditorComponent(factory: EditorFactory | undefined): void;
    getEditorComponent(): EditorFactory | undefined;
  }
  interface Hooks {
    /** The user has sent text from the editor. The first handler to return true has dealt with it. A throw restores the text. */
    editor_submit: Hook<{ text: string }, true>;
  }
}
