import { prepareImage } from "pi-lib/images";
import type { Pi } from "pi-microkernel/plugin";

export default function images(pi: Pi): void {
  const settings = pi.use("settings");
  const scope = pi.use("scope");
  pi.provide("images", {
    prepare: (bytes) =>
      prepareImage(bytes, { autoResize: settings.get("images.autoResize"), model: scope.get("model-choice")?.model }),
  });
}
