import { existsSync, statSync } from "node:fs";
import { type SessionInfo, SessionLog } from "pi-lib/session";
import type { Pi } from "pi-microkernel/plugin";
import type { SessionCatalog } from "../../contracts/session-catalog.ts";

const PAUSE_EVERY_MS = 30;
const CONTINUE_HERE = "Continue here";
const FORK_HERE = "Fork it into a new session here";

const byActivity = (sessions: SessionInfo[]): SessionInfo[] =>
  sessions.toSorted((a, b) => b.modified.getTime() - a.modified.getTime());

export default function sessionCatalog(pi: Pi): void {
  const host = pi.use("host");
  const logs = pi.use("session-log");
  const { cwd } = pi.use("session");

  const list: SessionCatalog["list"] = async ({ isAll, signal, onProgress } = {}) => {
    const sessions: SessionInfo[] = [];
    let pausedAt = Date.now();
    for (const info of (await logs.store()).list(isAll ? undefined : cwd)) {
      sessions.push(info);
      if (Date.now() - pausedAt < PAUSE_EVERY_MS) continue;
      onProgress?.(byActivity(sessions));
      await new Promise(setImmediate);
      signal?.throwIfAborted();
      pausedAt = Date.now();
    }
    return byActivity(sessions);
  };

  const find: SessionCatalog["find"] = async (given) => {
    const path = logs.resolvePath(given, host.cwd);
    if (!/^[\w.-]*$/.test(given) || /\.jsonl$/i.test(given)) return { path };
    const store = await logs.store();
    for (const isElsewhere of [false, true]) {
      const matches = [...store.headers(isElsewhere ? undefined : cwd)].filter(({ header }) =>
        header.id.startsWith(given),
      );
      const found =
        matches.find(({ header }) => header.id === given) ?? (matches.length === 1 ? matches[0] : undefined);
      if (found) return { path: found.path, isElsewhere };
      if (matches.length === 0) continue;
      const ids = matches.slice(0, 5).map(({ header }) => header.id);
      throw new Error(
        `${matches.length} sessions have an id that starts with "${given}", such as ${ids.join(", ")}. Give more of it.`,
      );
    }
    if (existsSync(path)) return { path };
    throw new Error(`No session found matching "${given}". "${host.name} sessions list --all" shows the ids.`);
  };

  const enter: SessionCatalog["enter"] = async (path, ctx) => {
    const home = (await logs.storeOf(path)).open(path).header.cwd || cwd;
    if (statSync(home, { throwIfNoEntry: false })?.isDirectory()) return { log: path, cwd: home };
    const problem = `The session's working directory, ${home}, no longer exists.`;
    if (ctx.mode !== "tui") throw new Error(`${problem} To go on in ${cwd}, use --fork ${path}`);
    const answer = await ctx.ui.select(`${problem} You are in ${cwd}.`, [CONTINUE_HERE, FORK_HERE, "Cancel"]);
    if (answer === FORK_HERE)
      return { log: (await logs.read(path)).copy({ store: await logs.storeForNew(), cwd }), cwd };
    return answer === CONTINUE_HERE ? { log: path, cwd } : undefined;
  };

  pi.provide("session-catalog", {
    list,
    find,
    enter,
    async rename(path, name) {
      if (logs.isCurrent(path)) return logs.setName(name);
      const store = await logs.storeOf(path);
      store.open(path);
      const log = new SessionLog({ store, path, isExclusive: true });
      try {
        log.appendSessionInfo(name);
      } finally {
        log.release();
      }
    },
    async delete(path) {
      if (logs.isCurrent(path)) throw new Error("The current session cannot be deleted. Leave it first.");
      const store = await logs.storeOf(path);
      const release = store.claim(path);
      try {
        store.remove(path);
      } finally {
        release();
      }
    },
  });
}
