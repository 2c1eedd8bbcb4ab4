import { open } from "node:fs/promises";
import { inspectImage } from "pi-lib/images";
import { toPng } from "pi-lib/to-png";

/** Enough for the metadata that a photo has ahead of its size. */
const HEAD_BYTES = 512 * 1024;

/** Null for an image that cannot be decoded. */
export async function convertToPng(
  base64: string,
  mimeType: string,
): Promise<{ data: string; mimeType: string } | null> {
  const data = mimeType === "image/png" ? base64 : toPng(base64);
  return data === null ? null : { data, mimeType: "image/png" };
}

export async function detectSupportedImageMimeTypeFromFile(path: string): Promise<string | null> {
  const file = await open(path);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(HEAD_BYTES)).finally(() => file.close());
  return inspectImage(buffer.subarray(0, bytesRead))?.mimeType ?? null;
}
