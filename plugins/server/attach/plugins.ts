import { inlinePlugin } from "pi-lib/plugin-specs";
import type { Lease, SessionClient } from "pi-microkernel/client";
import type { Host, Pi, PluginSpec } from "pi-microkernel/plugin";
import { remoteConversation } from "./conversation.ts";
import { remoteModelChoice } from "./model-choice.ts";
import { remoteUI } from "./ui.ts";
import { remoteUserBash } from "./user-bash.ts";

export interface Remote {
  client: SessionClient;
  lease: Lease;
  /** The command line that attaches to this session again. */
  comeBack: string;
}

/** The services that only read or draw, and so can run on this side. The agent, its tools and extensions are the server's. */
const LOCAL = new Set([
  "commands",
  "context-usage",
  "flags",
  "resources",
  "session-log",
  "settings",
  "themes",
  "tools",
  "ui",
]);
/** These would act on this machine's keys or stored sessions, and the served session would never hear of it. */
const MISPLACED = /^tui:(first-run|share|picker-(models|resume|tree))$/;

/** The terminal UI's plugins, with stand-ins for the services that are on the server. */
export function attachedPlugins(host: Host, remote: Remote): PluginSpec[] {
  const standIn = (service: string, factory: (pi: Pi, remote: Remote) => void, rank: number): PluginSpec => {
    const dir = import.meta.dirname;
    return inlinePlugin(
      {
        name: `attach-${service.replace("attach:", "")}`,
        requires: ["session-log", "screen"],
        optional: ["commands"],
        provides: [service],
      },
      { source: "builtin", isBundled: true, rank, dir, path: dir, factory: (pi) => factory(pi, remote) },
    );
  };
  const last = Math.max(...host.specs.map(({ rank }) => rank));
  const isLocal = (name: string): boolean => LOCAL.has(name) || (name.startsWith("tui:") && !MISPLACED.test(name));
  let specs = [
    ...host.specs.filter(({ manifest }) => manifest.scope === "session" && manifest.provides.some(isLocal)),
    standIn("model-choice", remoteModelChoice, last + 1),
    standIn("conversation", remoteConversation, last + 2),
    standIn("user-bash", remoteUserBash, last + 3),
    standIn("attach:ui", remoteUI, last + 4),
  ];
  const isMet = (service: string): boolean =>
    /^(session$|module:)/.test(service) ||
    host.scope.canLoad(service as "host") || // any name may be asked about
    specs.some(({ manifest }) => manifest.provides.includes(service));
  // A part of the UI that needs more is left out with whatever needs it.
  for (let before = 0; before !== specs.length; ) {
    before = specs.length;
    specs = specs.filter(({ manifest }) => manifest.requires.every(isMet));
  }
  return specs;
}
