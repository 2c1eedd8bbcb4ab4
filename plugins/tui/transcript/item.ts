import type { Component, MarkdownTheme, TuiMouseEvent, TuiMouseEventResult } from "pi-lib/tui";
import type { ToolExecutionOptions } from "pi-lib/tui-parts";
import type { Renderers } from "../../contracts/tui-renderers.ts";

/** How the transcript is to look, and what its items are made with. Any change makes a new one. */
export interface Look extends Required<ToolExecutionOptions> {
  expanded: boolean;
  hidesThinking: boolean;
  thinkingLabel: string | undefined;
  markdown: MarkdownTheme;
  /** For a reply that is still coming. */
  streamingMarkdown: MarkdownTheme;
  renderers: Renderers;
}

/** A place in the transcript. Its component is made when it first shows, and again if it shows after the look has changed. */
export class Item<Made extends Component = Component> implements Component {
  #made: Made | undefined;
  #madeFor: Look | undefined;

  /** @param make Gets the last component, to use again if that has state. */
  constructor(
    private readonly look: () => Look,
    private readonly make: (look: Look, last: Made | undefined) => Made,
  ) {}

  get component(): Made {
    const look = this.look();
    if (!this.#made || look !== this.#madeFor) this.#made = this.make(look, this.#made);
    this.#madeFor = look;
    return this.#made;
  }

  render(width: number): readonly string[] {
    return this.component.render(width);
  }

  invalidate(): void {
    this.#madeFor = undefined;
  }

  handleMouse(event: TuiMouseEvent): TuiMouseEventResult | undefined {
    return this.component.handleMouse?.(event);
  }
}
