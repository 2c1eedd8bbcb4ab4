import { LazyList, setCapabilityOverrides, type TuiMode } from "pi-lib/tui";
import { hintLine, theme } from "pi-lib/tui-parts";
import type { Pi } from "pi-microkernel/plugin";

export default function display(pi: Pi): void {
  const { env } = pi.use("host");
  const screen = pi.use("screen");
  const settings = pi.use("settings");
  const opened = pi.hook("screen_opened", "notify");
  /** A choice that is made while running outranks the flag. */
  const state = screen.keep<{ isModeChosen?: boolean; release?(): void }>("display", () => ({}));
  const unlessAuto = <T>(value: T | "auto"): T | undefined => (value === "auto" ? undefined : value);

  function open(): void {
    const images = unlessAuto(settings.get("terminal.images"));
    setCapabilityOverrides({
      images: images === false ? null : images,
      hyperlinks: unlessAuto(settings.get("terminal.hyperlinks")),
      trueColor: unlessAuto(settings.get("terminal.trueColor")),
    });
    const flag = state.isModeChosen ? undefined : (pi.use("flags").string("tui-mode") as TuiMode | undefined);
    const match = (text: string): string => theme.bg("searchMatchBg", theme.fg("searchMatchText", text));
    screen.open({
      mode: flag ?? settings.get("tuiMode"),
      showHardwareCursor: settings.get("showHardwareCursor") ?? env.PI_HARDWARE_CURSOR === "1",
      clearOnShrink: settings.get("terminal.clearOnShrink") ?? env.PI_CLEAR_ON_SHRINK === "1",
      scroll: {
        scrollbar: settings.get("fullscreenScrollbar"),
        scrollbarTrackStyle: (text) => theme.fg("scrollbarTrack", text),
        scrollbarThumbStyle: (text) => theme.fg("scrollbarThumb", text),
      },
      fullscreen: {
        copyOnSelect: settings.get("fullscreenCopyOnSelect"),
        wheelScrollLines: settings.get("fullscreenWheelScrollLines"),
        searchMatchStyle: (text) => theme.underline(match(text)),
        searchCurrentMatchStyle: (text) => theme.inverse(match(text)),
        scrollToEndIndicator: () => theme.bg("selectedBg", ` ↓ ${hintLine({ "tui.altScreen.bottom": "to the end" })} `),
        copySelection: async (text) => (await import("pi-lib/clipboard")).copyToClipboard(text, env).then(() => true),
        openUrl: (url) => void import("pi-lib/programs").then(({ openUrl }) => openUrl(url, pi.use("host").env)),
      },
    });
    void opened({});
  }

  // Between two sessions the slots are empty, and the last frame stays.
  const hold = (): void => {
    state.release ??= screen.hold();
  };
  hold();
  pi.on("session_shutdown", ({ reason }) => void (reason !== "reload" && hold()));
  pi.on("session_start", () => {
    open();
    state.release?.();
    state.release = undefined;
  });
  pi.on("settings_changed", ({ key }) => {
    state.isModeChosen ||= key === "tuiMode";
    if (screen.isOpen) open();
  });
  pi.provide(
    "tui:display",
    { open },
    {
      verbs: {
        fillSlot: (caller) => (slot, component, options) => {
          // A guard would hide the transcript's list from the screen, which lays out only its visible part.
          const isOurs = caller.isBuiltin || component instanceof LazyList;
          return screen.fill(
            caller,
            slot,
            isOurs ? component : screen.guard(caller, `the ${slot} slot`, component),
            options,
          );
        },
      },
    },
  );
}
