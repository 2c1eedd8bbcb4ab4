/** The size of an image, from its header. Each reader gives null for data of another kind. */

export interface ImageDimensions {
  widthPx: number;
  heightPx: number;
}

function reader(format: string, headerChars?: number) {
  return (base64Data: string): ImageDimensions | null => {
    const { imageMeta } = require("image-meta") as typeof import("image-meta");
    try {
      const { type, width, height } = imageMeta(Buffer.from(base64Data.slice(0, headerChars), "base64"));
      return type === format && width > 0 && height > 0 ? { widthPx: width, heightPx: height } : null;
    } catch {
      return null; // no format that the library knows, or the data ends within its header
    }
  };
}

export const getPngDimensions = reader("png", 64);
export const getGifDimensions = reader("gif", 64);
export const getWebpDimensions = reader("webp", 64);
export const getJpegDimensions = reader("jpg");

export function getImageDimensions(base64Data: string, mimeType: string): ImageDimensions | null {
  const readers = new Map([
    ["image/png", getPngDimensions],
    ["image/jpeg", getJpegDimensions],
    ["image/gif", getGifDimensions],
    ["image/webp", getWebpDimensions],
  ]);
  return readers.get(mimeType)?.(base64Data) ?? null;
}
