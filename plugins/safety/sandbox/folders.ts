import { lstatSync, readdirSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";

export interface Folder {
  path: string;
  /** Those of its entries that the walk was asked to look for. */
  marks: string[];
}

interface Listing extends Folder {
  below: string[];
  /** Absent if a change might not show in it. */
  stamp?: string;
}

const SLICE_MS = 5;
/** A change within one tick of the file system's clock leaves the time as it was. */
const SETTLED_MS = 2000;
/** ext, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS. On FAT, FUSE or a network, a folder's times may not follow its entries. */
const KEEPS_TIMES = [0xef53, 0x58465342, 0x9123683e, 0x1021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010];

export function list(dir: string) {
  try {
    return readdirSync(dir, { withFileTypes: true });
  } catch {
    return []; // absent, a file, or closed to commands too
  }
}

/**
 * Gives a function that finds the folders under `root` with an entry named in `marks`. It enters neither those entries
 * that are `closed` nor links. A folder is read again only if its ctime has changed, which no command can set back.
 */
export function createWalker(root: string, marks: string[], closed: string[]): () => Promise<Folder[]> {
  let known = new Map<string, Listing>();

  function stampOf(path: string, devices: Map<number, boolean>): string | undefined {
    try {
      const { dev, ino, ctimeMs } = lstatSync(path);
      if (!devices.has(dev)) devices.set(dev, KEEPS_TIMES.includes(statfsSync(path).type));
      return devices.get(dev) && ctimeMs < Date.now() - SETTLED_MS ? `${dev} ${ino} ${ctimeMs}` : undefined;
    } catch {
      return undefined; // gone since its parent was read
    }
  }

  function read(path: string, stamp: string | undefined): Listing {
    const entries = list(path);
    return {
      path,
      // What could not be read looks empty, and is tried again.
      stamp: entries.length > 0 ? stamp : undefined,
      marks: entries.map(({ name }) => name).filter((name) => marks.includes(name)),
      below: entries.flatMap((entry) =>
        entry.isDirectory() && !closed.includes(entry.name) ? join(path, entry.name) : [],
      ),
    };
  }

  return async () => {
    const seen = new Map<string, Listing>();
    const devices = new Map<number, boolean>();
    const paths = [root];
    // Blocking calls in short slices cost a fraction of the same calls through the thread pool.
    let pauseAt = performance.now() + SLICE_MS;
    for (const path of paths) {
      const [stamp, last] = [stampOf(path, devices), known.get(path)];
      const listing = stamp && last?.stamp === stamp ? last : read(path, stamp);
      seen.set(path, listing);
      for (const each of listing.below) paths.push(each);
      if (performance.now() > pauseAt) pauseAt = await breathe().then(() => performance.now() + SLICE_MS);
    }
    known = seen;
    return [...seen.values()].filter((folder) => folder.marks.length > 0);
  };
}
