import { resolveUserPath } from "pi-lib/paths";
import { SessionLog, type SessionStore } from "pi-lib/session";
import { type Pi, suggest } from "pi-microkernel/plugin";
import type { SessionLogService } from "./types.ts";

/** Finds stores by the flags, the environment and the settings. */
export function createStores(pi: Pi): Omit<SessionLogService, "current" | "isCurrent" | "setName"> {
  const host = pi.use("host");
  const scope = pi.use("scope");
  const session = pi.use("session");
  const flags = pi.use("flags");
  const settings = pi.use("settings");
  const warn = (text: string): void => session.handle.scope.warn(text);

  function sessionDir(): string | undefined {
    const given = flags.string("session-dir") || host.env.PI_CODING_AGENT_SESSION_DIR;
    if (given) return resolveUserPath(host.cwd, given);
    const set = settings.get("sessionDir");
    return set ? resolveUserPath(session.cwd, set) : undefined;
  }

  async function store(name = flags.string("storage") ?? settings.get("storage")): Promise<SessionStore> {
    const names = [...scope.family("storage").keys()];
    if (!names.includes(name)) {
      throw new Error(
        `There is no store "${name}".${suggest(name, names)} Use --storage with one of: ${names.join(", ")}.`,
      );
    }
    return (await pi.load(`storage:${name}`))({
      agentDir: session.stateDir,
      sessionDir: sessionDir(),
      warn,
    });
  }

  /** The store whose pattern says the most about a path. */
  function ownerOf(path: string): { name: string; pattern: string } | undefined {
    return [...scope.family("storage")]
      .map(([name, { manifest }]) => ({ name, pattern: String(manifest.data?.paths ?? "$.") }))
      .filter(({ pattern }) => new RegExp(pattern).test(path))
      .sort((a, b) => b.pattern.length - a.pattern.length)[0];
  }

  const storeOf = (path: string): Promise<SessionStore> => store(ownerOf(path)?.name);
  const storeForNew = async () => (flags.isSet("no-session") ? undefined : store());
  return {
    store,
    storeOf,
    storeForNew,
    create: async (options) => new SessionLog({ ...options, store: await storeForNew(), cwd: session.cwd, warn }),
    resolvePath: (path, base) => (ownerOf(path)?.pattern.startsWith("^") ? path : resolveUserPath(base, path)),
    async read(path) {
      const owner = await storeOf(path);
      owner.open(path);
      return new SessionLog({ store: owner, path, warn });
    },
  };
}
