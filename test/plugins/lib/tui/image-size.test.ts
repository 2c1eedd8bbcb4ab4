import { PhotonImage } from "@silvia-odwyer/photon-node";
import { expect, test } from "vitest";
import { getImageDimensions } from "../../../../plugins/lib/tui/terminal/image-size.ts";

const image = new PhotonImage(new Uint8Array(30 * 20 * 4).fill(200), 30, 20);

test.each([
  ["png", image.get_bytes()],
  ["jpeg", image.get_bytes_jpeg(80)],
  ["webp", image.get_bytes_webp()],
  ["gif", Buffer.from("GIF89a\x1e\0\x14\0\0\0\0;", "latin1")],
])("the size of a %s is read, but not from a stump or under another type", (format, bytes) => {
  const data = Buffer.from(bytes).toString("base64");
  expect(getImageDimensions(data, `image/${format}`)).toEqual({ widthPx: 30, heightPx: 20 });
  expect(getImageDimensions(data.slice(0, 8), `image/${format}`)).toBeNull();
  expect(getImageDimensions(data, format === "png" ? "image/gif" : "image/png")).toBeNull();
});
