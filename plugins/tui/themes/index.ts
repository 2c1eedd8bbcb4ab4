import type { Pi } from "pi-microkernel/plugin";
import type { Themes } from "../../contracts/themes.ts";

export default function themes(pi: Pi): void {
  const warned = new Set<string>();
  let catalog: Themes | undefined;
  const found = (): Themes =>
    (catalog ??= (require("./catalog.ts") as typeof import("./catalog.ts")).createCatalog(pi, warned));
  const service: Themes = { list: () => found().list(), load: (name, options) => found().load(name, options) };

  pi.on("resources_changed", () => {
    catalog = undefined;
  });
  pi.provide("themes", service);
  pi.attachUI({
    theme: () => (require("pi-lib/tui-parts") as typeof import("pi-lib/tui-parts")).theme,
    getAllThemes: () => service.list,
    getTheme: () => (name) => service.load(name),
  });
}
