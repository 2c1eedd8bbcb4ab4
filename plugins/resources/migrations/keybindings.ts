import { readJsonFile, readTextFile } from "pi-microkernel/plugin";

const prefixed = (prefix: string, names: string): [string, string][] =>
  names.split(/\s+/).map((name) => [name, `${prefix}.${name}`]);

/** The names that actions had before they were grouped. */
const NEW_NAMES = new Map([
  ...prefixed(
    "tui.editor",
    `cursorUp cursorDown cursorLeft cursorRight cursorWordLeft cursorWordRight cursorLineStart cursorLineEnd jumpForward
    jumpBackward pageUp pageDown deleteCharBackward deleteCharForward deleteWordBackward deleteWordForward
    deleteToLineStart deleteToLineEnd yank yankPop undo`,
  ),
  ...prefixed("tui.input", "newLine submit tab copy"),
  ...prefixed("app", "interrupt clear exit suspend"),
  ...prefixed("app.message", "followUp dequeue"),
  ...prefixed("app.session", "tree fork resume"),
  ...Object.entries({
    selectUp: "tui.select.up",
    selectDown: "tui.select.down",
    selectPageUp: "tui.select.pageUp",
    selectPageDown: "tui.select.pageDown",
    selectConfirm: "tui.select.confirm",
    selectCancel: "tui.select.cancel",
    cycleThinkingLevel: "app.thinking.cycle",
    toggleThinking: "app.thinking.toggle",
    cycleModelForward: "app.model.cycleForward",
    cycleModelBackward: "app.model.cycleBackward",
    selectModel: "app.model.select",
    expandTools: "app.tools.expand",
    externalEditor: "app.editor.external",
    pasteImage: "app.clipboard.pasteImage",
    newSession: "app.session.new",
    toggleSessionNamedFilter: "app.session.toggleNamedFilter",
    toggleSessionPath: "app.session.togglePath",
    toggleSessionSort: "app.session.toggleSort",
    renameSession: "app.session.rename",
    deleteSession: "app.session.delete",
    deleteSessionNoninvasive: "app.session.deleteNoninvasive",
    treeFoldOrUp: "app.tree.foldOrUp",
    treeUnfoldOrDown: "app.tree.unfoldOrDown",
    treeEditLabel: "app.tree.editLabel",
    treeToggleLabelTimestamp: "app.tree.toggleLabelTimestamp",
  }),
]);

/** Renames keys in place, so comments and layout stay. An old name whose new one is also there is left alone. */
export async function migrateKeybindings(path: string): Promise<string | undefined> {
  const text = readTextFile(path) ?? "";
  let written: Record<string, unknown> | undefined;
  const updated = text.replace(/"(\w+)"(?=\s*:)/g, (quoted, name: string) => {
    const newName = NEW_NAMES.get(name);
    if (!newName) return quoted;
    written ??= readJsonFile<Record<string, unknown>>(path) ?? {};
    return written[newName] ? quoted : `"${newName}"`;
  });
  if (updated === text) return undefined;
  await (await import("pi-lib/files")).writeFileSafely(path, updated);
  return `Updated the names of the actions in ${path}.`;
}
