const ENDING_SIGNALS = ["SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT"] as const;

/** Calls `restore` before the process ends, and `suspend` on SIGTSTP. Returns the function that stops watching. */
export function watchProcess({ restore, suspend }: { restore(): void; suspend(): void }): () => void {
  const end = (signal: NodeJS.Signals) => {
    // Another listener means to end the process in its own way, and `exit` follows.
    if (process.listenerCount(signal) > 1) return;
    restore();
    process.kill(process.pid, signal);
  };
  const listeners = new Map<string, (signal: NodeJS.Signals) => void>(ENDING_SIGNALS.map((signal) => [signal, end]));
  listeners.set("exit", restore).set("SIGTSTP", suspend);
  const emitter: NodeJS.EventEmitter = process;
  for (const [name, listener] of listeners) emitter.prependListener(name, listener);
  return () => {
    for (const [name, listener] of listeners) emitter.off(name, listener);
  };
}
