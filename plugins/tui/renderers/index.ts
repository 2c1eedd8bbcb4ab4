import type { Component } from "pi-lib/tui";
import type {
  MarkdownMessageType,
  MarkdownTransformer,
  MessageRenderer,
  ToolRenderContext,
  ToolRenderers,
} from "pi-lib/tui-parts";
import { type Caller, type Pi, Ranked } from "pi-microkernel/plugin";
import type { EntryRenderer, ToolRendererResolver } from "../../contracts/tui-renderers.ts";
import type { Guarded } from "../../contracts/tui-screen.ts";

const USUAL_TYPES: MarkdownMessageType[] = ["user", "assistant", "assistant-thinking"];

export default function renderers(pi: Pi): void {
  const screen = pi.use("screen");
  const tools = pi.use("tools");
  const changed = pi.hook("renderers_changed", "notify");
  const messages = new Ranked<MessageRenderer>();
  const entries = new Ranked<EntryRenderer>();
  const transformers = new Ranked<MarkdownTransformer>();
  const resolvers = new Ranked<ToolRendererResolver[]>();
  const views = new Ranked<ToolRenderers>();
  const resolved = new Map<string, { from: unknown[]; renderers: ToolRenderers | undefined }>();
  /** The functions that `guarded` made, which a resolver may hand on. */
  const safe = new WeakSet<object>();

  function guarded<Args extends unknown[]>(
    owner: Caller,
    what: string,
    render: (...args: Args) => Component | undefined,
  ) {
    return (...args: Args): Component | undefined => {
      const component = screen.attempt(owner, what, () => render(...args));
      return component && !owner.isBuiltin ? screen.guard(owner, what, component) : component;
    };
  }

  function guardTool(
    owner: Caller | undefined,
    name: string,
    given: ToolRenderers | undefined,
  ): ToolRenderers | undefined {
    if (!owner || !given) return undefined;
    const result: Record<string, unknown> = given.renderShell ? { renderShell: given.renderShell } : {};
    for (const slot of ["renderCall", "renderResult"] as const) {
      const render = given[slot] as ((...args: unknown[]) => Component) | undefined;
      if (!render) continue;
      const draw = guarded(owner, `${slot} of "${name}"`, (...args: unknown[]) => {
        const context = args.pop() as ToolRenderContext;
        const lastComponent = (context.lastComponent as Guarded | undefined)?.inner ?? context.lastComponent;
        return render.call(given, ...args, { ...context, lastComponent });
      });
      result[slot] = safe.has(render) ? render : draw;
      safe.add(draw);
    }
    return Object.keys(result).length > 0 ? result : undefined;
  }

  function forTool(name: string): ToolRenderers | undefined {
    const [definition, view] = [tools.definition(name), views.winner(name)];
    const from = [definition, view, resolvers.version];
    const known = resolved.get(name);
    if (known?.from.every((source, index) => source === from[index])) return known.renderers;
    const chain = resolvers.winners().flatMap(({ owner, value }) => value.map((resolve) => ({ owner, resolve })));
    const step = (index: number): ToolRenderers | undefined => {
      const link = chain[index];
      if (link) {
        const next = (): ToolRenderers | undefined => step(index + 1);
        const choice = screen.attempt(link.owner, "its tool renderer", () => ({ given: link.resolve(name, next) }));
        return choice ? guardTool(link.owner, name, choice.given) : next();
      }
      const [inherited, own] = [
        guardTool(view?.owner, name, view?.value),
        guardTool(tools.ownerOf(name), name, definition as ToolRenderers),
      ];
      return (inherited ?? own) && { ...inherited, ...own };
    };
    resolved.set(name, { from, renderers: step(0) });
    return resolved.get(name)?.renderers;
  }

  function register<T>(table: Ranked<T>, caller: Caller, name: string, value: T): void {
    caller.defer(() => changed({}));
    table.add(caller, name, value);
    void changed({});
  }

  pi.provide(
    "tui:renderers",
    {
      forTool,
      forMessage: (type) => messages.winner(type)?.value,
      forEntry: (type) => entries.winner(type)?.value,
      transformers: () => transformers.winners().map(({ value }) => value),
    },
    {
      verbs: {
        registerMessageRenderer: (caller) => (type, render) =>
          register(messages, caller, type, guarded(caller, `the renderer of "${type}"`, render as MessageRenderer)),
        registerEntryRenderer: (caller) => (type, render) =>
          register(entries, caller, type, guarded(caller, `the renderer of "${type}"`, render)),
        registerMarkdownTransformer: (caller) => (transform, options) =>
          register(transformers, caller, caller.name, (markdown, context) => {
            if (!(options?.messageTypes ?? USUAL_TYPES).includes(context.messageType)) return markdown;
            const result = screen.attempt(caller, "its Markdown transformer", () => transform(markdown, context));
            return typeof result === "string" ? result : markdown;
          }),
        registerToolRenderer: (caller) => (resolve) =>
          register(resolvers, caller, caller.name, [...(resolvers.winner(caller.name)?.value ?? []), resolve]),
        registerToolView: (caller) => (name, view) => register(views, caller, name, view),
      },
    },
  );
}
