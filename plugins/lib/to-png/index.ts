import { PhotonImage } from "@silvia-odwyer/photon-node";
import { inspectImage } from "pi-lib/images";

/** Decoding holds up the screen, so a larger image is only described. What the tools return is within this. */
const MAX_PIXELS = 2000 * 2000;

/** Base64 PNG, which is all that the Kitty protocol takes; null for an image that is damaged or too large. */
export function toPng(base64: string): string | null {
  const bytes = Buffer.from(base64, "base64");
  const size = inspectImage(bytes);
  if (!size || size.width * size.height > MAX_PIXELS) return null;
  let image: PhotonImage | undefined;
  try {
    image = PhotonImage.new_from_byteslice(bytes);
    return Buffer.from(image.get_bytes()).toString("base64");
  } catch {
    return null;
  } finally {
    image?.free();
  }
}
