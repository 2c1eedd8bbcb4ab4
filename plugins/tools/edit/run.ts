import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { generateEditDiff, LineIndex, planEdits, type Replacement, spliceBytes } from "pi-lib/edit";
import {
  findToolPath,
  fingerprintOf,
  queueOnFile,
  resolveToolPath,
  statRegularFile,
  writeFileSafely,
} from "pi-lib/files";
import { messageOf, type ToolResult } from "pi-microkernel/kernel";
import type { EditToolDetails, EditToolInput, EditToolOptions } from "./tool.ts";

export { repairArguments } from "./arguments.ts";

const MAX_FILE_MB = 128;
/** The session keeps every patch, and that of a minified file is the whole file twice. */
const MAX_PATCH_CHARS = 4 * 1024 * 1024;

export function edit(
  cwd: string,
  options: EditToolOptions,
  args: EditToolInput,
  signal: AbortSignal | undefined,
): Promise<ToolResult<EditToolDetails>> {
  const { operations, seenFiles } = options;
  const { edits } = args;
  if (edits.length === 0) throw new Error("edits is empty. Give at least one { oldText, newText }.");
  const path = (operations ? resolveToolPath : findToolPath)(cwd, args.path);
  return queueOnFile(path, async (key) => {
    // An edit does not show the model what else has changed, so a file that was stale stays so.
    const wasStale = await seenFiles?.isStale(key, path);
    const bytes = await load(path, options);
    // Latin-1 maps each byte to a character and back, whatever the true encoding is.
    const encoding = isUtf8(bytes) ? "utf8" : "latin1";
    const old = new LineIndex(bytes.toString(encoding));
    let replacements: Replacement[];
    try {
      const isAscii = () => edits.every(({ oldText, newText }) => /^\p{ASCII}*$/u.test(oldText + newText));
      if (encoding === "latin1" && (operations || bytes.includes(0) || !isAscii())) {
        throw new Error(
          "It is not UTF-8, so only ASCII can be edited safely, and only in local, single-byte text. Use a command such as iconv.",
        );
      }
      replacements = planEdits(old, edits);
      // In Shift JIS, GBK and Big5, such a pair is one character.
      const splitsPair = ({ start }: Replacement) => /^[\x81-\xfe][@-~]/.test(old.text.slice(start - 1, start + 1));
      if (encoding === "latin1" && replacements.some(splitsPair))
        throw new Error("It is not UTF-8, and the match may start inside a character. Use a command such as iconv.");
    } catch (cause) {
      throw new Error(`${args.path} was not changed. ${messageOf(cause)}`, { cause });
    }
    signal?.throwIfAborted();
    const details = generateEditDiff(args.path, old, replacements);
    if (details.patch.length > MAX_PATCH_CHARS) details.patch = "";
    const changed = spliceBytes(bytes, encoding, old.text, replacements);
    await (operations ? operations.writeFile(path, changed.toString()) : writeFileSafely(path, changed));
    if (!wasStale) seenFiles?.note(key, fingerprintOf(changed));
    const count = edits.length === 1 ? "1 edit" : `${edits.length} edits`;
    return {
      content: [{ type: "text", text: `Made ${count} in ${args.path}, from line ${details.firstChangedLine}.` }],
      details,
    };
  });
}

async function load(path: string, { operations }: EditToolOptions): Promise<Buffer> {
  if (operations) {
    await operations.access(path);
    return operations.readFile(path);
  }
  if (statRegularFile(path).size > MAX_FILE_MB * 1024 * 1024) {
    throw new Error(`${path} is over the limit of ${MAX_FILE_MB} MB for edit. Change it with a command such as sed.`);
  }
  return readFileSync(path);
}
