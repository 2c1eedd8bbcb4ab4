/** The files and folders under a folder, as ripgrep lists them: without those that git ignores. */
import { fuzzyMatch } from "../text/fuzzy.ts";

const MAX_FILES = 200_000;
const MAX_LISTING_MS = 1500;
const FRESH_MS = 5000;

const nameStartOf = (path: string): number => path.lastIndexOf("/", path.length - 2) + 1;
const parentOf = (path: string): string => path.slice(0, nameStartOf(path));

async function listFiles(folder: string): Promise<string[]> {
  const { spawn } = require("node:child_process") as typeof import("node:child_process");
  const { rgPath } = require("@vscode/ripgrep") as typeof import("@vscode/ripgrep");
  const flags = [
    "--files",
    "--null",
    "--hidden",
    "--no-config",
    "--no-require-git",
    "--path-separator=/",
    "--glob=!.git",
  ];
  const child = spawn(rgPath, flags, { cwd: folder, stdio: ["ignore", "pipe", "ignore"] });
  const limit = setTimeout(() => child.kill(), MAX_LISTING_MS);
  // A folder that is not there has no files.
  child.on("error", () => {});
  const paths: string[] = [];
  const folders = new Set([""]);
  let rest = "";
  for await (const chunk of child.stdout.setEncoding("utf8")) {
    const names = (rest + chunk).split("\0");
    rest = names.pop() ?? "";
    for (const name of names) {
      paths.push(name);
      for (let above = parentOf(name); !folders.has(above); above = parentOf(above)) {
        folders.add(above);
        paths.push(above);
      }
    }
    if (paths.length > MAX_FILES) break;
  }
  clearTimeout(limit);
  child.kill();
  return paths;
}

/** Keeps one folder's listing for a few seconds, so that each key of a search does not walk it again. */
export class FileIndex {
  private listing: { folder: string; paths: Promise<string[]> } | undefined;

  /** The best matches, as paths from the folder. Those of folders end in a slash. */
  async search(folder: string, query: string, limit: number, signal?: AbortSignal): Promise<string[]> {
    if (this.listing?.folder !== folder) {
      const listing = { folder, paths: listFiles(folder) };
      this.listing = listing;
      setTimeout(() => {
        if (this.listing === listing) this.listing = undefined;
      }, FRESH_MS).unref();
    }
    const paths = await this.listing.paths;
    // Every key typed while the folder was listed has asked, and only the last is still wanted.
    if (signal?.aborted) return [];
    const found: { path: string; score: number }[] = [];
    for (const path of paths) {
      const whole = fuzzyMatch(query, path);
      if (!whole.matches) continue;
      const nameStart = nameStartOf(path);
      const name = fuzzyMatch(query, path.slice(nameStart));
      // A match within the name beats one spread over the path, and near files beat deep or hidden ones.
      const score = (name.matches ? name.score - 30 : whole.score) + nameStart * 0.3 + Number(path.startsWith("."));
      found.push({ path, score });
    }
    found.sort((a, b) => a.score - b.score || (a.path < b.path ? -1 : 1));
    return found.slice(0, limit).map(({ path }) => path);
  }
}
