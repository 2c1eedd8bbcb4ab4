import type { EntryOf } from "pi-lib/session";
import type { Theme } from "pi-lib/theme";
import type { Component } from "pi-lib/tui";
import type {
  KeybindingHints,
  MarkdownMessageType,
  MarkdownTransformer,
  MessageRenderer,
  ToolRenderers,
} from "pi-lib/tui-parts";
import type { Hook } from "pi-microkernel/plugin";
import type { ArgumentsOf } from "../core/tools/types.ts";

export type EntryRenderer = (
  entry: EntryOf<"custom">,
  options: KeybindingHints & { expanded: boolean },
  theme: Theme,
) => Component | undefined;

export type ToolRendererResolver = (
  toolName: string,
  next: () => ToolRenderers | undefined,
) => ToolRenderers | undefined;

/** What these give never throws: a fault is reported once under its plugin's name, and gives undefined. */
export interface Renderers {
  forMessage(customType: string): MessageRenderer | undefined;
  forEntry(customType: string): EntryRenderer | undefined;
  /** The same object for as long as the same functions draw the tool. */
  forTool(name: string): ToolRenderers | undefined;
  transformers(): MarkdownTransformer[];
}

declare module "../core/tools/types.ts" {
  interface ToolDefinition<Schema, Details> extends ToolRenderers<ArgumentsOf<Schema>, Details> {}
}

declare module "pi-microkernel/plugin" {
  interface Services {
    "tui:renderers": Renderers;
  }
  interface Pi {
    registerMessageRenderer<Details>(customType: string, renderer: MessageRenderer<Details>): void;
    registerEntryRenderer(customType: string, renderer: EntryRenderer): void;
    /** Changes Markdown as it is drawn: by default that of prompts, replies and thinking. A plugin has one. */
    registerMarkdownTransformer(
      transformer: MarkdownTransformer,
      options?: { messageTypes?: readonly MarkdownMessageType[] },
    ): void;
    /** Chooses how any tool is drawn. `next` gives the choice of the later resolvers, and then of the tool. */
    registerToolRenderer(resolver: ToolRendererResolver): void;
    /** How the tool of a name is drawn, for each renderer that the tool itself leaves out. */
    registerToolView(name: string, renderers: ToolRenderers): void;
  }
  interface Hooks {
    /** A renderer came or went. Notify. */
    renderers_changed: Hook;
  }
}
