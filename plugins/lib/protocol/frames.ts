/** A frame is a 4-byte big-endian length, and then one CBOR item of that length. */
import { Encoder } from "cbor-x/encode";
import { ProtocolError } from "./errors.ts";
import { assertStrictCbor } from "./strict-cbor.ts";

export const MAX_PAYLOAD_BYTES = 16 * 1024 * 1024;
const PREFIX_BYTES = 4;
const ARRAY_OF_32_BIT_LENGTH = 0x9a;

const OPTIONS = { useRecords: false, int64AsNumber: true, variableMapSize: true };
const cbor = new Encoder(OPTIONS);

/** One CBOR item. `value` must be fit for the wire: see `toWire`. */
export function encodeValue(value: unknown): Buffer {
  // cbor-x gives a view of a large buffer of its own, which the view would keep alive.
  return Buffer.from(cbor.encode(value));
}

function assertFits(length: number): void {
  if (length > MAX_PAYLOAD_BYTES)
    throw new ProtocolError("invalid_request", `A frame of ${length} bytes is over the limit of 16 MiB.`);
}

function prefixOf(length: number): Buffer {
  assertFits(length);
  const prefix = Buffer.allocUnsafe(PREFIX_BYTES);
  prefix.writeUInt32BE(length);
  return prefix;
}

export function encodeFrame(message: object): Buffer {
  const payload = cbor.encode(message);
  return Buffer.concat([prefixOf(payload.length), payload]);
}

/** Items that are already encoded, end to end in any number of parts. */
export interface EncodedArray {
  count: number;
  parts: Buffer[];
}

/** A frame in parts, so that many frames can share `tail`. It takes the place of the message's last value, `[]`. */
export function encodeFrameWithTail(message: object, { count, parts }: EncodedArray): Buffer[] {
  const head = cbor.encode(message).subarray(0, -1);
  const opening = Buffer.of(ARRAY_OF_32_BIT_LENGTH, 0, 0, 0, 0);
  opening.writeUInt32BE(count, 1);
  const length = parts.reduce((sum, part) => sum + part.length, head.length + opening.length);
  return [Buffer.concat([prefixOf(length), head, opening]), ...parts.filter((part) => part.length > 0)];
}

/** Cuts a stream into frames. It holds one unfinished frame at most, and is of no use once it has thrown. */
export class FrameDecoder {
  /** The prefix or the payload that is being filled. */
  #partial: Buffer | undefined;
  #filled = 0;
  #payloadBytes: number | undefined;

  /** @param maxValues For one frame. A byte can decode to an object, so the size alone bounds memory poorly. */
  constructor(readonly maxValues = MAX_PAYLOAD_BYTES) {}

  /** The values of the frames that `chunk` completes. */
  *push(chunk: Buffer): Generator<unknown> {
    for (let at = 0; at < chunk.length; ) {
      const wanted = this.#payloadBytes ?? PREFIX_BYTES;
      let part = chunk.subarray(at, at + wanted - this.#filled);
      at += part.length;
      if (part.length < wanted) {
        this.#partial ??= Buffer.allocUnsafe(wanted);
        this.#filled += part.copy(this.#partial, this.#filled);
        if (this.#filled < wanted) return;
        [part, this.#partial, this.#filled] = [this.#partial, undefined, 0];
      }
      if (this.#payloadBytes === undefined) {
        this.#payloadBytes = part.readUInt32BE();
        if (this.#payloadBytes === 0) throw new ProtocolError("invalid_request", "The frame is empty.");
        assertFits(this.#payloadBytes);
      } else {
        this.#payloadBytes = undefined;
        assertStrictCbor(part, this.maxValues);
        yield cbor.decode(part);
      }
    }
  }
}
