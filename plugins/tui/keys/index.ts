import { firstFew } from "pi-lib/shapes";
import { isValidKeyId, type KeyId, matchesKey, setKeybindings } from "pi-lib/tui";
import { type AppKeybinding, KeybindingsManager } from "pi-lib/tui-parts";
import { isThenable, messageOf } from "pi-microkernel/kernel";
import { type Caller, type CommandContext, type Context, type Pi, Ranked, suggest } from "pi-microkernel/plugin";

export interface Action {
  description?: string;
  /** Its default keys. Leave them out to add a handler to an action that another plugin defines. */
  keys?: KeyId[];
  /**
   * Runs when the key is pressed in the editor. Returning false passes the key to the handler of the next lower rank,
   * and at last to the editor. An action without a handler is for a plugin's own components to match.
   */
  handler?(ctx: CommandContext): unknown;
}

export interface Shortcut {
  description?: string;
  handler(ctx: Context): unknown;
}

export interface Keys {
  readonly bindings: KeybindingsManager;
  /** The actions that have a handler. */
  actions(): AppKeybinding[];
  /** Tells whether a handler took it. */
  run(action: AppKeybinding): boolean;
  shortcuts(): { key: string; description: string }[];
  /** Runs the shortcut that some input is, if it is one. */
  runShortcut(data: string): boolean;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "tui:keys": Keys;
  }
  interface Pi {
    /** Adds an action to the terminal UI, which `keybindings.json` can bind to other keys. */
    registerAction(id: AppKeybinding, action: Action): void;
    /** Adds actions that a plugin's own components match, each with its default keys and its description. */
    registerComponentKeys(actions: Record<AppKeybinding, readonly [KeyId | readonly KeyId[], string]>): void;
    /** Gives a key in the editor to this plugin, unless it is one of those that send, stop or leave. */
    registerShortcut(key: KeyId, shortcut: Shortcut): void;
  }
}

const RESERVED = ["app.interrupt", "app.clear", "app.exit", "app.suspend", "tui.input.submit"] as const;

/** Past more actions than a person would type, no slip is looked for. */
const MAX_TYPED_ACTIONS = 1000;

/** One spelling for each key. */
const sorted = (key: string): string =>
  key
    .toLowerCase()
    .replace(/\besc$/, "escape")
    .replace(/\breturn$/, "enter")
    .split("+")
    .sort()
    .join("+");

export default function keys(pi: Pi): void {
  const scope = pi.use("scope");
  const bindings = KeybindingsManager.create(pi.use("session").agentDir);
  const actions = new Ranked<Action>();
  const shortcuts = new Ranked<Shortcut & { key: KeyId }>();
  const warned = pi.keep("warned", () => new Set<string>());
  setKeybindings(bindings);

  function warnOnce(text: string | undefined): void {
    if (text && !warned.has(text)) scope.warn(text);
    if (text) warned.add(text);
  }

  function define(id: string): void {
    const action = actions.claims(id).findLast(({ value }) => value.keys)?.value;
    bindings.define(id, action && { defaultKeys: action.keys ?? [], description: action.description });
  }

  function register(caller: Caller, id: string, action: Action): void {
    caller.defer(() => define(id));
    actions.add(caller, id, action);
    define(id);
  }

  function call(owner: Caller, during: string, handler: () => unknown): boolean {
    const fail = (error: unknown): void =>
      owner.isBuiltin ? scope.warn(messageOf(error)) : owner.report(error, during);
    try {
      const result = owner.run(handler);
      if (isThenable(result)) result.then(undefined, fail);
      return result !== false;
    } catch (error) {
      fail(error);
      return true;
    }
  }

  const reservedFor = (key: string): string | undefined =>
    RESERVED.find((id) => bindings.getKeys(id).some((bound) => sorted(bound) === key));

  function check(): void {
    warnOnce(bindings.getLoadError());
    const known = Object.keys(bindings.getResolvedBindings());
    const names = new Set(known);
    const unknown = Object.keys(bindings.getUserBindings())
      .filter((id) => !names.has(id))
      // Any other may be of a plugin that is switched off.
      .filter((id, at) => !id.startsWith("app.") || (at < MAX_TYPED_ACTIONS && suggest(id, known)));
    const describe = (id: string): string =>
      `keybindings.json names the unknown action "${id}".${suggest(id, known) || " /hotkeys lists the actions."}`;
    for (const text of firstFew(unknown, "keybindings.json", describe)) warnOnce(text);
    for (const { name, owner } of shortcuts.winners()) {
      const [action, rival] = [reservedFor(name), shortcuts.claims(name).at(-2)?.owner];
      if (action) warnOnce(`The shortcut of "${owner.name}" is ignored: its key is kept for ${action}.`);
      else if (rival)
        warnOnce(
          `"${rival.name}" and "${owner.name}" have a shortcut on the same key. That of "${owner.name}" is used.`,
        );
    }
  }

  pi.on("session_ready", check);
  pi.on("resources_changed", () => {
    bindings.reload();
    check();
  });
  const usable = () => shortcuts.winners().filter(({ name }) => !reservedFor(name));
  pi.provide(
    "tui:keys",
    {
      bindings,
      actions: () =>
        actions
          .winners()
          .flatMap(({ name }) =>
            actions.claims(name).some(({ value }) => value.handler) ? (name as AppKeybinding) : [],
          ),
      run: (id) =>
        actions
          .claims(id)
          .toReversed()
          .some(({ owner, value: { handler } }) => handler && call(owner, id, () => handler(owner.commandContext()))),
      shortcuts: () =>
        usable().map(({ owner, value }) => ({ key: value.key, description: value.description ?? owner.name })),
      runShortcut(data) {
        const found = usable().find(({ value }) => matchesKey(data, value.key));
        if (found)
          call(found.owner, `the shortcut ${found.value.key}`, () => found.value.handler(found.owner.context()));
        return found !== undefined;
      },
    },
    {
      verbs: {
        registerAction: (caller) => (id, action) => register(caller, id, action),
        registerComponentKeys: (caller) => (table) => {
          for (const [id, [keys, description]] of Object.entries(table))
            register(caller, id, { keys: [keys].flat(), description });
        },
        registerShortcut: (caller) => (key, shortcut) => {
          if (isValidKeyId(key)) shortcuts.add(caller, sorted(key), { ...shortcut, key });
          else warnOnce(`The shortcut "${key}" of "${caller.name}" is not a key. Write keys like "ctrl+shift+x".`);
        },
      },
    },
  );
}
