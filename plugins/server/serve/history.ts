import { type EncodedArray, encodeValue, type Item, MAX_PAYLOAD_BYTES, toWire } from "pi-lib/protocol";
import { shorten } from "./items.ts";

/** Leaves room for the rest of a snapshot. */
const TRANSCRIPT_BYTES = MAX_PAYLOAD_BYTES - 1024 * 1024;
const OLD_TOOL_OUTPUT_CHARS = 2000;
const HUGE_ITEM_CHARS = 1024 * 1024;

export interface Encoded {
  /** Fit for the wire. */
  item: Item;
  bytes: Buffer;
}

function encode(given: Item): Encoded {
  const item = toWire(given);
  return { item, bytes: encodeValue(item) };
}

/** Shortens an item that would not fit in a frame even by itself. */
export function encodeItem(item: Item): Encoded {
  let encoded = encode(item);
  for (const maxChars of [undefined, HUGE_ITEM_CHARS])
    if (encoded.bytes.length > TRANSCRIPT_BYTES) encoded = encode(shorten(encoded.item, maxChars));
  return encoded;
}

/** A session's finished items, each encoded once, and always few and short enough for one frame. */
export class History {
  readonly #items: Encoded[] = [];
  #bytes = 0;
  /** The items before this one have been shortened. */
  #shortened = 0;
  /** The first `count` items end to end, with room for more. Frames share it, so it is only ever added to. */
  #joined: WeakRef<{ buffer: Buffer; count: number; length: number }> | undefined;

  /** Makes room by shortening images and tool output, oldest first, and then by leaving out the oldest items. */
  add(encoded: Encoded): void {
    this.#items.push(encoded);
    this.#bytes += encoded.bytes.length;
    while (this.#bytes > TRANSCRIPT_BYTES) {
      this.#joined = undefined;
      const next = this.#items[this.#shortened];
      if (next) {
        const short = encode(shorten(next.item, next.item.role === "tool" ? OLD_TOOL_OUTPUT_CHARS : undefined));
        this.#bytes += short.bytes.length - next.bytes.length;
        this.#items[this.#shortened++] = short;
      } else {
        this.#bytes -= this.#items.shift()?.bytes.length ?? 0;
        this.#shortened--;
      }
    }
  }

  /** These items and then the unfinished ones, as far back as they fit. */
  followedBy(unfinished: Item[]): EncodedArray {
    const last = unfinished.map((item) => encodeItem(item).bytes);
    let excess = last.reduce((sum, { length }) => sum + length, this.#bytes - TRANSCRIPT_BYTES);
    let [first, start] = [0, 0];
    for (const { bytes } of this.#items) {
      if (excess <= 0) break;
      [first, start, excess] = [first + 1, start + bytes.length, excess - bytes.length];
    }
    while (excess > 0 && last.length > 0) excess -= last.shift()?.length ?? 0;
    return {
      count: this.#items.length - first + last.length,
      parts: [this.#join().subarray(start), Buffer.concat(last)],
    };
  }

  /** Copies only the items that are new, since a run sends a snapshot after each. */
  #join(): Buffer {
    let joined = this.#joined?.deref();
    if (!joined || joined.buffer.length < this.#bytes)
      joined = { buffer: Buffer.allocUnsafe(Math.min(2 * this.#bytes, TRANSCRIPT_BYTES)), count: 0, length: 0 };
    for (const { bytes } of this.#items.slice(joined.count)) joined.length += bytes.copy(joined.buffer, joined.length);
    joined.count = this.#items.length;
    this.#joined = new WeakRef(joined);
    return joined.buffer.subarray(0, joined.length);
  }
}
