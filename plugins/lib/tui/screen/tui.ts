/** What both screens share: focus, input, when to draw, and giving the terminal back. */
import { type Component, isFocusable } from "../components/component.ts";
import { Container } from "../components/container.ts";
import { isKeyRelease, matchesKey } from "../input/keys.ts";
import { getCapabilities, setCellDimensions } from "../terminal/capabilities.ts";
import {
  ColorQueries,
  type ColorQueryOptions,
  parseTerminalColorSchemeReport,
  type TerminalColorScheme,
  type TerminalColors,
} from "../terminal/color-query.ts";
import { KittyUploads } from "../terminal/images.ts";
import type { Terminal } from "../terminal/process-terminal.ts";
import { watchProcess } from "../terminal/signals.ts";
import { type OverlayHandle, type OverlayOptions, Overlays } from "./overlays.ts";
import { prepareLine, type ScreenLine } from "./screen-line.ts";

export type TuiMode = "regular" | "fullscreen";
export type TuiInputListenerResult = { consume?: boolean; data?: string } | undefined;
export type TuiInputListener = (data: string) => TuiInputListenerResult;
export interface TuiStopOptions {
  /** Prints nothing on the way out, because another screen or program takes over. */
  preserveScreen?: boolean;
}
/** Either screen, as components see it. */
export type TUI = Pick<TuiBase, keyof TuiBase>;
export interface ViewportTUI extends TUI {
  setLayoutRoot(component: Component | undefined): void;
}

/** The time between frames that no key asked for. */
const FRAME_INTERVAL_MS = 33;

export function isViewportTUI(tui: TUI): tui is ViewportTUI {
  return "setLayoutRoot" in tui;
}

export abstract class TuiBase extends Container {
  abstract readonly mode: TuiMode;
  terminal: Terminal;
  /** Called on Shift+Ctrl+D. */
  onDebug?: () => void;
  /** Hears what input handlers throw. Without it, they throw on. */
  onError?: (error: unknown) => void;
  protected focusedComponent: Component | null = null;
  protected stopped = true;
  protected fullRedrawCount = 0;
  protected readonly overlays: Overlays = new Overlays(this);
  protected readonly uploads = new KittyUploads();
  private showHardwareCursor: boolean;
  private clearOnShrink = false;
  private readonly inputListeners = new Set<TuiInputListener>();
  private readonly schemeListeners = new Set<(scheme: TerminalColorScheme) => void>();
  private readonly colorQueries = new ColorQueries();
  private wantsSchemeReports = false;
  private onSuspendSignal: (() => void) | undefined;
  private unwatchProcess: (() => void) | undefined;
  private timer: NodeJS.Timeout | undefined;
  private immediate: NodeJS.Immediate | undefined;
  private nextFrameAt = 0;
  private prepared = { key: "", lines: new Map<string, ScreenLine>() };

  constructor(terminal: Terminal, showHardwareCursor = false, _logDirectory?: string) {
    super();
    this.terminal = terminal;
    this.showHardwareCursor = showHardwareCursor;
  }

  protected abstract doRender(): void;
  /** Forgets what the terminal shows, so that the next frame writes every row. */
  protected abstract resetRenderState(): void;
  /** The sequences that begin and end this screen's use of the terminal. */
  protected abstract enter(): string;
  protected abstract leave(options: TuiStopOptions): string;

  /** Tells whether the screen itself used the input. */
  protected handleScreenInput(_data: string): boolean {
    return false;
  }

  get fullRedraws(): number {
    return this.fullRedrawCount;
  }

  getShowHardwareCursor(): boolean {
    return this.showHardwareCursor;
  }

  setShowHardwareCursor(enabled: boolean): void {
    this.showHardwareCursor = enabled;
    this.requestRender();
  }

  getClearOnShrink(): boolean {
    return this.clearOnShrink;
  }

  /** Whether the regular screen brings earlier rows back down when its content shrinks, or leaves rows empty. */
  setClearOnShrink(enabled: boolean): void {
    this.clearOnShrink = enabled;
  }

  getFocusedComponent(): Component | null {
    return this.focusedComponent;
  }

  setFocus(component: Component | null): void {
    if (isFocusable(this.focusedComponent)) this.focusedComponent.focused = false;
    this.focusedComponent = component ?? null;
    if (isFocusable(this.focusedComponent)) this.focusedComponent.focused = true;
    this.requestRender();
  }

  showOverlay(component: Component, options?: OverlayOptions): OverlayHandle {
    return this.overlays.show(component, options);
  }

  hideOverlay(): void {
    this.overlays.removeFront();
  }

  hasOverlay(): boolean {
    return this.overlays.anyVisible;
  }

  override invalidate(): void {
    super.invalidate();
    for (const component of this.overlays.components) component.invalidate?.();
  }

  /** A listener sees input before the focused component, and may change or consume it. */
  addInputListener(listener: TuiInputListener): () => void {
    this.inputListeners.add(listener);
    return () => this.removeInputListener(listener);
  }

  removeInputListener(listener: TuiInputListener): void {
    this.inputListeners.delete(listener);
  }

  onTerminalColorSchemeChange(listener: (scheme: TerminalColorScheme) => void): () => void {
    this.schemeListeners.add(listener);
    return () => void this.schemeListeners.delete(listener);
  }

  setTerminalColorSchemeNotifications(enabled: boolean): void {
    if (enabled !== this.wantsSchemeReports && !this.stopped) this.terminal.write(`\x1b[?2031${enabled ? "h" : "l"}`);
    this.wantsSchemeReports = enabled;
  }

  queryTerminalColors(options: ColorQueryOptions): Promise<TerminalColors> {
    return this.colorQueries.ask((data) => this.terminal.write(data), options);
  }

  /** Replaces `suspend` as the answer to SIGTSTP. */
  setSuspendSignalHandler(handler: (() => void) | undefined): void {
    this.onSuspendSignal = handler;
  }

  start(): void {
    if (!this.stopped) return;
    this.stopped = false;
    this.unwatchProcess = watchProcess({
      restore: () => this.stop({ preserveScreen: true }),
      suspend: () => (this.onSuspendSignal ? this.onSuspendSignal() : this.pause(process.pid)),
    });
    this.uploads.forget();
    // The alternate screen has keyboard modes of its own, so the terminal starts and stops within it.
    this.terminal.write(this.enter());
    this.terminal.start(
      (data) => this.receive(data),
      () => this.renderSoon(),
    );
    const askCellSize = getCapabilities().images ? "\x1b[16t" : "";
    this.terminal.write(`\x1b[?25l${askCellSize}${this.wantsSchemeReports ? "\x1b[?2031h" : ""}`);
    this.renderSoon();
  }

  stop(options: TuiStopOptions = {}): void {
    if (this.stopped) return;
    if (this.mode === "regular") this.renderNow();
    this.stopped = true;
    this.cancelFrame();
    this.unwatchProcess?.();
    this.terminal.stop();
    this.terminal.write(`${this.wantsSchemeReports ? "\x1b[?2031l" : ""}${this.leave(options)}\x1b[?25h`);
  }

  /** Hands the terminal to the shell as Ctrl+Z does, and takes it back when the job continues. */
  suspend(onResume?: () => void): void {
    if (process.platform === "win32") return;
    this.pause(0);
    onResume?.();
  }

  private pause(pid: number): void {
    this.stop({ preserveScreen: true });
    // Returns when the process continues, or at once where no shell controls the job.
    process.kill(pid, "SIGTSTP");
    this.start();
  }

  private takeReport(data: string): boolean {
    if (data.length < 5) return false;
    const scheme = parseTerminalColorSchemeReport(data);
    if (scheme) for (const listener of this.schemeListeners) listener(scheme);
    const [, height, width] = /^\x1b\[6;([1-9]\d*);([1-9]\d*)t$/.exec(data) ?? [];
    if (width) {
      setCellDimensions({ widthPx: Number(width), heightPx: Number(height) });
      this.invalidate();
      this.requestRender();
    }
    return Boolean(scheme ?? width) || this.colorQueries.take(data);
  }

  private receive(input: string): void {
    try {
      if (this.takeReport(input)) return;
      let data = input;
      const isMouse = data.startsWith("\x1b[<");
      if (!isMouse && (!isKeyRelease(data) || this.focusedComponent?.wantsKeyRelease)) this.renderSoon();
      for (const listener of [...this.inputListeners]) {
        const result = listener(data);
        data = result?.data ?? data;
        if (result?.consume || !data) return;
      }
      if (this.handleScreenInput(data) || isMouse) return;
      if (isKeyRelease(data) && !this.focusedComponent?.wantsKeyRelease) return;
      if (this.onDebug && matchesKey(data, "shift+ctrl+d")) this.onDebug();
      else this.focusedComponent?.handleInput?.(data);
    } catch (error) {
      if (!this.onError) throw error;
      this.onError(error);
    }
  }

  /** Asks for a frame. Requests that come in quick succession share one. `force` writes every row again. */
  requestRender(force = false): void {
    if (force) this.resetRenderState();
    if (this.stopped || this.isFramePending) return;
    const draw = () => {
      const startedAt = performance.now();
      this.renderNow();
      // Slow frames are spaced out, which leaves time for input.
      this.nextFrameAt = startedAt + Math.max(FRAME_INTERVAL_MS, Math.min(250, 3 * (performance.now() - startedAt)));
    };
    const waitMs = this.nextFrameAt - performance.now();
    if (waitMs > 0) this.timer = setTimeout(draw, waitMs);
    else this.immediate = setImmediate(draw);
  }

  /** Draws as soon as the input at hand is dealt with. */
  protected renderSoon(): void {
    if (!this.stopped) this.immediate ??= setImmediate(() => this.renderNow());
  }

  renderNow(force = false): void {
    if (force) this.resetRenderState();
    this.cancelFrame();
    if (!this.stopped) this.doRender();
  }

  private get isFramePending(): boolean {
    return Boolean(this.timer ?? this.immediate);
  }

  private cancelFrame(): void {
    clearTimeout(this.timer);
    clearImmediate(this.immediate);
    this.timer = this.immediate = undefined;
  }

  /** Makes lines ready for the terminal, reusing the last frame's work on those that it also had. */
  protected prepare(lines: readonly string[], width: number): ScreenLine[] {
    const key = `${width} ${this.showHardwareCursor}`;
    const known = this.prepared.key === key ? this.prepared.lines : undefined;
    this.prepared = { key, lines: new Map() };
    return lines.map((line) => {
      const ready = known?.get(line) ?? prepareLine(line, width, this.showHardwareCursor);
      this.prepared.lines.set(line, ready);
      return ready;
    });
  }
}
