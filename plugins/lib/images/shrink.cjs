/** A worker thread: decodes one image, scales it, and encodes it within a number of bytes. */
const { parentPort, workerData } = require("node:worker_threads");
const { PhotonImage, SamplingFilter, resize } = require("@silvia-odwyer/photon-node");

const { bytes, orientation, isPhoto, maxBytes, jpegQuality } = workerData;

/** Encoding drops the EXIF orientation, so it is applied to the pixels. */
function upright(image) {
  if (orientation < 2 || orientation > 8) return image;
  const [width, height] = [image.get_width(), image.get_height()];
  const isTurned = orientation > 4;
  const [flipsX, flipsY] = [[2, 3, 7, 8].includes(orientation), [3, 4, 6, 7].includes(orientation)];
  const from = new Uint32Array(image.get_raw_pixels().buffer);
  const to = new Uint32Array(from.length);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      to[isTurned ? x * height + y : y * width + x] =
        from[(flipsY ? height - 1 - y : y) * width + (flipsX ? width - 1 - x : x)];
    }
  }
  return new PhotonImage(new Uint8Array(to.buffer), isTurned ? height : width, isTurned ? width : height);
}

/** JPEG has no transparency, and dark text on none would turn into dark on black. */
function onWhite(image) {
  const pixels = image.get_raw_pixels();
  for (let at = 0; at < pixels.length; at += 4) {
    const alpha = pixels[at + 3] / 255;
    for (let channel = at; channel < at + 3; channel++) pixels[channel] = 255 - (255 - pixels[channel]) * alpha;
    pixels[at + 3] = 255;
  }
  return new PhotonImage(pixels, image.get_width(), image.get_height());
}

function shrink() {
  const source = PhotonImage.new_from_byteslice(bytes);
  // The sharper filter takes twice as long, which only the text of a screenshot repays.
  const filter = isPhoto ? SamplingFilter.Triangle : SamplingFilter.CatmullRom;
  const encoders = [
    ...(isPhoto ? [] : [["image/png", (image) => image.get_bytes()]]),
    ["image/jpeg", (image) => (isPhoto ? image : onWhite(image)).get_bytes_jpeg(jpegQuality)],
  ];
  for (let scale = workerData.scale; ; scale *= 0.7) {
    const size = [source.get_width(), source.get_height()].map((side) => Math.max(1, Math.round(side * scale)));
    const image = upright(scale === 1 ? source : resize(source, ...size, filter));
    for (const [mimeType, encode] of encoders) {
      const data = Buffer.from(encode(image)).toString("base64");
      if (data.length <= maxBytes) return { data, mimeType, width: image.get_width(), height: image.get_height() };
    }
    if (Math.max(...size) === 1) throw new Error(`it does not fit in ${maxBytes} bytes`);
  }
}

parentPort.postMessage(shrink());
