import { messageOf, Owner } from "../kernel/index.ts";
import type { Host } from "./api.ts";
import { printable } from "./input/text.ts";

/** Gives the process to a host: calls its `main` service, closes it, and exits. A failure is printed, with status 1. */
export async function runMain(starting: Host | Promise<Host>): Promise<never> {
  let exitCode = 1;
  try {
    const host = await starting;
    // A plugin's stray timer or promise costs only itself. Node sends unhandled rejections here too.
    process.on("uncaughtException", (error: NodeJS.ErrnoException) => {
      if (error?.code === "EPIPE" && !Owner.current()) return;
      const owner = Owner.current();
      if (owner) owner.report(error, "a timer or promise of its own");
      else host.scope.warn(`Unexpected error: ${error?.stack ?? error}`);
    });
    try {
      exitCode = await unlessStalled((await host.scope.load("main"))());
    } finally {
      await unlessStalled(host.scope.close());
    }
  } catch (error) {
    const shown = process.env.PI_DEBUG ? ((error as Error).stack ?? error) : error;
    process.stderr.write(`Error: ${printable(messageOf(shown))}\n`);
  }
  // Exiting outright is what keeps a plugin's forgotten timer from holding the process.
  process.exit(exitCode);
}

/** Node exits with 0 when nothing is left that could settle `work`, which would pass for success. */
function unlessStalled<T>(work: Promise<T>): Promise<T> {
  const text =
    "The work cannot finish: a plugin's handler, command or tool returned a promise that never settles. Try --no-extensions to find which.";
  return Promise.race([work, new Promise<never>((_, fail) => process.once("beforeExit", () => fail(new Error(text))))]);
}
