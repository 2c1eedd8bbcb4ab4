import { type Component, Container, ScrollView, TuiAltScreen, type TuiBase, TuiMainScreen, VStack } from "pi-lib/tui";
import type { ScreenOptions, SlotName } from "../../contracts/tui-screen.ts";
import type { GuardedTerminal } from "./terminal.ts";

const column = (children: Component[]): Container => Object.assign(new Container(), { children });

/** A screen of the given mode with the slots in their places. It draws a frame only if `canDraw` says so. */
export function layOut(
  { mode, fullscreen, scroll }: ScreenOptions,
  terminal: GuardedTerminal,
  slots: ReadonlyMap<SlotName, Container>,
  canDraw: () => boolean,
): { tui: TuiBase; view?: ScrollView } {
  const tui =
    mode === "regular"
      ? new (class extends TuiMainScreen {
          protected override doRender(): void {
            if (canDraw()) super.doRender();
          }
        })(terminal)
      : new (class extends TuiAltScreen {
          protected override doRender(): void {
            if (canDraw()) super.doRender();
          }
        })(terminal, false, undefined, fullscreen);
  const parts = [...slots.values()];
  const [document, dock] = [column(parts.slice(0, 2)), parts.slice(2)];
  tui.children = [document, ...dock];
  if (!(tui instanceof TuiAltScreen)) return { tui };
  const view = new ScrollView(document, { ...scroll, follow: "end", primary: true });
  // On a short screen, widgets give way before the editor does.
  const entries = dock.map((component) => ({
    component,
    shrink: component === slots.get("editor") ? 1 : 1000,
  }));
  tui.setLayoutRoot(new VStack([{ component: view, basis: 0, grow: 1, minSize: 1 }, ...entries]));
  return { tui, view };
}
