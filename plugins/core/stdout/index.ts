import { fstatSync, writeFileSync } from "node:fs";
import type { Pi } from "pi-microkernel/plugin";

export interface Stdout {
  readonly isTerminal: boolean;
  /** Writes soon, in order. Returns a promise when the reader has fallen behind: wait for it before writing much more. */
  write(text: string): Promise<void> | undefined;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    stdout: Stdout;
  }
}

const BATCH_CHARS = 64 * 1024;
const EXIT_ON_CLOSED_PIPE = 141;

export default function stdout(pi: Pi): void {
  const { scope } = pi.use("host");
  // Kept, so that no stray print slips into the output, and none of it is reordered, during a reload.
  const output = pi.keep(
    "output",
    () =>
      new BatchedOutput((error) => {
        if (error.code !== "EPIPE") {
          scope.warn(`Cannot write the output: ${error.message}`);
          // The last write may fail after the mode has given its exit code.
          process.once("exit", () => {
            process.exitCode ||= 1;
          });
        }
        scope.get("exit")?.(error.code === "EPIPE" ? EXIT_ON_CLOSED_PIPE : 1);
      }, !scope.get("screen")),
    (kept) => kept.close(),
  );
  pi.provide("stdout", output);
}

/** Gathers the writes of one tick into one system call. */
class BatchedOutput implements Stdout {
  readonly #stream = process.stdout;
  readonly #send = this.#stream.write.bind(this.#stream);
  readonly isTerminal = this.#stream.isTTY === true;
  readonly #isFile = fstatSync(1).isFile();
  #batch = "";
  #sent: Promise<void> | undefined;
  #isBroken = false;

  constructor(onError: (error: NodeJS.ErrnoException) => void, shouldDivert: boolean) {
    this.#stream.on("error", (error) => {
      if (!this.#isBroken) onError(error);
      this.#isBroken = true;
    });
    // A terminal UI draws on this stream, and a plugin that it loads may bring this service along.
    if (shouldDivert)
      this.#stream.write = (...args: unknown[]) => Reflect.apply(process.stderr.write, process.stderr, args);
  }

  write(text: string): Promise<void> | undefined {
    if (!this.#batch) setImmediate(() => this.#flush());
    this.#batch += text;
    if (this.#batch.length >= BATCH_CHARS) this.#flush();
    return this.#stream.writableLength >= BATCH_CHARS ? this.#sent : undefined;
  }

  async close(): Promise<void> {
    this.#flush();
    await this.#sent;
    Reflect.deleteProperty(this.#stream, "write");
  }

  #flush(): void {
    const text = this.#batch;
    this.#batch = "";
    if (!text || this.#isBroken) return;
    try {
      // Node's stream for a file drops the rest of a write that the disk took only in part.
      if (this.#isFile) writeFileSync(1, text);
      else this.#sent = new Promise((resolve) => this.#send(text, () => resolve()));
    } catch (error) {
      this.#stream.emit("error", error);
    }
  }
}
