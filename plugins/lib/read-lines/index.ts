const LF = 0x0a;

/**
 * Splits bytes at LF alone: U+2028 and U+2029 are valid inside a JSON string. A line longer than `maxBytes` comes out
 * as null as soon as it is too long, and the rest of it is dropped as it arrives.
 */
export async function* readLines(input: AsyncIterable<Buffer>, maxBytes: number): AsyncGenerator<string | null> {
  const decoder = new TextDecoder();
  let parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of input) {
    for (let start = 0; start < chunk.length; ) {
      const found = chunk.indexOf(LF, start);
      const end = found < 0 ? chunk.length : found;
      const wasTooLong = size > maxBytes;
      size += end - start;
      if (size <= maxBytes) parts.push(chunk.subarray(start, end));
      else if (!wasTooLong) {
        parts = [];
        yield null;
      }
      start = end + 1;
      if (found < 0) break;
      if (size <= maxBytes) yield decoder.decode(Buffer.concat(parts));
      parts = [];
      size = 0;
    }
  }
  if (parts.length > 0) yield decoder.decode(Buffer.concat(parts));
}
