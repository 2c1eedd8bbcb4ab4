import type { Component, ScrollViewOptions, TUI, TuiAltScreenOptions, TuiMode } from "pi-lib/tui";
import type { Disposable, SLOTS } from "pi-lib/tui-parts";
import type { Caller } from "pi-microkernel/plugin";

export type SlotName = (typeof SLOTS)[number];

export interface FillOptions {
  /** Hides all else in the slot until it is removed. The last to cover a slot shows. */
  covers?: boolean;
  /** Among those of one slot, lower is higher up. By default it is the plugin's rank. */
  order?: number;
}

export interface ScreenOptions {
  mode: TuiMode;
  showHardwareCursor: boolean;
  clearOnShrink: boolean;
  fullscreen: TuiAltScreenOptions;
  scroll: ScrollViewOptions;
}

export interface Notice {
  text: string;
  level: "info" | "warning" | "error";
}

/** A plugin's component, wrapped so that its faults cost only its own lines. */
export interface Guarded extends Component {
  readonly inner: Component;
  /** It has thrown, so it may not be able to close itself. */
  readonly hasFailed: boolean;
}

export interface Screen {
  /** Follows changes of mode, so it may be held. */
  readonly tui: TUI;
  /** False before the first `open`, and after `end`. */
  readonly isOpen: boolean;
  readonly hasEnded: boolean;
  /** Takes over the terminal, or applies new options. */
  open(options: ScreenOptions): void;
  /** Gives the terminal back for good. Notices go to standard error from then on. */
  end(options?: { keepsTranscript: boolean }): void;
  /** Draws no frame, except for a dialog, until the returned function is called. */
  hold(): () => void;
  /** Shows a component until its owner unloads or the returned function is called. The editor slot has the focus. */
  fill(owner: Caller, slot: SlotName, component: Component, options?: FillOptions): () => void;
  /** Makes, guards and shows a plugin's component in place of the last one put as `what`. Undefined only removes that. */
  put(owner: Caller, what: string, slot: SlotName, create: (() => Disposable) | undefined, options?: FillOptions): void;
  /** Wraps a plugin's component. A throw or a line that is too wide is reported once, as a fault in `what`. */
  guard(owner: Caller, what: string, component: Component): Guarded;
  /** Calls a plugin's code. A throw is reported once, and gives undefined. */
  attempt<T>(owner: Caller, what: string, work: () => T): T | undefined;
  notify(text: string, level?: Notice["level"]): void;
  /** Sends notices to `show`, first those that have waited, until the returned function is called. */
  showNotices(show: (notice: Notice) => void): () => void;
  /** As `pi.keep`, but it also outlives the session: for the editor's text, say. */
  keep<T>(key: string, create: () => T): T;
  /** Asks for a frame in a moment, for what changes all the time, such as streamed text. Any other frame serves too. */
  drawLater(): void;
  /** Has everything laid out again. */
  redraw(): void;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    screen: Screen;
  }
}
