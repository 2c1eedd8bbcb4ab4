import type { Hook, PluginSpec } from "pi-microkernel/plugin";
import type { ResourceRoot } from "./resources.ts";

export interface Discovery {
  specs: PluginSpec[];
  failures: unknown[];
}

declare module "../core/sessions/types.ts" {
  interface SessionRequest {
    /** The plugins of each source, in place of those on disk. */
    discover?(source: ResourceRoot["source"]): PluginSpec[];
  }
}

declare module "pi-microkernel/plugin" {
  interface Services {
    /** The plugins that a source has on disk now. Nothing is run. */
    extensions: { discover(source: ResourceRoot["source"]): Promise<Discovery> };
  }
  interface Hooks {
    /** An `-e` argument is about to be read as a path. The first handler to give roots for it, as packages do, wins; a throw fails it. */
    extension_source: Hook<{ argument: string }, ResourceRoot[]>;
    /** A source's places are about to be listed, so there is still time to fetch some. Notify; a throw fails the search. */
    extensions_discovering: Hook<{ source: ResourceRoot["source"] }>;
  }
}
