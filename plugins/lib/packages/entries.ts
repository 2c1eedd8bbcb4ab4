import { messageOf } from "pi-microkernel/kernel";
import type { Services } from "pi-microkernel/plugin";
import type { ResourceKind } from "../../contracts/resources.ts";
import { type PackageSource, parseSource } from "./source.ts";
import { type Store, storeIn } from "./store.ts";

/** An item of the setting `packages`. */
export type PackageEntry = string | ({ source: string; autoload?: boolean } & Partial<Record<ResourceKind, string[]>>);

export interface Configured {
  source: PackageSource;
  entry: PackageEntry;
  scope: "user" | "project";
  store: Store;
}

export function sourceTextOf(entry: PackageEntry): string {
  return typeof entry === "string" ? entry : entry.source;
}

/** The packages in the user's settings, then those in a trusted project's. */
export function configuredPackages(
  settings: Services["settings"],
  agentDir: string,
  warn: (text: string) => void,
): Configured[] {
  return settings.layers("packages").flatMap(({ value = [], layer, dir }) =>
    value.flatMap((entry): Configured | [] => {
      const scope = layer === "project" ? layer : "user";
      try {
        const source = parseSource(sourceTextOf(entry), dir);
        return { source, entry, scope, store: storeIn(scope === "project" ? dir : agentDir, agentDir) };
      } catch (error) {
        warn(`An entry of the ${layer} setting "packages" is left out. ${messageOf(error)}`);
        return [];
      }
    }),
  );
}
