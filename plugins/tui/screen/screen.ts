import {
  type Component,
  Container,
  matchesKey,
  type ScrollView,
  type TUI,
  TuiAltScreen,
  type TuiBase,
  type TuiInputListener,
  TuiMainScreen,
} from "pi-lib/tui";
import { type Disposable, printableStyled, SLOTS } from "pi-lib/tui-parts";
import { messageOf } from "pi-microkernel/kernel";
import type { Caller } from "pi-microkernel/plugin";
import type { FillOptions, Notice, Screen, ScreenOptions, SlotName } from "../../contracts/tui-screen.ts";
import { Guard } from "./guard.ts";
import { layOut } from "./layout.ts";
import { Notices } from "./notices.ts";
import { GuardedTerminal } from "./terminal.ts";

interface Filling extends Required<FillOptions> {
  slot: SlotName;
  component: Component;
}

const STREAM_FRAME_MS = 50;
const EXIT_ON_INTERRUPT = 130;
const EXIT_ON_HANGUP = 129;

/** A reload gives the one instance a new prototype, so it has no #private members. */
export class TerminalScreen implements Screen {
  readonly tui: TUI;
  isOpen = false;
  hasEnded = false;
  private readonly terminal: GuardedTerminal;
  private current: TuiBase;
  private options: ScreenOptions | undefined;
  private laterFrame: NodeJS.Timeout | undefined;
  private view: ScrollView | undefined;
  private slots = new Map<SlotName, Container>();
  private fillings: Filling[] = [];
  private readonly removers = new Map<string, () => void>();
  private readonly holds = new Set<object>();
  /** Kept here, so that they move to the screen of another mode. */
  private readonly listeners = new Set<TuiInputListener>();
  /** What was typed while there was no editor. */
  private readonly typedAhead: string[] = [];
  /** What has left the editor slot. An overlay may still hand the focus back to it. */
  private readonly gone = new WeakSet<Component>();
  private readonly guards = new WeakMap<Component, Guard>();
  private readonly reported = new WeakMap<Caller, Set<string>>();
  private readonly notices: Notices = new Notices(this);
  private readonly kept = new Map<string, unknown>();

  constructor(
    env: NodeJS.ProcessEnv,
    private readonly exit: (code: number) => void,
  ) {
    this.terminal = new GuardedTerminal(env, (text) => text.trim() && this.notify(text.trimEnd()));
    this.current = new TuiMainScreen(this.terminal);
    const own: Partial<TUI> = {
      addInputListener: (listener) => {
        this.listeners.add(listener);
        return () => void this.listeners.delete(listener);
      },
      removeInputListener: (listener) => void this.listeners.delete(listener),
    };
    this.tui = new Proxy({} as TUI, {
      get: (_, key) => {
        const member = Reflect.get(Object.hasOwn(own, key) ? own : this.current, key);
        return typeof member === "function" && key !== "constructor" ? member.bind(this.current) : member;
      },
      set: (_, key, value) => Reflect.set(this.current, key, value),
      has: (_, key) => key in this.current,
      getPrototypeOf: () => Object.getPrototypeOf(this.current),
    });
    for (const stream of [process.stdin, process.stdout]) stream.on("error", () => exit(EXIT_ON_HANGUP));
    process.stdin.on("end", () => exit(EXIT_ON_HANGUP));
  }

  /** Makes the screen anew if the library that it was made with has been reloaded. */
  adoptLibrary(): void {
    if (this.slots.get("editor") instanceof Container) return;
    this.slots = new Map(SLOTS.map((name) => [name, new Container()]));
    for (const name of SLOTS) this.arrange(name);
    if (this.isOpen && this.options) this.mount(this.options);
  }

  open(options: ScreenOptions): void {
    if (this.hasEnded) return;
    if (options.mode !== this.options?.mode) this.mount(options);
    this.options = options;
    const { current } = this;
    current.setShowHardwareCursor(options.showHardwareCursor);
    current.setClearOnShrink(options.clearOnShrink);
    if (!(current instanceof TuiAltScreen)) return;
    current.setCopyOnSelect(options.fullscreen.copyOnSelect ?? true);
    current.setWheelScrollLines(options.fullscreen.wheelScrollLines ?? "auto");
    this.view?.setScrollbar(options.scroll.scrollbar ?? "auto");
  }

  private mount(options: ScreenOptions): void {
    const old = this.current;
    old.children = [];
    old.requestRender();
    old.stop({ preserveScreen: true });
    const { tui, view } = layOut(options, this.terminal, this.slots, () => this.prepareFrame());
    this.view = view;
    tui.onError = (error) => this.blame(error);
    tui.addInputListener((data) => this.receive(data));
    tui.setFocus(old.getFocusedComponent());
    this.current = tui;
    this.isOpen = true;
    tui.start();
  }

  end({ keepsTranscript = false } = {}): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.isOpen = false;
    this.holds.clear();
    this.current.children.length = Math.min(1, this.current.children.length);
    this.current.requestRender();
    this.current.stop({ preserveScreen: !keepsTranscript });
    this.notices.end();
  }

  hold(): () => void {
    const token = {};
    this.holds.add(token);
    return () => {
      this.holds.delete(token);
      this.current.requestRender();
    };
  }

  drawLater(): void {
    this.laterFrame ??= setTimeout(() => {
      this.laterFrame = undefined;
      this.current.requestRender();
    }, STREAM_FRAME_MS);
  }

  redraw(): void {
    for (const { component } of this.fillings) component.invalidate?.();
    this.current.invalidate();
    this.current.requestRender();
  }

  keep<T>(key: string, create: () => T): T {
    if (!this.kept.has(key)) this.kept.set(key, create());
    return this.kept.get(key) as T; // as its `create` made it
  }

  fill(
    owner: Caller,
    slot: SlotName,
    component: Component,
    { covers = false, order = owner.rank }: FillOptions = {},
  ): () => void {
    if (!SLOTS.includes(slot)) throw new Error(`There is no slot "${slot}". Use one of: ${SLOTS.join(", ")}.`);
    const filling = { slot, component, covers, order };
    const before = this.current.getFocusedComponent();
    const isOverOverlay = covers && before !== this.input();
    const target = unguarded(component);
    this.fillings.push(filling);
    this.arrange(slot);
    if (slot === "editor") {
      this.gone.delete(target);
      if (covers) this.current.setFocus(target);
      this.restoreFocus();
    }
    return owner.defer(() => {
      this.fillings = this.fillings.filter((other) => other !== filling);
      this.arrange(slot);
      if (slot !== "editor") return;
      this.gone.add(target);
      if (isOverOverlay && this.current.hasOverlay() && this.current.getFocusedComponent() === target)
        this.current.setFocus(before);
      this.restoreFocus();
    });
  }

  put(
    owner: Caller,
    what: string,
    slot: SlotName,
    create: (() => Disposable) | undefined,
    options?: FillOptions,
  ): void {
    this.removers.get(what)?.();
    const component = create && this.attempt(owner, what, create);
    if (!component) return;
    const unfill = this.fill(owner, slot, this.guard(owner, what, component), options);
    const remove = owner.defer(() => {
      this.removers.delete(what);
      unfill();
      this.attempt(owner, what, () => component.dispose?.());
    });
    this.removers.set(what, remove);
  }

  private arrange(slot: SlotName): void {
    const all = this.fillings.filter((filling) => filling.slot === slot);
    const cover = all.findLast(({ covers }) => covers);
    const shown = cover ? [cover] : all.sort((a, b) => a.order - b.order);
    Object.assign(this.slots.get(slot) ?? {}, { children: shown.map(({ component }) => component) });
    this.current.requestRender();
  }

  /** What takes the keys unless an overlay does. */
  private input(): Component | null {
    const component = this.slots.get("editor")?.children.at(-1);
    return component ? unguarded(component) : null;
  }

  private restoreFocus(): void {
    const [focused, input] = [this.current.getFocusedComponent(), this.input()];
    if (focused === input) return;
    const isCovered = this.fillings.some(
      ({ slot, component }) => slot === "editor" && [component, unguarded(component)].includes(focused as Component),
    );
    if (!focused || isCovered || this.gone.has(focused)) this.current.setFocus(input);
  }

  private hasDialog(): boolean {
    return this.current.hasOverlay() || this.fillings.some(({ slot, covers }) => slot === "editor" && covers);
  }

  /** Tells whether the frame may be drawn. */
  private prepareFrame(): boolean {
    clearTimeout(this.laterFrame);
    this.laterFrame = undefined;
    this.restoreFocus();
    if (this.hasDialog()) return true;
    this.replayTypedAhead();
    return this.holds.size === 0;
  }

  /** Only to the editor: keys that were typed before a question showed must not answer it. */
  private replayTypedAhead(): void {
    while (this.typedAhead.length > 0 && this.input() && !this.hasDialog())
      this.input()?.handleInput?.(this.typedAhead.shift() ?? "");
  }

  private receive(given: string): ReturnType<TuiInputListener> {
    this.restoreFocus();
    this.replayTypedAhead();
    let data = given;
    for (const listener of [...this.listeners]) {
      const result = listener(data);
      data = result?.data ?? data;
      if (result?.consume || !data) return { consume: true };
    }
    if (this.current.getFocusedComponent()) return { data };
    if (matchesKey(data, "ctrl+c")) this.exit(EXIT_ON_INTERRUPT);
    else if (!/^\x1b\[(<|[\d;]*:3)/.test(data)) this.typedAhead.push(data); // all but the mouse and key releases
    return { consume: true };
  }

  /** A key's handler threw. */
  private blame(error: unknown): void {
    const focused = this.current.getFocusedComponent();
    const guard = focused && this.guards.get(focused);
    if (!guard) return this.notify(messageOf(error), "error");
    guard.call(() => {
      throw error;
    });
  }

  guard(owner: Caller, what: string, component: Component): Guard {
    const guard = new Guard(component, what, (work) => this.attempt(owner, what, work));
    if (component instanceof Object) this.guards.set(component, guard);
    return guard;
  }

  attempt<T>(owner: Caller, what: string, work: () => T): T | undefined {
    try {
      return owner.run(work);
    } catch (error) {
      const reported = this.reported.get(owner) ?? new Set();
      // Not at once, since a frame may be in the middle of laying out the transcript.
      if (!reported.has(what)) queueMicrotask(() => owner.report(error, what));
      this.reported.set(owner, reported.add(what));
      return undefined;
    }
  }

  notify(text: string, level: Notice["level"] = "info"): void {
    this.notices.add({ text: printableStyled(text), level });
  }

  showNotices(show: (notice: Notice) => void): () => void {
    return this.notices.showWith(show);
  }
}

/** The focus is on a plugin's own component, since plugins look at `tui.focusedComponent`. */
function unguarded(component: Component): Component {
  return "hasFailed" in component && "inner" in component ? (component.inner as Component) : component;
}
