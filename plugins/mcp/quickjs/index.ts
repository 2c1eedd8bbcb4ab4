import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { MessageChannel, type MessagePort, type Worker } from "node:worker_threads";
import type { Pi } from "pi-microkernel/plugin";
import { Threads } from "./threads.ts";

export interface Program {
  /**
   * The source of a function `(post, input) => receive`. `post` takes a string for `onMessage`, and `receive` gets each
   * string given to `reply`. That is all that it can reach.
   */
  source: string;
  input: string;
  onMessage(text: string, reply: (text: string) => void): void;
  /** It has nothing left to do but wait for a reply, having had this many. */
  onIdle(replies: number): void;
  /** How long it may compute. Waiting for replies does not count. */
  computeMs: number;
  signal: AbortSignal;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    /** Runs a program until its signal aborts. Rejects if it fails or passes a limit before that. */
    quickjs: { run(program: Program): Promise<void> };
  }
}

/** Node's types leave it to those of the DOM. */
declare const WebAssembly: { Module: new (bytes: Uint8Array) => object };

const MEMORY_BYTES = 256 * 1024 * 1024;
const POLL_MS = 100;

export default function quickjs(pi: Pi): void {
  const host = pi.use("host");
  // From the package rather than from here, so that an ejected copy finds them too.
  const { resolve } = createRequire(join(host.packageDir, "package.json"));
  const limit = Math.max(1, Math.floor(Number(host.env.PI_CODEMODE_MAX_WORKERS)) || 2);
  const threads = pi.keep("threads", () => new Threads(limit, resolve("quickjs-wasi")));
  pi.defer(() => threads.clear());
  // Compiled once, while the first thread starts, for every thread to share.
  let wasm: object | undefined;

  pi.provide("quickjs", {
    run: (program) =>
      threads.use(program.signal, (worker) => {
        wasm ??= new WebAssembly.Module(readFileSync(resolve("quickjs-wasi/quickjs.wasm")));
        const { source, input } = program;
        const { port1, port2: port } = new MessageChannel();
        worker.postMessage({ wasm, source, input, memoryLimit: MEMORY_BYTES, port }, [port]);
        return watch(worker, port1, program);
      }),
  });
}

function watch(worker: Worker, port: MessagePort, { onMessage, onIdle, computeMs, signal }: Program): Promise<void> {
  const reply = (text: string): void => port.postMessage(text);
  const activeMs = (): number => worker.performance.eventLoopUtilization().active;
  const limitMs = activeMs() + computeMs;
  let stopWatching = (): void => {};
  return new Promise<void>((done, fail) => {
    const poll = setInterval(() => {
      if (activeMs() > limitMs) fail(new Error(`It computed for more than ${computeMs / 1000} seconds.`));
    }, POLL_MS);
    stopWatching = () => {
      clearInterval(poll);
      worker.off("error", fail);
      port.removeAllListeners("message").close();
    };
    signal.addEventListener("abort", () => done());
    if (signal.aborted) done();
    worker.on("error", fail);
    port.on("message", (message: string | number) => {
      try {
        if (signal.aborted) return;
        if (typeof message === "string") onMessage(message, reply);
        else onIdle(message);
      } catch (error) {
        fail(error);
      }
    });
  }).finally(() => stopWatching());
}
