/** The component for each kind of thing in the transcript, but tool calls. */
import { textOf } from "pi-lib/messages";
import type { EntryOf, SessionEntry } from "pi-lib/session";
import { type Component, Container, Spacer, Text, type TUI } from "pi-lib/tui";
import {
  AssistantMessageComponent,
  BashExecutionComponent,
  BranchSummaryMessageComponent,
  CompactionSummaryMessageComponent,
  CustomMessageComponent,
  imagesOf,
  keyHint,
  keyText,
  type MarkdownExtras,
  parseSkillBlock,
  printableDeep,
  printableStyled,
  SkillInvocationMessageComponent,
  theme,
  UserMessageComponent,
} from "pi-lib/tui-parts";
import type { AgentMessage, AssistantMessage } from "pi-microkernel/kernel";
import type { Notice } from "../../contracts/tui-screen.ts";
import type { Look } from "./item.ts";

const column = (children: Component[]): Component => Object.assign(new Container(), { children });
const extrasOf = ({ renderers }: Look, entry?: SessionEntry): MarkdownExtras => [
  renderers.transformers(),
  entry?.id,
  entry?.timestamp,
];

export function replyView(
  message: AssistantMessage,
  look: Look,
  isStreaming: boolean,
  entry?: SessionEntry,
): AssistantMessageComponent {
  const markdown = isStreaming ? look.streamingMarkdown : look.markdown;
  const view = new AssistantMessageComponent(
    undefined,
    look.hidesThinking,
    markdown,
    look.thinkingLabel,
    look.outputPad,
    ...extrasOf(look, entry),
  );
  view.updateContent(message, isStreaming);
  return view;
}

export function messageView(message: AgentMessage, look: Look, tui: TUI, entry?: SessionEntry): Component {
  const looks = [look.markdown, look.outputPad, ...extrasOf(look, entry)] as const;
  const folded = <View extends { setExpanded(expanded: boolean): void }>(view: View): View => {
    view.setExpanded(look.expanded);
    return view;
  };
  switch (message.role) {
    case "assistant":
      return replyView(message, look, false, entry);
    case "user": {
      const text = textOf(message.content);
      const skill = parseSkillBlock(text);
      const typed = skill ? skill.userMessage : text;
      return column([
        ...(skill ? [folded(new SkillInvocationMessageComponent(skill, ...looks))] : []),
        ...(typed ? [new UserMessageComponent(typed, ...looks)] : []),
        ...(typeof message.content === "string" ? [] : imagesOf(message.content, look)),
      ]);
    }
    case "custom":
      return folded(new CustomMessageComponent(message, look.renderers.forMessage(message.customType), ...looks));
    case "compactionSummary":
      return folded(new CompactionSummaryMessageComponent(message, ...looks));
    case "branchSummary":
      return folded(new BranchSummaryMessageComponent(message, ...looks));
    case "bashExecution": {
      const view = new BashExecutionComponent(message.command, tui, message.excludeFromContext, look.outputPad);
      view.appendOutput(message.output);
      view.setComplete(message.exitCode, message.cancelled, message, message.fullOutputPath, message.fullOutputError);
      return folded(view);
    }
    default:
      return column([]);
  }
}

export function entryView(entry: EntryOf<"custom">, { renderers, expanded }: Look): Component {
  const render = renderers.forEntry(entry.customType);
  const drawn = render?.(printableDeep(entry, printableStyled), { expanded, keyHint, keyText }, theme);
  return column(drawn ? [new Spacer(1), drawn] : []);
}

const NOTICES = { info: ["muted", ""], warning: ["warning", "Warning: "], error: ["error", "Error: "] } as const;

/** `isAdjacent` leaves out the blank line above it. */
export function noticeView({ text, level }: Notice, { outputPad }: Look, isAdjacent: boolean): Component {
  const [color, label] = NOTICES[level];
  return column([new Spacer(isAdjacent ? 0 : 1), new Text(theme.fg(color, label + text), outputPad, 0)]);
}
