import { join } from "node:path";
import { firstFew } from "pi-lib/shapes";
import {
  getKeybindings,
  isValidKeyId,
  type Keybinding,
  type KeybindingDefinition,
  type KeybindingDefinitions,
  type KeybindingsConfig,
  type KeyId,
  KeybindingsManager as LibraryKeybindings,
  TUI_KEYBINDINGS,
} from "pi-lib/tui";
import { messageOf } from "pi-microkernel/kernel";
import { readJsonFile } from "pi-microkernel/plugin";
import { theme } from "./active-theme.ts";

export type AppKeybinding = `app.${string}`;

declare module "pi-lib/tui" {
  interface Keybindings {
    [action: AppKeybinding]: true;
  }
}

export interface KeybindingHints {
  keyText: typeof keyText;
  keyHint: typeof keyHint;
}

/** The library's actions and those that features define, with the keys that `keybindings.json` gives them. */
export class KeybindingsManager extends LibraryKeybindings {
  readonly #definitions: KeybindingDefinitions;
  readonly #path: string | undefined;
  #loadError: string | undefined;

  constructor(userBindings: KeybindingsConfig = {}, configPath?: string, loadError?: string) {
    const definitions = { ...TUI_KEYBINDINGS };
    super(definitions, userBindings);
    this.#definitions = definitions;
    this.#path = configPath;
    this.#loadError = loadError;
  }

  static create(agentDir?: string): KeybindingsManager {
    const manager = new KeybindingsManager({}, agentDir && join(agentDir, "keybindings.json"));
    manager.reload();
    return manager;
  }

  /** Adds an action, or removes it. */
  define(id: string, definition: KeybindingDefinition | undefined): void {
    if (definition) this.#definitions[id] = definition;
    else delete this.#definitions[id];
  }

  /** Reads the file again. A faulty binding is left out; if the whole file is faulty, the keys stay as they are. */
  reload(): void {
    if (!this.#path) return;
    const problems: string[] = [];
    try {
      const { $schema: _, ...written } = readJsonFile<Record<string, unknown>>(this.#path, { type: "object" }) ?? {};
      const sound = Object.entries(written).filter(([id, keys]) => {
        const wrong = [keys].flat().find((key) => typeof key !== "string" || !isValidKeyId(key));
        if (wrong === undefined) return true;
        problems.push(
          `${this.#path}: ${JSON.stringify(wrong)} is not a key, so "${id}" keeps its default. Write keys like "ctrl+x", or [] for none.`,
        );
        return false;
      });
      this.setUserBindings(Object.fromEntries(sound) as Record<string, KeyId>); // as just checked
    } catch (error) {
      problems.push(messageOf(error));
    }
    this.#loadError = firstFew(problems, this.#path).join("\n") || undefined;
  }

  getLoadError(): string | undefined {
    return this.#loadError;
  }

  getEffectiveConfig(): KeybindingsConfig {
    return this.getResolvedBindings();
  }
}

/** The keys of an action, as in `ctrl+o`. Empty if it has none. */
export function keyText(keybinding: Keybinding): string {
  return getKeybindings().getKeys(keybinding).join("/");
}

export function rawKeyHint(key: string, description: string): string {
  return `${theme.fg("muted", key)} ${theme.fg("dim", description)}`;
}

export function keyHint(keybinding: Keybinding, description: string): string {
  return rawKeyHint(keyText(keybinding), description);
}

/** One line of hints, with the first key of each action that has one. */
export function hintLine(hints: Partial<Record<Keybinding, string>>): string {
  return Object.entries(hints)
    .flatMap(([id, description = ""]) => {
      const [key] = getKeybindings().getKeys(id as Keybinding);
      return key ? rawKeyHint(key, description) : [];
    })
    .join(theme.fg("dim", " · "));
}
