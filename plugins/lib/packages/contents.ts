import { existsSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { ancestorsOf } from "pi-lib/paths";
import { judge } from "pi-lib/resource-paths";
import { readJsonFile } from "pi-microkernel/plugin";
import type { ResourceKind, ResourceRoot } from "../../contracts/resources.ts";

export const KINDS = ["extensions", "skills", "prompts", "themes"] as const;

type Root = Pick<ResourceRoot, "path" | "admits">;
export type Contents = Record<ResourceKind, Root[]>;

interface PackageJson {
  pi?: Partial<Record<ResourceKind, string[]>>;
  dependencies?: Record<string, string>;
}

const PATHS = { type: "array", items: { type: "string" } };
const SCHEMA = {
  type: "object",
  properties: { pi: { type: "object", properties: Object.fromEntries(KINDS.map((kind) => [kind, PATHS])) } },
};

/** What a glob may pick up as a file of each kind. */
const ENDINGS = { extensions: /(?<!\.d)\.[cm]?[jt]sx?$/, skills: /\.md$/i, prompts: /\.md$/i, themes: /\.json$/i };
const FILES = { skills: ["*.md", "**/SKILL.md"], prompts: ["**/*.md"], themes: ["**/*.json"] };

const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
const isPlugin = (dir: string): boolean => existsSync(join(dir, "plugin.json"));

function glob(patterns: string[], cwd: string, onlyFiles: boolean): string[] {
  const { globSync } = require("tinyglobby") as typeof import("tinyglobby");
  const ignore = patterns.some((pattern) => pattern.includes("node_modules")) ? [] : ["**/node_modules/**"];
  const found = globSync(patterns, { cwd, ignore, onlyFiles, expandDirectories: false });
  return found.map((path) => resolve(cwd, path)).sort();
}

/**
 * What the package in a folder offers: what its manifest lists under `pi`, or else its conventional folders. One with
 * a `plugin.json` is itself the plugin. Gives undefined for anything that is no package.
 */
export function readContents(dir: string, warn?: (text: string) => void): Contents | undefined {
  if (!isFolder(dir)) return undefined;
  const manifestFile = join(dir, "package.json");
  const { pi = {} } = readJsonFile<PackageJson>(manifestFile, SCHEMA) ?? {};
  const hasManifest = KINDS.some((kind) => pi[kind]);
  const listOf = (kind: ResourceKind): string[] => {
    if (kind === "extensions" && isPlugin(dir)) return ["."];
    return hasManifest ? (pi[kind] ?? []) : [kind].filter((name) => isFolder(join(dir, name)));
  };
  const pathsOf = (kind: ResourceKind, entry: string): string[] => {
    const path = resolve(dir, entry);
    if (path === dir && kind === "extensions" && !isPlugin(dir))
      return glob(["index.{ts,js,mts,mjs,cjs}"], dir, true).slice(-1);
    if (existsSync(path)) return [path];
    const found = /[*?{[]/.test(entry) ? glob([entry], dir, false) : [];
    if (found.length === 0)
      warn?.(`${manifestFile} lists "${entry}" under pi.${kind}, but the package has no such file.`);
    return found.filter((each) => ENDINGS[kind].test(each) || isFolder(each));
  };
  const rootsOf = (kind: ResourceKind): Root[] => {
    const list = listOf(kind);
    const marked = list.filter((entry) => /^[-+!]/.test(entry));
    const paths = list.filter((entry) => !marked.includes(entry)).flatMap((entry) => pathsOf(kind, entry));
    return [...new Set(paths)].map((path) => ({ path, admits: (file) => judge(marked, dir, file) ?? true }));
  };
  const contents = Object.fromEntries(KINDS.map((kind) => [kind, rootsOf(kind)])) as Contents; // each kind is there
  return hasManifest || KINDS.some((kind) => contents[kind].length > 0) ? contents : undefined;
}

/** The skills, prompts or themes under a root, whatever its filter says. */
export function listFiles(kind: keyof typeof FILES, path: string): string[] {
  return isFolder(path) ? glob(FILES[kind], path, true) : [path].filter((file) => existsSync(file));
}

/** The folder of the npm package that code in `dir` gets by that name. */
export function findInstalled(name: string, dir: string): string | undefined {
  return ancestorsOf(realpathSync(dir))
    .map((folder) => join(folder, "node_modules", name))
    .find(isFolder);
}

/** The folders of the plugins among a plugin's npm dependencies, and theirs, by package name. The deepest come first. */
export function pluginDependencies(dir: string, seen = new Set<string>()): [name: string, dir: string][] {
  if (!isPlugin(dir)) return [];
  const { dependencies = {} } = readJsonFile<PackageJson>(join(dir, "package.json"), SCHEMA) ?? {};
  return Object.keys(dependencies).flatMap((name): [string, string][] => {
    const found = findInstalled(name, dir);
    if (!found || !isPlugin(found) || seen.has(name)) return [];
    seen.add(name);
    return [...pluginDependencies(found, seen), [name, found]];
  });
}
