import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { printable } from "pi-microkernel/plugin";
import type { Dialogs } from "../../contracts/login.ts";

/** Dialogs on standard input and standard error. Answers may also come from a pipe, one to a line. */
export function openTerminalDialogs(): { dialogs: Dialogs; close(): void } {
  const say = (text: string): void => void process.stderr.write(printable(text));
  const terminal = process.stdin.isTTY === true;
  // Nothing is echoed between questions either, since a key may be pasted early.
  let isEchoing = false;
  const output = new Writable({
    write(chunk, _encoding, done) {
      if (isEchoing) process.stderr.write(chunk);
      done();
    },
  });
  const reader = createInterface({ input: process.stdin, output, terminal, historySize: 0 });
  const lines = reader[Symbol.asyncIterator]();
  reader.on("SIGINT", () => reader.close());

  const input: Dialogs["input"] = async (title, placeholder, { isSecret, signal } = {}) => {
    const prompt = printable(`${title}${placeholder ? ` [${placeholder}]` : ""}: `);
    say(prompt);
    reader.setPrompt(prompt);
    isEchoing = terminal && !isSecret;
    const withdrawn = new Promise<undefined>((resolve) => signal?.addEventListener("abort", () => resolve(undefined)));
    const line = await Promise.race([lines.next(), withdrawn]);
    if (!isEchoing || !line || line.done) say("\n");
    isEchoing = false;
    // The end of a pipe does not cancel a sign-in that the browser can still finish.
    return line?.done && signal && !terminal ? withdrawn : line?.value;
  };

  const select: Dialogs["select"] = async (title, options, dialog) => {
    say(`${title}\n${options.map((option, at) => `${String(at + 1).padStart(3)}  ${option}\n`).join("")}`);
    for (;;) {
      const answer = (await input("Number or name", undefined, dialog))?.trim();
      if (!answer) return undefined;
      const named = options.find((option) => option === answer || option.includes(`(${answer})`));
      const chosen = named ?? options[Number(answer) - 1];
      if (chosen) return chosen;
    }
  };
  return { dialogs: { input, select, notify: (message) => say(`${message}\n`) }, close: () => reader.close() };
}
