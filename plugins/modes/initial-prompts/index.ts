import { isUtf8 } from "node:buffer";
import { existsSync, fstatSync, readFileSync, statSync } from "node:fs";
import { resolveUserPath } from "pi-lib/paths";
import type { ImageContent } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";

const MAX_INPUT_BYTES = 64 * 1024 * 1024;
const SILENT_PIPE_MS = 3000;

const isText = (bytes: Buffer): boolean => isUtf8(bytes) && !bytes.includes(0);

export default function initialPrompts(pi: Pi): void {
  const { cwd } = pi.use("host");
  const scope = pi.use("scope");

  async function attach(argument: string, images: ImageContent[]): Promise<string> {
    const path = resolveUserPath(cwd, argument.slice(1));
    if (!existsSync(path))
      throw new Error(
        `${argument}: there is no file ${path}. An argument that starts with @ names one file to attach. To send it as text, put a space before the @.`,
      );
    const stats = statSync(path);
    if (!stats.isFile()) throw new Error(`${argument}: ${path} is not a regular file.`);
    if (stats.size > MAX_INPUT_BYTES)
      throw new Error(
        `${argument} is larger than the limit of 64 MB. Name it in the prompt instead, for the model to read in parts.`,
      );
    const bytes = readFileSync(path);
    const tagged = (text: string): string => `<file name=${JSON.stringify(path)}>\n${text}\n</file>`;
    const picture = scope.canLoad("images") ? await (await pi.load("images")).prepare(bytes) : undefined;
    if (picture) images.push(picture.image);
    if (picture) return tagged(picture.note ?? "This image is attached.");
    if (isText(bytes)) return tagged(new TextDecoder().decode(bytes));
    throw new Error(`${argument} is neither UTF-8 text nor an image that a model can read.`);
  }

  async function readPipe(): Promise<string> {
    if (fstatSync(0).isCharacterDevice()) return "";
    const timer = setTimeout(
      () => scope.warn("Waiting for standard input to end. Add </dev/null if there is none."),
      SILENT_PIPE_MS,
    );
    const chunks: Buffer[] = [];
    let size = 0;
    try {
      for await (const chunk of process.stdin) {
        clearTimeout(timer);
        size += chunk.length;
        if (size > MAX_INPUT_BYTES)
          throw new Error(
            "The piped input is larger than the limit of 64 MB. Save it to a file, and name that in the prompt.",
          );
        chunks.push(chunk);
      }
    } finally {
      clearTimeout(timer);
    }
    const bytes = Buffer.concat(chunks);
    // Output that was cut with `head -c`, or has one stray byte, is still worth sending.
    if (!isText(bytes)) scope.warn("The piped input is not all UTF-8 text, so parts of it reach the model garbled.");
    return new TextDecoder().decode(bytes).trim();
  }

  pi.provide("initial-prompts", async () => {
    const positionals = pi.use("flags").positionals();
    const isFile = (argument: string): boolean => /^@./.test(argument);
    const [first, ...rest] = positionals.filter((argument) => !isFile(argument));
    const images: ImageContent[] = [];
    const files = [];
    for (const argument of positionals.filter(isFile)) files.push(await attach(argument, images));
    const text = [await readPipe(), ...files, first].filter(Boolean).join("\n\n");
    return [{ text, ...(images.length > 0 && { images }) }, ...rest.map((each) => ({ text: each }))].filter((prompt) =>
      prompt.text.trim(),
    );
  });
}
