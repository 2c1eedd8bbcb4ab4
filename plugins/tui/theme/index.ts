import {
  builtinTheme,
  detectTerminalTheme,
  resolveThemeSetting,
  type Theme,
  type ThemeAppearance,
  type ThemeOptions,
} from "pi-lib/theme";
import { getTerminalColorMode, type TerminalColors } from "pi-lib/tui";
import { theme as liveTheme, setActiveTheme } from "pi-lib/tui-parts";
import { messageOf } from "pi-microkernel/kernel";
import { type Pi, suggest } from "pi-microkernel/plugin";

interface State {
  colors?: TerminalColors;
  scheme?: ThemeAppearance;
  isAsked?: boolean;
  /** A choice that is made while running outranks the flag. */
  isChosen?: boolean;
  /** All of the theme that is on the screen, as text. */
  shown?: string;
  /** Of the copy of this plugin that is running: the terminal may answer after the one that asked is gone. */
  apply?(): void;
}

/** Terminals answer within a few milliseconds. One that takes longer gets its colours later. */
const COLORS_WAIT_MS = 100;

export default function themePlugin(pi: Pi): void {
  const { env } = pi.use("host");
  const screen = pi.use("screen");
  const settings = pi.use("settings");
  const flags = pi.use("flags");
  const themes = pi.use("themes");
  const scope = pi.use("scope");
  const state = screen.keep<State>("theme", () => ({}));
  const given = pi.keep<{ theme?: Theme; name?: string }>("given", () => ({}));
  let isReady = false;
  let complaint = "";
  let unlisten = (): void => {};

  function options(): ThemeOptions {
    const appearance = detectTerminalTheme(state.colors, state.scheme, env);
    return { mode: getTerminalColorMode(), noColor: Boolean(env.NO_COLOR), terminal: state.colors, appearance };
  }

  const unknown = (name: string): string =>
    `There is no theme "${name}".${suggest(
      name,
      themes.list().map((each) => each.name),
    )}`;

  function chosen(): Theme {
    const terminal = options();
    const setting = given.name ?? ((!state.isChosen && flags.string("use-theme")) || settings.get("theme"));
    const name = resolveThemeSetting(setting, terminal.appearance ?? "dark") || "system";
    const found = name === "system" ? undefined : themes.load(name, terminal);
    // Until then, the project or a plugin may yet bring it, or the terminal may call for the other of a pair.
    if (!found && name !== "system" && isReady && state.colors && complaint !== name) {
      complaint = name;
      scope.warn(`${unknown(name)} The system theme is used.`);
    }
    return found ?? builtinTheme("system", terminal);
  }

  function apply(): void {
    const next = given.theme ?? chosen();
    const look = JSON.stringify(next, (_, value) => (value instanceof Map ? [...value] : value));
    setActiveTheme(next);
    if (look !== state.shown) screen.redraw();
    state.shown = look;
  }

  function askTerminal(): Promise<void> {
    const take = (colors: TerminalColors): void => {
      state.colors = colors;
      state.apply?.();
    };
    return screen.tui.queryTerminalColors({ timeoutMs: COLORS_WAIT_MS, onLateReply: take }).then(take);
  }

  state.apply = apply;
  pi.defer(() => {
    state.apply = undefined;
    unlisten();
  });

  pi.on("screen_opened", () => {
    apply();
    unlisten();
    screen.tui.setTerminalColorSchemeNotifications(true);
    unlisten = screen.tui.onTerminalColorSchemeChange((scheme) => {
      state.scheme = scheme;
      void askTerminal();
    });
    if (state.isAsked) return;
    state.isAsked = true;
    // A first frame in the wrong colours would flash, or stay in the scrollback.
    void askTerminal().finally(screen.hold());
  });
  pi.on("settings_changed", ({ key }) => {
    if (key !== "theme") return;
    state.isChosen = true;
    given.theme = given.name = undefined;
    apply();
  });
  pi.on("resources_changed", apply);
  pi.on("session_ready", () => {
    isReady = true;
    if (flags.strings("theme").length > 0) themes.list();
    apply();
  });

  pi.provide("tui:theme", {
    preview(setting) {
      given.name = setting;
      apply();
    },
  });
  pi.attachUI({
    getTheme: () => (name) => themes.load(name, options()),
    setTheme: (caller) => (theme) => {
      if (theme === liveTheme) return { success: true };
      if (typeof theme === "string") {
        if (!themes.load(theme)) return { success: false, error: unknown(theme) };
        Object.assign(given, { name: theme, theme: undefined });
        if (theme !== settings.get("theme"))
          settings.set("theme", theme).catch((error) => scope.warn(messageOf(error)));
      } else {
        if (typeof theme?.fg !== "function") return { success: false, error: "setTheme takes a name or a Theme." };
        given.theme = theme;
        caller.defer(() => {
          if (given.theme !== theme) return;
          given.theme = undefined;
          state.apply?.();
        });
      }
      apply();
      return { success: true };
    },
  });
}
