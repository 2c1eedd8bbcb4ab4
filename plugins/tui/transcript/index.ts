import { renderMermaid } from "pi-lib/mermaid";
import { type Component, type MarkdownTheme, setImageTranscoder, TuiMainScreen } from "pi-lib/tui";
import { getMarkdownTheme, OwnedValues, printableStyled, theme } from "pi-lib/tui-parts";
import type { Pi } from "pi-microkernel/plugin";
import { Feed } from "./feed.ts";
import type { Look } from "./item.ts";
import { noticeView } from "./views.ts";

export default function transcript(pi: Pi): void {
  const screen = pi.use("screen");
  const settings = pi.use("settings");
  const logs = pi.use("session-log");
  const renderers = pi.use("tui:renderers");
  const { tui } = screen;
  const state = screen.keep("transcript", () => ({ expanded: false }));
  const labels = pi.keep("labels", () => new OwnedValues<string>());
  let look: Look | undefined;
  let lastInfo: Component | undefined;

  function createLook(): Look {
    const plain: MarkdownTheme = {
      ...getMarkdownTheme(),
      codeBlockIndent: settings.get("markdown.codeBlockIndent"),
      showLinkUrls: settings.get("markdown.showLinkUrls"),
    };
    const withDiagrams: MarkdownTheme = {
      ...plain,
      renderDiagram: (code, lang, width) => (lang === "mermaid" ? renderMermaid(code, width, theme) : undefined),
    };
    const diagrams = settings.get("markdown.mermaid");
    return {
      renderers,
      expanded: state.expanded,
      thinkingLabel: labels.values.get("thinking"),
      hidesThinking: settings.get("hideThinkingBlock"),
      outputPad: settings.get("outputPad"),
      showImages: settings.get("terminal.showImages"),
      imageWidthCells: settings.get("terminal.imageWidthCells"),
      markdown: diagrams === "off" ? plain : withDiagrams,
      streamingMarkdown: diagrams === "streaming" ? withDiagrams : plain,
    };
  }

  const feed = new Feed(() => (look ??= createLook()), tui, pi.use("session").cwd);

  function restyle(): void {
    look = undefined;
    tui.requestRender();
  }

  function reload(): void {
    feed.load(logs.current.buildContextEntries(), pi.use("conversation").activity() === "run");
    tui.requestRender();
  }

  function setExpanded(expanded: boolean): void {
    state.expanded = expanded;
    restyle();
  }

  setImageTranscoder((data) => (require("pi-lib/to-png") as typeof import("pi-lib/to-png")).toPng(data));
  labels.onChange = restyle;
  pi.fillSlot("transcript", feed.list);
  pi.on("session_start", () => {
    reload();
    const stop = pi.defer(
      screen.showNotices((notice) => {
        const isAdjacent = notice.level === "info" && lastInfo !== undefined && feed.list.at(-1) === lastInfo;
        const item = feed.add((current) => noticeView(notice, current, isAdjacent));
        lastInfo = notice.level === "info" ? item : undefined;
        tui.requestRender();
      }),
    );
    // What is said while the session ends belongs on the next screen.
    pi.on("session_shutdown", stop);
  });
  pi.on("session_tree", reload);
  for (const hook of ["settings_changed", "renderers_changed", "plugins_changed", "resources_changed"] as const)
    pi.on(hook, restyle);
  pi.on("session_event", ({ event }) => {
    feed.take(event);
    if (event.type === "compaction_end") {
      const entry = event.result && logs.current.lastOnBranch("compaction");
      if (entry) feed.addEntry(entry);
      else if (event.aborted) screen.notify("Compaction was stopped.");
      else if (event.errorMessage) screen.notify(event.errorMessage, "error");
    }
    if (event.type.endsWith("_update")) screen.drawLater();
    // The end of a run is what the user waits for, so it does not wait for the next frame.
    else if (event.type === "agent_settled") setImmediate(() => tui.renderNow());
    else tui.requestRender();
  });

  pi.registerAction("app.tools.expand", {
    description: "Expand or fold tool output",
    keys: ["ctrl+o"],
    handler() {
      setExpanded(!state.expanded);
      // What has scrolled off cannot be changed, so it is printed again to be read.
      if (state.expanded && tui instanceof TuiMainScreen) tui.reprint();
    },
  });
  pi.registerAction("app.thinking.toggle", {
    description: "Show or hide thinking",
    keys: ["ctrl+t"],
    handler: () => settings.set("hideThinkingBlock", !settings.get("hideThinkingBlock")),
  });
  pi.provide("tui:transcript", {
    reload,
    isExpanded: () => state.expanded,
    add(component) {
      feed.list.addChild(component);
      tui.requestRender();
    },
  });
  pi.attachUI({
    getToolsExpanded: () => () => state.expanded,
    setToolsExpanded: () => setExpanded,
    setHiddenThinkingLabel: (caller) => (label) => labels.set(caller, "thinking", label && printableStyled(label)),
  });
}
