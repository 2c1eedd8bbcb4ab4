import { readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fuzzyFilter } from "../text/fuzzy.ts";
import { FileIndex } from "./file-index.ts";

export interface AutocompleteItem {
  value: string;
  label: string;
  description?: string;
  /** The start of `value` that only opened the search, such as `@`. The editor leaves it out of the text. */
  trigger?: string;
}
export interface SlashCommand {
  name: string;
  description?: string;
  argumentHint?: string;
  getArgumentCompletions?(argumentPrefix: string): AutocompleteItem[] | null | Promise<AutocompleteItem[] | null>;
}
export interface AutocompleteSuggestions {
  items: AutocompleteItem[];
  /** The text before the cursor that an item replaces. */
  prefix: string;
}
export interface AutocompleteProvider {
  /** Characters that, at the start of a word, ask for suggestions as `@` does. */
  triggerCharacters?: string[];
  /** `force` is set when the user pressed the completion key. */
  getSuggestions(
    lines: string[],
    cursorLine: number,
    cursorCol: number,
    options: { signal: AbortSignal; force?: boolean },
  ): Promise<AutocompleteSuggestions | null>;
  applyCompletion(
    lines: string[],
    cursorLine: number,
    cursorCol: number,
    item: AutocompleteItem,
    prefix: string,
  ): { lines: string[]; cursorLine: number; cursorCol: number };
  shouldTriggerFileCompletion?(lines: string[], cursorLine: number, cursorCol: number): boolean;
}

const MAX_FOUND_FILES = 30;
const COMMAND_NAME = /^\/[^\s/]*$/;

/** The path being typed at the end of a text: from an unclosed quote, or else the last word. */
function lastToken(text: string): string {
  const pattern = text.split('"').length % 2 === 0 ? /@?"[^"]*$/ : /[^\s"'`=(]*$/;
  return pattern.exec(text.slice(-500))?.[0] ?? "";
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false; // missing, a broken link, or not ours to see
  }
}

function pathItem(path: string, isQuoted: boolean, trigger = ""): AutocompleteItem {
  const value = trigger + (isQuoted || /\s/.test(path) ? `"${path}"` : path);
  const label = basename(path) + (path.endsWith("/") ? "/" : "");
  return trigger ? { value, label, description: path === label ? undefined : path, trigger } : { value, label };
}

/** Completes slash commands and their arguments, paths, and `@` searches for a file. */
export class CombinedAutocompleteProvider implements AutocompleteProvider {
  private commands: (SlashCommand | AutocompleteItem)[];
  private basePath: string;
  private readonly fileIndex = new FileIndex();

  /** `_fdPath` is not needed: the search uses the ripgrep that this package installs. */
  constructor(commands: (SlashCommand | AutocompleteItem)[] | undefined, basePath: string, _fdPath?: string | null) {
    this.commands = commands ?? [];
    this.basePath = basePath;
  }

  async getSuggestions(
    lines: string[],
    cursorLine: number,
    cursorCol: number,
    { signal, force }: { signal: AbortSignal; force?: boolean },
  ): Promise<AutocompleteSuggestions | null> {
    const before = lines[cursorLine]?.slice(0, cursorCol) ?? "";
    const token = lastToken(before);
    const offer = (items: AutocompleteItem[] | null | undefined, prefix: string) =>
      Array.isArray(items) && items.length > 0 ? { items, prefix } : null;
    if (token.startsWith("@")) return offer(await this.searchFiles(token.slice(1), signal), token);
    if (cursorLine === 0 && COMMAND_NAME.test(before) && !force)
      return offer(this.commandItems(before.slice(1)), before);
    const [, name, argument = ""] = (cursorLine === 0 && /^\/(\S+) (.*)/.exec(before)) || [];
    const command = this.commands.find((each): each is SlashCommand => "name" in each && each.name === name);
    const forArgument = offer(await command?.getArgumentCompletions?.(argument), argument);
    if (forArgument || (!force && before.startsWith("/"))) return forArgument;
    return force || token.includes("/") ? offer(this.listFolder(token), token) : null;
  }

  private commandItems(query: string): AutocompleteItem[] {
    const items = this.commands.map((command) => {
      if (!("name" in command)) return command;
      const description = [command.argumentHint, command.description].filter(Boolean).join(" — ");
      return { value: command.name, label: command.name, description };
    });
    return fuzzyFilter(
      items,
      query,
      ({ value }) => value,
      ({ value }) => value.length / 100,
    );
  }

  /** A typed path as its folder, as written and on disk, and the start of a name in it. */
  private split(token: string) {
    const path = token.replace(/^"/, "").replace(/^~$/, "~/");
    const written = path.slice(0, path.lastIndexOf("/") + 1);
    const folder = written.startsWith("~/") ? join(homedir(), written.slice(2)) : resolve(this.basePath, written);
    return { written, folder, name: path.slice(written.length), isQuoted: token.startsWith('"') };
  }

  private listFolder(token: string, trigger?: string): AutocompleteItem[] {
    const { written, folder, name, isQuoted } = this.split(token);
    if (!isFolder(folder)) return [];
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.name.toLowerCase().startsWith(name.toLowerCase()) && (name || entry.name !== ".git"))
      .map(
        (entry) =>
          entry.name +
          (entry.isDirectory() || (entry.isSymbolicLink() && isFolder(join(folder, entry.name))) ? "/" : ""),
      )
      .sort((a, b) => Number(b.endsWith("/")) - Number(a.endsWith("/")) || (a.toLowerCase() < b.toLowerCase() ? -1 : 1))
      .map((entry) => pathItem(written + entry, isQuoted, trigger));
  }

  private async searchFiles(token: string, signal?: AbortSignal): Promise<AutocompleteItem[]> {
    const { written, folder, name, isQuoted } = this.split(token);
    const isScoped = isFolder(folder);
    // Outside the project, a search could walk the whole disk.
    if (/^(~|\/|\.\.\/\.\.)/.test(written)) return this.listFolder(token, "@");
    const paths = await (isScoped
      ? this.fileIndex.search(folder, name, MAX_FOUND_FILES, signal)
      : this.fileIndex.search(this.basePath, written + name, MAX_FOUND_FILES, signal));
    return paths.map((path) => pathItem((isScoped ? written : "") + path, isQuoted, "@"));
  }

  applyCompletion(lines: string[], cursorLine: number, cursorCol: number, item: AutocompleteItem, prefix: string) {
    const line = lines[cursorLine] ?? "";
    const before = line.slice(0, cursorCol - prefix.length);
    const isCommand = cursorLine === 0 && !before && COMMAND_NAME.test(prefix) && !/^"?\//.test(item.value);
    const staysOpen = item.label.endsWith("/");
    const inserted = isCommand ? `/${item.value} ` : item.value + (prefix.startsWith("@") && !staysOpen ? " " : "");
    const closesQuote = item.value.endsWith('"');
    const after = line.slice(cursorCol + Number(closesQuote && line[cursorCol] === '"'));
    // In a quoted folder the cursor stays inside the quotes, to go on from there.
    const column = before.length + inserted.length - Number(staysOpen && closesQuote);
    return { lines: lines.with(cursorLine, before + inserted + after), cursorLine, cursorCol: column };
  }

  shouldTriggerFileCompletion(lines: string[], cursorLine: number, cursorCol: number): boolean {
    return cursorLine > 0 || !COMMAND_NAME.test(lines[0]?.slice(0, cursorCol) ?? "");
  }
}
