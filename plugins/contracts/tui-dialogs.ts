import type { Theme } from "pi-lib/theme";
import type { OverlayHandle, OverlayOptions, TUI } from "pi-lib/tui";
import type { Disposable, KeybindingsManager } from "pi-lib/tui-parts";
import type { DialogOptions } from "../core/ui/index.ts";

export interface Blocked {
  kind: NonNullable<DialogOptions["blockedKind"]>;
  message?: string;
}

export interface CustomOptions {
  /** Tells the terminal that the program waits for the user while this is open. */
  blocked?: Blocked;
  /** Floats over the screen, instead of taking the editor's place. */
  overlay?: boolean;
  overlayOptions?: OverlayOptions | (() => OverlayOptions);
  onHandle?(handle: OverlayHandle): void;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "tui:dialogs": { /** What the latest open dialog waits for, if any does. */ blocked(): Blocked | undefined };
  }
  interface UI {
    /** Gives a component the keys until it calls `done`. If its plugin unloads first, the result is undefined. */
    custom<T>(
      factory: (
        tui: TUI,
        theme: Theme,
        keybindings: KeybindingsManager,
        done: (result: T) => void,
      ) => Disposable | Promise<Disposable>,
      options?: CustomOptions,
    ): Promise<T>;
  }
}
