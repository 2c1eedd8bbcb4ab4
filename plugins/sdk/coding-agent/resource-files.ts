import { existsSync } from "node:fs";
import { join } from "node:path";
import { findContextFiles } from "pi-lib/context-files";
import { resolveUserPath } from "pi-lib/paths";
import { loadSkills as loadFromPlaces } from "pi-lib/skill-files";
import { host } from "pi-microkernel/host";
import type { Skill } from "../../contracts/skills.ts";
import { placeOf } from "./opening.ts";
import type { ResourceDiagnostic } from "./resource-loader.ts";
import { isTrustedByUser } from "./trust.ts";

type Loaded = { skills: Skill[]; diagnostics: ResourceDiagnostic[] };

export function loadSkills(
  options: { cwd?: string; agentDir?: string; skillPaths?: string[]; includeDefaults?: boolean } = {},
): Loaded {
  const { cwd, agentDir } = placeOf(options);
  const usual =
    options.includeDefaults === false
      ? []
      : ([
          [join(cwd, ".pi", "skills"), "project"],
          [join(agentDir, "skills"), "user"],
        ] as const);
  const places = [
    ...usual.flatMap(([path, source]) => (existsSync(path) ? { path, source, via: "auto" as const } : [])),
    ...(options.skillPaths ?? []).map(
      (path) => ({ path: resolveUserPath(cwd, path), source: "cli", via: "flag" }) as const,
    ),
  ];
  const diagnostics: ResourceDiagnostic[] = [];
  const skills = loadFromPlaces(
    places.map((place) => ({ ...place, admits: () => true })),
    {
      cacheDir: join(host.cacheDir, `frontmatter-${host.version}`),
      warn: (message) => diagnostics.push({ type: "warning", message }),
    },
  );
  return { skills, diagnostics };
}

export function loadSkillsFromDir({ dir }: { dir: string; source?: string }): Loaded {
  return loadSkills({ skillPaths: existsSync(dir) ? [dir] : [], includeDefaults: false });
}

export function loadProjectContextFiles(
  options: { cwd?: string; agentDir?: string } = {},
): { path: string; content: string }[] {
  const place = placeOf(options);
  return findContextFiles(place, isTrustedByUser(place) ?? false, (text) => host.scope.warn(text));
}
