import type { Fingerprint } from "pi-lib/files";
import type { Pi } from "pi-microkernel/plugin";

export default function seenFiles(pi: Pi): void {
  const scope = pi.use("scope");
  const seen = pi.keep("seen", () => new Map<string, Fingerprint>());
  let earlier: Map<string, number> | undefined;
  pi.provide("seen-files", {
    note: (key, content) => void seen.set(key, content),
    async isStale(key, path) {
      const { differsFrom, isNewerThan, timesSeen } = await import("./compare.ts");
      const known = seen.get(key);
      if (known) return differsFrom(path, known);
      // A resumed conversation saw files in another process. Its log tells when, though not what.
      earlier ??= timesSeen(pi.use("session").cwd, scope.get("session-log")?.current.contextMessages() ?? []);
      return isNewerThan(path, earlier.get(key));
    },
  });
}
