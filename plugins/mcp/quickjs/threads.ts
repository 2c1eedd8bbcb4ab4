import { once } from "node:events";
import { join } from "node:path";
import { Worker } from "node:worker_threads";

const QUEUE_WAIT_MS = 60_000;
/** How long a thread has to show that it is no longer computing. */
const RELEASE_MS = 50;
const KEEP_MS = 30_000;

/** A limited number of threads. Starting one takes longer than most programs run, so a free one is kept for a while. */
export class Threads {
  #taken = 0;
  readonly #waiting = new Set<() => void>();
  readonly #kept = new Map<Worker, NodeJS.Timeout>();

  /** @param library The file of QuickJS. */
  constructor(
    readonly limit: number,
    readonly library: string,
  ) {}

  /** Gives `work` a thread to itself, unless `signal` aborts first. */
  async use(signal: AbortSignal, work: (worker: Worker) => Promise<void>): Promise<void> {
    if (!(await this.#takeSlot(signal))) return;
    let worker: Worker | undefined;
    try {
      worker = this.#takeKept() ?? this.#start();
      await work(worker);
      const [isFree] = await once(worker, "message", { signal: AbortSignal.timeout(RELEASE_MS) }).catch(() => [false]);
      if (isFree) {
        this.#keep(worker);
        worker = undefined;
      }
    } finally {
      void Promise.resolve(worker?.terminate()).finally(() => this.#freeSlot());
    }
  }

  /** Ends the threads that are not in use. */
  clear(): void {
    for (let worker = this.#takeKept(); worker; worker = this.#takeKept()) void worker.terminate();
  }

  #start(): Worker {
    const options = { workerData: { library: this.library }, env: {}, execArgv: [] };
    // Whoever is using it hears of a failure. One that comes later is of a program that is over.
    return new Worker(join(import.meta.dirname, "worker.mjs"), options).on("error", () => {});
  }

  #keep(worker: Worker): void {
    worker.unref();
    this.#kept.set(worker, setTimeout(() => this.#kept.delete(worker) && worker.terminate(), KEEP_MS).unref());
  }

  #takeKept(): Worker | undefined {
    const [worker] = this.#kept.keys();
    if (!worker) return undefined;
    clearTimeout(this.#kept.get(worker));
    this.#kept.delete(worker);
    worker.ref();
    return worker;
  }

  async #takeSlot(signal: AbortSignal): Promise<boolean> {
    if (signal.aborted) return false;
    if (this.#taken < this.limit) return ++this.#taken > 0;
    return new Promise((done, fail) => {
      const leave = (outcome: boolean | Error): void => {
        clearTimeout(timer);
        this.#waiting.delete(enter);
        if (outcome instanceof Error) fail(outcome);
        else done(outcome);
      };
      const enter = (): void => leave(true);
      const timer = setTimeout(
        () => leave(new Error("It did not run: other scripts kept every thread busy for a minute.")),
        QUEUE_WAIT_MS,
      );
      this.#waiting.add(enter);
      signal.addEventListener("abort", () => leave(false));
    });
  }

  #freeSlot(): void {
    const [next] = this.#waiting;
    if (next) next();
    else this.#taken--;
  }
}
