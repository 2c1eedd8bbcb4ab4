import { excerpt, Picker, TreeSelectorComponent } from "pi-lib/pickers";
import { type CommandContext, type Pi, printable } from "pi-microkernel/plugin";
import type { NavigateOptions } from "../../contracts/session-navigation.ts";

const [PLAIN, SUMMARY, GUIDED] = ["No summary", "Summarize it", "Summarize it, with my instructions"];

const flash = (pi: Pi, text: string): void => pi.use("scope").get("tui:status")?.flash(text);

function pickEntry(pi: Pi, { ui }: CommandContext, selectedId: string | undefined): Promise<string | undefined> {
  const log = pi.use("session-log").current;
  return ui.custom<string | undefined>((tui, _theme, _keys, done) => {
    const picker = new TreeSelectorComponent(
      log.getTree(),
      log.getLeafId(),
      tui.terminal.rows,
      done,
      () => done(undefined),
      (id, label) => log.appendLabelChange(id, label),
      selectedId,
      pi.use("settings").get("treeFilterMode"),
    );
    picker.onCopy = (text = "") =>
      import("pi-lib/clipboard")
        .then(({ copyToClipboard }) => copyToClipboard(printable(text), pi.use("host").env))
        .then(() => picker.say("Copied"))
        .finally(() => tui.requestRender());
    return picker;
  });
}

/** Undefined if the user backs out. */
async function askAboutSummary(pi: Pi, { ui }: CommandContext, targetId: string): Promise<NavigateOptions | undefined> {
  const { entries } = pi.use("session-log").current.divergeFrom(targetId);
  // The setting is undefined when the plugin that summarizes is absent.
  const isOffered = pi.use("settings").get("branchSummary.skipPrompt") === false;
  if (!isOffered || !entries.some(({ type }) => type === "message")) return {};
  const title = "Take along a summary of the branch that you leave?\nThe branch stays in the tree either way.";
  const answer = await ui.select(title, [PLAIN, SUMMARY, GUIDED]);
  if (answer !== GUIDED) return answer === undefined ? undefined : { summarize: answer === SUMMARY };
  const customInstructions = await ui.editor("What should the summary keep?");
  return customInstructions === undefined ? undefined : { summarize: true, customInstructions };
}

export async function tree(pi: Pi, ctx: CommandContext): Promise<void> {
  if (pi.use("session-log").current.countOfType("message") === 0) return flash(pi, "This session has no messages yet");
  for (let id = await pickEntry(pi, ctx, undefined); id; id = await pickEntry(pi, ctx, id)) {
    const options = await askAboutSummary(pi, ctx, id);
    if (!options) continue;
    await pi.use("scope").get("conversation")?.abort();
    const { cancelled } = await ctx.navigateTree(id, options);
    return flash(pi, cancelled ? "You are where you were" : "The session goes on from here");
  }
}

export async function fork(pi: Pi, { ui }: CommandContext): Promise<void> {
  const control = await pi.load("session-control");
  const messages = control.forkMessages();
  if (messages.length === 0) return flash(pi, "This session has no messages yet");
  const id = await ui.custom<string | undefined>((_tui, _theme, _keys, done) =>
    new Picker<(typeof messages)[number]>({
      title: "Fork",
      subtitle: () => "from before which message?",
      items(query) {
        const words = query.toLowerCase().split(/\s+/);
        return messages.filter(({ text }) => words.every((word) => text.toLowerCase().includes(word)));
      },
      row: ({ text }) => ({ text: excerpt(text) }),
      onSelect: ({ entryId }) => done(entryId),
      onCancel: () => done(undefined),
    }).refresh((message) => message === messages.at(-1)),
  );
  if (id) await control.fork(id);
}
