import type { Theme } from "pi-lib/theme";
import type { TUI, TuiInputListener } from "pi-lib/tui";
import type { Disposable } from "pi-lib/tui-parts";

declare module "pi-microkernel/plugin" {
  interface Services {
    "tui:widgets": true;
  }
  interface UI {
    /** Shows lines or a component beside the editor, until this plugin unloads or passes undefined for the key. */
    setWidget(
      key: string,
      content: string[] | ((tui: TUI, theme: Theme) => Disposable) | undefined,
      options?: { placement?: "aboveEditor" | "belowEditor" },
    ): void;
    /** Sees each key first, and may change or consume it. Returns the function that ends this. */
    onTerminalInput(handler: TuiInputListener): () => void;
  }
}
