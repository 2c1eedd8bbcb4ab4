import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gatedPaths, readDecisions, realOf, savedDecision, savedEntry } from "pi-lib/saved-trust";
import { callingScope } from "pi-sdk/ai/scopes";

/** What the calling session, or else `trust.json`, says of a project. */
export function isTrustedByUser({ cwd, agentDir }: { cwd: string; agentDir: string }): boolean | undefined {
  const scope = callingScope();
  if (scope?.get("session")?.cwd === cwd) return scope.get("trust")?.isTrusted();
  return savedDecision(agentDir, cwd);
}

export function hasTrustRequiringProjectResources(cwd: string): boolean {
  return gatedPaths(cwd).length > 0;
}

/** The decisions in `trust.json`. A folder without one has that of the nearest above it. */
export class ProjectTrustStore {
  constructor(readonly agentDir: string) {}

  get(cwd: string): boolean | null {
    return this.getEntry(cwd)?.decision ?? null;
  }

  getEntry(cwd: string): { path: string; decision: boolean } | null {
    return savedEntry(this.agentDir, cwd) ?? null;
  }

  /** Null forgets the decision. */
  set(path: string, decision: boolean | null): void {
    this.setMany([{ path, decision }]);
  }

  setMany(updates: { path: string; decision: boolean | null }[]): void {
    const changes = Object.fromEntries(updates.map(({ path, decision }) => [realOf(path), decision ?? undefined]));
    const file = join(this.agentDir, "trust.json");
    const [target, draft] = [realOf(file), `${realOf(file)}.${process.pid}`];
    mkdirSync(this.agentDir, { recursive: true });
    writeFileSync(draft, `${JSON.stringify({ ...readDecisions(this.agentDir), ...changes }, null, 2)}\n`, {
      mode: 0o600,
    });
    renameSync(draft, target);
  }
}
