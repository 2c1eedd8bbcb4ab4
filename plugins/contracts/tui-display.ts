import type { Component, TuiMode } from "pi-lib/tui";
import type { Hook } from "pi-microkernel/plugin";
import type { FillOptions, SlotName } from "./tui-screen.ts";

declare module "pi-microkernel/plugin" {
  interface Services {
    /** The screen opens when the session starts. A dialog that comes earlier calls `open`. */
    "tui:display": { open(): void };
  }
  interface Pi {
    /** Shows a component in the terminal UI until this plugin unloads or the returned function is called. */
    fillSlot(slot: SlotName, component: Component, options?: FillOptions): () => void;
  }
  interface Settings {
    tuiMode: TuiMode;
    fullscreenScrollbar: "auto" | "always" | "hidden";
    fullscreenCopyOnSelect: boolean;
    fullscreenWheelScrollLines: "auto" | number;
    showHardwareCursor: boolean | undefined;
    "terminal.clearOnShrink": boolean | undefined;
    "terminal.hyperlinks": "auto" | boolean;
    "terminal.images": "auto" | "kitty" | "iterm2" | false;
    "terminal.trueColor": "auto" | boolean;
  }
  interface Hooks {
    /** The screen has opened, or has taken new settings. Notify. */
    screen_opened: Hook;
  }
}
