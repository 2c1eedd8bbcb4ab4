import type { PreparedImage } from "pi-lib/images";

declare module "pi-microkernel/plugin" {
  interface Services {
    /** `prepare` gives undefined for what is no image, and rejects for one that is damaged or too large. */
    images: { prepare(bytes: Uint8Array): Promise<PreparedImage | undefined> };
  }
  interface Settings {
    "images.autoResize": boolean;
  }
}
