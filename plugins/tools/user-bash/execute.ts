import { StringDecoder } from "node:string_decoder";
import { Output } from "pi-lib/shell";
import { abandonOnAbort, type MaybePromise } from "pi-microkernel/kernel";
import { type Hooks, printable, type Services } from "pi-microkernel/plugin";
import type { BashResult } from "../../contracts/user-bash.ts";

const ESCAPE = "\x1b";
/** How long a backend that ignores the signal may hold up the stop. */
const GRACE_MS = 1500;

/** Runs a command where the hook's `answer` says, or else on this machine. */
export async function execute(
  shell: Services["shell"],
  command: string,
  answer: MaybePromise<Hooks["user_bash"]["result"] | undefined>,
  signal: AbortSignal,
  onChunk?: (text: string) => void,
): Promise<BashResult> {
  const output = new Output("bash");
  const decoder = new StringDecoder();
  let held = "";
  const show = (raw: string): void => {
    const text = printable(raw);
    output.add(Buffer.from(text));
    if (text) onChunk?.(text);
  };
  function onData(data: Buffer): void {
    const text = held + decoder.write(data);
    // An escape sequence that the chunk cuts waits for its end, or its second half would be shown as text.
    const at = text.lastIndexOf(ESCAPE);
    const cut = at >= 0 && /^(\[[\d;?]{0,64})?$/.test(text.slice(at + 1)) ? at : text.length;
    held = text.slice(cut);
    show(text.slice(0, cut));
  }
  async function run(): Promise<Partial<BashResult>> {
    const chosen = await answer;
    if (chosen?.result) {
      if (chosen.result.output) onChunk?.(printable(chosen.result.output));
      return chosen.result;
    }
    const { exitCode } = await shell.run(command, { origin: "user", operations: chosen?.operations, onData, signal });
    return { exitCode: exitCode ?? undefined };
  }

  let ending: Partial<BashResult> = {};
  try {
    ending = await abandonOnAbort(run(), signal, GRACE_MS);
    show(decoder.end());
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    output.close();
  }
  const { content, truncated } = output.tail();
  return { output: content, exitCode: undefined, cancelled: signal.aborted, truncated, ...output.saved, ...ending };
}
