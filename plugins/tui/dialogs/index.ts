import type { OverlayOptions } from "pi-lib/tui";
import {
  type Disposable,
  ExtensionEditorComponent,
  ExtensionInputComponent,
  ExtensionSelectorComponent,
  theme,
} from "pi-lib/tui-parts";
import type { Caller, Pi } from "pi-microkernel/plugin";
import type { Blocked, CustomOptions } from "../../contracts/tui-dialogs.ts";
import type { Guarded } from "../../contracts/tui-screen.ts";
import type { DialogOptions } from "../../core/ui/index.ts";

type Factory<T> = (done: (result?: T) => void) => Disposable | Promise<Disposable>;

export default function dialogs(pi: Pi): void {
  const screen = pi.use("screen");
  const scope = pi.use("scope");
  const keys = pi.use("tui:keys");
  const { tui } = screen;
  const state = pi.keep("state", () => ({
    /** The components that are open, each with the function that cancels it. */
    open: new Map<Guarded, () => void>(),
    waits: new Map<Guarded, Blocked>(),
    /** Aborted to withdraw every question, shown or waiting. */
    round: new AbortController(),
    questions: Promise.resolve() as Promise<unknown>,
  }));

  function place(owner: Caller, guard: Guarded, { overlay, overlayOptions, onHandle }: CustomOptions): () => void {
    const live = (read: () => OverlayOptions): OverlayOptions =>
      new Proxy({}, { get: (_, key: keyof OverlayOptions) => screen.attempt(owner, "overlayOptions()", read)?.[key] });
    if (!overlay) return screen.fill(owner, "editor", guard, { covers: true });
    const given = typeof overlayOptions === "function" ? live(overlayOptions) : overlayOptions;
    const handle = tui.showOverlay(guard, given ?? { width: (guard.inner as { width?: number }).width });
    onHandle?.(handle);
    return () => handle.hide();
  }

  function show<T>(
    owner: Caller,
    factory: Factory<T>,
    options: CustomOptions & { signal?: AbortSignal } = {},
  ): Promise<T | undefined> {
    const { signal } = options;
    if (screen.hasEnded || signal?.aborted) return Promise.resolve(undefined);
    if (!screen.isOpen) scope.get("tui:display")?.open();
    return new Promise((resolve, reject) => {
      let isDone = false;
      let takeDown = (): void => {};
      const cancel = (): void => done();
      const done = (result?: T): void => {
        if (isDone) return;
        isDone = true;
        resolve(result);
        signal?.removeEventListener("abort", cancel);
        queueMicrotask(() => forget());
        takeDown();
      };
      const forget = owner.defer(cancel);
      signal?.addEventListener("abort", cancel);
      const mount = (component: Disposable): void => {
        const dispose = (): void => screen.attempt(owner, "dispose()", () => component?.dispose?.());
        if (isDone) return dispose();
        if (typeof component?.render !== "function")
          throw new TypeError("The factory of ui.custom() must return a component.");
        const guard = screen.guard(owner, "its dialog", component);
        const remove = place(owner, guard, options);
        state.open.set(guard, cancel);
        if (options.blocked) state.waits.set(guard, options.blocked);
        takeDown = () => {
          state.waits.delete(guard);
          state.open.delete(guard);
          remove();
          dispose();
        };
        if (isDone) takeDown();
      };
      const fail = (error: unknown): void => {
        reject(error);
        done();
      };
      try {
        const made = factory(done);
        if (made instanceof Promise) made.then(mount).catch(fail);
        else mount(made);
      } catch (error) {
        fail(error);
      }
    });
  }

  /** Questions wait their turn, so that a key meant for one never answers another that has just covered it. */
  function ask<T>(owner: Caller, factory: Factory<T>, dialog?: DialogOptions): Promise<T | undefined> {
    const signal = AbortSignal.any([state.round.signal, ...(dialog?.signal ? [dialog.signal] : [])]);
    const answer = state.questions.then(() =>
      show(owner, factory, { signal, blocked: { kind: dialog?.blockedKind ?? "question" } }),
    );
    state.questions = answer.catch(() => {}); // the caller gets the failure
    return new Promise((resolve, reject) => {
      if (signal.aborted) resolve(undefined);
      signal.addEventListener("abort", () => resolve(undefined));
      answer.then(resolve, reject);
    });
  }

  const select = (owner: Caller, title: string, options: string[], dialog?: DialogOptions, description?: string) => {
    if (dialog?.isSearchable)
      return ask<string>(
        owner,
        async (done) => (await import("pi-lib/pickers")).textPicker(title, options, done),
        dialog,
      );
    const looks = {
      tui,
      description,
      timeout: dialog?.timeout,
      onToggleToolsExpanded: () => keys.run("app.tools.expand"),
    };
    return ask<string>(
      owner,
      (done) => new ExtensionSelectorComponent(title, options, done, () => done(), looks),
      dialog,
    );
  };

  // A component that has thrown may be past closing itself.
  pi.defer(
    tui.addInputListener((data) => {
      const [, cancel] = [...state.open].findLast(([guard]) => guard.hasFailed) ?? [];
      if (!cancel || !keys.bindings.matches(data, "tui.select.cancel")) return undefined;
      cancel();
      return { consume: true };
    }),
  );
  pi.on("forced_stop", () => {
    [...state.open.values()].at(-1)?.();
    state.round.abort();
    state.round = new AbortController();
  });

  pi.provide("tui:dialogs", { blocked: () => [...state.waits.values()].at(-1) });
  pi.attachUI({
    select: (owner) => (title, options, dialog) => select(owner, title, options, dialog),
    confirm: (owner) => async (title, message, dialog) =>
      (await select(owner, title, ["Yes", "No"], { blockedKind: "permission", ...dialog }, message)) === "Yes",
    input: (owner) => (title, placeholder, dialog) =>
      ask<string>(
        owner,
        (done) => new ExtensionInputComponent(title, placeholder, done, () => done(), { ...dialog, tui }),
        dialog,
      ),
    editor: (owner) => (title, prefill, dialog) =>
      ask<string>(
        owner,
        (done) => {
          const command = scope.get("tui:external-editor")?.command();
          return new ExtensionEditorComponent(tui, keys.bindings, title, prefill, done, () => done(), {}, command);
        },
        dialog,
      ),
    // As in the other modes, a cancelled component gives undefined whatever its type says.
    custom: (owner) => (factory, options) =>
      show<unknown>(owner, (done) => factory(tui, theme, keys.bindings, done), options) as Promise<never>,
  });
}
