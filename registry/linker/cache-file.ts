import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { crc32 } from "node:zlib";

/** A short name for a cache file. Names can collide, so the file's header must say what it holds. */
export function cacheName(key: string): string {
  return crc32(key).toString(16);
}

/** Reads what `writeCacheFile` wrote. A missing or damaged file gives undefined: a bad V8 cache would crash Node. */
export function readCacheFile<Header>(path: string): { header: Header; body: Buffer } | undefined {
  try {
    const bytes = readFileSync(path);
    if (bytes.readUInt32LE(0) !== crc32(bytes.subarray(4))) return undefined;
    const bodyAt = 8 + bytes.readUInt32LE(4);
    return { header: JSON.parse(bytes.toString("utf8", 8, bodyAt)), body: bytes.subarray(bodyAt) };
  } catch {
    return undefined; // missing, unreadable or too short: all just a miss
  }
}

/** Writes a checksum, a JSON header and a body, by rename so that no reader sees half of it. */
export function writeCacheFile(path: string, header: unknown, body: Buffer): void {
  const json = Buffer.from(JSON.stringify(header));
  // V8 copies a cache whose address is not aligned.
  const padded = Buffer.concat([json, Buffer.alloc(8 - (json.length % 8), " ")]);
  const bytes = Buffer.concat([Buffer.alloc(8), padded, body]);
  bytes.writeUInt32LE(padded.length, 4);
  bytes.writeUInt32LE(crc32(bytes.subarray(4)), 0);
  const temporary = `${path}.${process.pid}`;
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    try {
      writeFileSync(temporary, bytes, { mode: 0o600 });
      renameSync(temporary, path);
    } finally {
      rmSync(temporary, { force: true });
    }
  } catch {
    // An unwritable cache only costs time.
  }
}
