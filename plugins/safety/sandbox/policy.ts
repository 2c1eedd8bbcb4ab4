import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, sep } from "node:path";
import { realTargetOf } from "pi-lib/files";
import { isInside, resolveUserPath } from "pi-lib/paths";
import type { Access } from "pi-lib/tool-access";
import type { Pi } from "pi-microkernel/plugin";

/** One policy for commands and for file tools. Every path is absolute, with its links followed. */
export interface Policy {
  allowWrite: string[];
  denyWrite: string[];
  denyRead: string[];
  /** Exceptions inside `denyRead`. */
  allowRead: string[];
}

const HOME_CREDENTIALS = `.ssh .gnupg .aws .azure .kube .docker .oci .netrc .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf
  .git-credentials .vault-token .password-store .s3cfg .boto .bash_history .zsh_history .claude .claude.json .codex .gemini
  .pi/agent .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties
  .terraform.d/credentials.tfrc.json .cache/huggingface/token .local/share/keyrings .mozilla Library/Keychains`.split(
  /\s+/,
);
const CONFIG_CREDENTIALS =
  "gh hub glab-cli gcloud git/credentials github-copilot op rclone doctl google-chrome chromium".split(" ");
const CREDENTIAL_FILE_VARIABLES =
  "GOOGLE_APPLICATION_CREDENTIALS AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE KUBECONFIG".split(" ");
/** What the model is sent to read in the user's folder. */
const AGENT_RESOURCES = ["skills", "prompts", "npm", "git", "bin"];
/** The library would let commands write to these. */
const LIBRARY_WRITABLE = ["/tmp/claude", "/private/tmp/claude", "~/.npm/_logs", "~/.claude/debug"];

export function readPolicy(pi: Pi, project: string, temporary: string, controls: string[]): Policy {
  const { env, cacheDir, packageDir } = pi.use("host");
  const { agentDir, stateDir } = pi.use("session");
  const real = (paths: string[]): string[] => [
    ...new Set(paths.map((path) => realTargetOf(resolveUserPath(project, path)))),
  ];
  const denyRead = real([
    ...HOME_CREDENTIALS.map((name) => join(homedir(), name)),
    ...CONFIG_CREDENTIALS.flatMap((name) =>
      [env.XDG_CONFIG_HOME ?? [], "~/.config"].flat().map((dir) => join(dir, name)),
    ),
    ...CREDENTIAL_FILE_VARIABLES.flatMap((name) => env[name] || []),
    ...["", "auth.json", "models.json", "mcp.json"].map((name) => join(agentDir, name)),
    stateDir,
    ...pi.use("settings").get("sandbox.denyRead"),
  ]);
  const ours = real([agentDir, cacheDir, join(packageDir, "dist"), ...LIBRARY_WRITABLE]);
  const denyWrite = [
    ...real(controls),
    ...[...ours, ...denyRead].filter((path) => existsSync(path) && !isInside(path, project)),
  ];
  const allowRead = AGENT_RESOURCES.map((name) => join(realTargetOf(agentDir), name)).filter((path) =>
    existsSync(path),
  );
  return { allowWrite: [project, temporary], denyWrite, denyRead, allowRead };
}

/** Why a file tool may not do this, if it may not. */
export function objectionTo({ kind, path, target }: Access, policy: Policy): string | undefined {
  // Some file systems ignore case, and a file that does not exist yet has no spelling of its own.
  const isUnder = (dirs: string[]): boolean => dirs.some((dir) => isInside(dir.toLowerCase(), target.toLowerCase()));
  // These tools run in Pi's own process, whose environment holds the keys.
  const hidden = [...policy.denyRead, "/proc", "/dev"];
  const isExcepted = policy.allowRead.some((dir) => isInside(dir, target));
  if (isUnder(hidden) && !isExcepted) return `${path} may hold credentials`;
  const below = kind === "search" && hidden.find((place) => isInside(target, place) && existsSync(place));
  if (below) return `${path} holds ${below}, which is hidden. Search a narrower path, or use bash`;
  if (kind !== "write") return undefined;
  const root = policy.allowWrite.find((dir) => isInside(dir, target));
  if (!root) return `${path} is outside the project and ${policy.allowWrite.at(-1)}`;
  const isControl = /(^|\/)\.(pi|git)(\/|$)/i.test(relative(root, target).replaceAll(sep, "/"));
  if (isControl || isUnder(policy.denyWrite)) return `${path} configures Pi or git`;
  const isShared = (statSync(target, { throwIfNoEntry: false })?.nlink ?? 1) > 1;
  return isShared ? `${path} has hard links, which may lie outside the project` : undefined;
}
