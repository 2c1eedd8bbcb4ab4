import { join } from "node:path";
import { readSettingsFile, withValue } from "pi-core/settings-file";
import { isRecord } from "pi-microkernel/plugin";
import type { SettingsLayer } from "../../core/settings/types.ts";

export type Tree = Record<string, unknown>;

/** Settings kept as JSON texts somewhere else than in files. */
export interface SettingsStorage {
  /** Calls `change` with the text, if there is one, and stores what it returns, unless that is undefined. */
  withLock(scope: "global" | "project", change: (current: string | undefined) => string | undefined): void;
}

/** Where the two layers are kept. */
export interface Backing {
  read(layer: SettingsLayer): Tree;
  save(layer: SettingsLayer, key: string, value: unknown): unknown;
}

export const SCOPES = { user: "global", project: "project" } as const;

export function inFiles({ cwd, agentDir }: { cwd: string; agentDir: string }): Backing {
  const pathOf = (layer: SettingsLayer): string =>
    join(layer === "user" ? agentDir : join(cwd, ".pi"), "settings.json");
  return {
    read: (layer) => readSettingsFile(pathOf(layer)),
    save: async (layer, key, value) => (await import("pi-core/settings-save")).saveSetting(pathOf(layer), key, value),
  };
}

export function inStorage(storage: SettingsStorage): Backing {
  function parse(text: string | undefined): Tree {
    const tree: unknown = JSON.parse(text || "{}");
    if (!isRecord(tree)) throw new Error("The stored settings must be a JSON object.");
    return tree;
  }
  return {
    read(layer) {
      let tree: Tree = {};
      storage.withLock(SCOPES[layer], (text): undefined => {
        tree = parse(text);
      });
      return tree;
    },
    save: (layer, key, value) =>
      storage.withLock(SCOPES[layer], (text) => JSON.stringify(withValue(parse(text), key.split("."), value), null, 2)),
  };
}
