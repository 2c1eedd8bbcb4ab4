/** Where a function of the library, which has no `pi`, finds services. */
import { join } from "node:path";
import { resolveUserPath } from "pi-lib/paths";
import { host } from "pi-microkernel/host";
import { Owner } from "pi-microkernel/kernel";
import type { Caller, Scope, Services } from "pi-microkernel/plugin";
import type { SessionRequest } from "../../core/sessions/types.ts";

/** The `mode` of the sessions that the library opens, which no interface takes for its own. */
export const LIBRARY_MODE = "library";

export function getAgentDir(): string {
  return host.scope.get("sessions")?.agentDir() ?? resolveUserPath(host.cwd, "~/.pi/agent");
}

/** The session of the plugin whose code is running, if there is one and it is still open. */
export function callingScope(): Scope | undefined {
  try {
    // Every owner that the registry makes is a `Caller`.
    return (Owner.current() as Caller | undefined)?.context().modelRegistry?.runtime.scope;
  } catch {
    return undefined; // its session has ended
  }
}

/** A session's scope in which nothing runs but the services that are asked for. */
export function openBareScope(request: Partial<SessionRequest>): Promise<Scope> {
  // It has no handle and no `stateDir`, which only the plugins of a conversation use.
  const session = {
    cwd: host.cwd,
    mode: LIBRARY_MODE,
    agentDir: getAgentDir(),
    reason: "startup",
    ...request,
  } as Services["session"];
  return host.openScope({ services: { session }, isOnDemand: true });
}

let plain: Promise<Scope> | undefined;

/** The built-in providers with the environment's keys alone: none of the user's files, and no plugin's hooks. */
export function plainScope(): Promise<Scope> {
  plain ??= openBareScope({ agentDir: join(host.cacheDir, "no-configuration") });
  return plain;
}

export const plainModels = async (): Promise<Services["models"]> => (await plainScope()).load("models");
