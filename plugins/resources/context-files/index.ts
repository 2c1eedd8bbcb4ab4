import { findContextFiles } from "pi-lib/context-files";
import type { Pi } from "pi-microkernel/plugin";

export default function contextFiles(pi: Pi): void {
  const session = pi.use("session");
  const flags = pi.use("flags");
  const trust = pi.use("trust");
  const scope = pi.use("scope");
  const warned = new Set<string>();

  function warnOnce(text: string): void {
    if (!warned.has(text)) scope.warn(text);
    warned.add(text);
  }

  pi.contributePrompt((options) => {
    if (flags.isSet("no-context-files")) return;
    options.contextFiles.push(...findContextFiles(session, trust?.isTrusted() ?? false, warnOnce));
  });
}
