import type { Theme, ThemeOptions } from "pi-lib/theme";

export interface Themes {
  /** The built-in themes, then those of the files that can be read. */
  list(): { name: string; path: string | undefined }[];
  /** By default, for the terminal that the environment describes. */
  load(name: string, options?: ThemeOptions): Theme | undefined;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    themes: Themes;
  }
  interface UI {
    /** Always the active theme. */
    readonly theme: Theme;
    getAllThemes: Themes["list"];
    getTheme(name: string): Theme | undefined;
  }
}
