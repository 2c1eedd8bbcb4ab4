import type { Notice } from "../../contracts/tui-screen.ts";

/** How long a notice waits for the screen to open before it is printed. */
const WAIT_MS = 1000;
const LABELS = { info: "", warning: "Warning: ", error: "Error: " };

/** Holds notices until a view shows them, and prints those that no view will. */
export class Notices {
  readonly #waiting: Notice[] = [];
  #show: ((notice: Notice) => void) | undefined;

  constructor(private readonly screen: { isOpen: boolean; hasEnded: boolean }) {}

  add(notice: Notice): void {
    if (this.#show) return this.#show(notice);
    this.#waiting.push(notice);
    if (this.screen.hasEnded) this.#print();
    else if (!this.screen.isOpen) setTimeout(() => this.screen.isOpen || this.#print(), WAIT_MS).unref();
  }

  showWith(show: (notice: Notice) => void): () => void {
    this.#show = show;
    for (const notice of this.#waiting.splice(0)) show(notice);
    return () => {
      if (this.#show === show) this.#show = undefined;
    };
  }

  end(): void {
    this.#show = undefined;
    this.#print();
  }

  #print(): void {
    for (const { text, level } of this.#waiting.splice(0)) process.stderr.write(`${LABELS[level]}${text}\n`);
  }
}
