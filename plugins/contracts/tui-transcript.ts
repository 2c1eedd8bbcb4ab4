import type { Component } from "pi-lib/tui";

declare module "pi-microkernel/plugin" {
  interface Services {
    "tui:transcript": {
      /** Shows a component at the end. It is no part of the session. */
      add(component: Component): void;
      /** Reads the current branch again. */
      reload(): void;
      isExpanded(): boolean;
    };
  }
  interface Settings {
    hideThinkingBlock: boolean;
    outputPad: number;
    "terminal.showImages": boolean;
    "terminal.imageWidthCells": number;
    "markdown.codeBlockIndent": string;
    "markdown.mermaid": "off" | "final" | "streaming";
    "markdown.showLinkUrls": boolean;
  }
  interface UI {
    getToolsExpanded(): boolean;
    setToolsExpanded(expanded: boolean): void;
    /** What stands for hidden thinking, until this plugin unloads or passes nothing. */
    setHiddenThinkingLabel(label?: string): void;
  }
}
