import type { LoaderIndicatorOptions } from "pi-lib/tui";

declare module "pi-microkernel/plugin" {
  interface Services {
    /** `flash` shows a few words for a moment, and leaves nothing in the transcript. */
    "tui:status": { flash(text: string, durationMs?: number): void };
  }
  interface Settings {
    "terminal.showTerminalProgress": boolean;
  }
  /** Each holds until its plugin unloads, or calls it with nothing. */
  interface UI {
    setWorkingMessage(message?: string): void;
    setWorkingVisible(visible: boolean): void;
    setWorkingIndicator(options?: LoaderIndicatorOptions): void;
  }
}
