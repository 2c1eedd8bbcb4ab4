import { readFileSync, realpathSync, statSync } from "node:fs";
import { crc32 } from "node:zlib";
import type { PluginSpec } from "../api.ts";
import type { Module } from "./bundles.ts";

const MAX_SOURCE_BYTES = 64 * 1024 * 1024;

/** The evaluated files of one copy of one plugin. A reload makes a new graph, so nothing in it can be stale. */
export class Graph {
  readonly modules = new Map<string, Module & { ready?: Promise<unknown> }>();
  /** The bare names that plugins served to it. */
  readonly imported = new Set<string>();

  /** Sees each source file before it runs, and may throw to refuse it. */
  gate?: (file: string, bytes: Buffer) => void;
  readonly #sources = new Map<string, { changedAt: number; checksum: number }>();
  readonly #resolved = new Map<string, string | undefined>();
  /** Where the plugin's path led when the first file was read. */
  #target: string | undefined;

  constructor(readonly spec: PluginSpec) {}

  /** What the import that `key` stands for resolved to the first time. */
  resolve<T extends string | undefined>(key: string, find: () => T): T {
    const file = this.#resolved.get(key) ?? find();
    this.#resolved.set(key, file);
    return file as T; // the key says which resolver it came from
  }

  read(file: string): Buffer {
    const { ctimeMs: changedAt, size } = statSync(file);
    if (size > MAX_SOURCE_BYTES) throw new Error(`${file} is larger than the limit of 64 MB.`);
    const bytes = readFileSync(file);
    this.gate?.(file, bytes);
    this.#target ??= realpathSync.native(this.spec.path);
    this.#sources.set(file, { changedAt, checksum: crc32(bytes) });
    return bytes;
  }

  /** Whether a file that it read has other content now, or its entry has become a link to another file. */
  isStale(): boolean {
    if (this.#sources.size === 0) return false;
    try {
      if (this.#target !== realpathSync.native(this.spec.path)) return true;
      return [...this.#sources].some(
        ([file, { changedAt, checksum }]) =>
          statSync(file).ctimeMs !== changedAt && crc32(readFileSync(file)) !== checksum,
      );
    } catch {
      return true; // a file is gone
    }
  }
}
