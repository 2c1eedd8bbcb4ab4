import type { Theme } from "pi-lib/theme";

declare module "pi-microkernel/plugin" {
  interface Services {
    /** `preview` shows a theme, or a `light/dark` pair, without saving it. With undefined, the chosen one returns. */
    "tui:theme": { preview(setting: string | undefined): void };
  }
  interface Settings {
    theme: string;
  }
  interface UI {
    /** A name is also saved in the settings. A theme object lasts until its plugin unloads. */
    setTheme(theme: string | Theme): { success: boolean; error?: string };
  }
}
