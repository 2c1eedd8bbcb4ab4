import { Markdown } from "pi-lib/tui";
import { getMarkdownTheme } from "pi-lib/tui-parts";
import type { Pi } from "pi-microkernel/plugin";

declare module "pi-microkernel/plugin" {
  interface Services {
    "tui:warm-up": true;
  }
}

/** After the first screen, and before anyone has typed a prompt. */
const DELAY_MS = 300;

export default function warmUp(pi: Pi): void {
  pi.provide("tui:warm-up", true);
  pi.on("session_ready", (_, ctx) => {
    const steps = [
      () => new Markdown("A *first* prompt", 0, 0, getMarkdownTheme()).render(80),
      // The prompt reports an API that is missing or broken.
      () => ctx.model && pi.load(`api:${ctx.model.api}`).catch(() => {}),
    ];
    // One at a time, so that a key waits for at most one.
    const timers = steps.map((step, at) => setTimeout(step, DELAY_MS + at * 50).unref());
    pi.defer(() => timers.forEach(clearTimeout));
  });
}
