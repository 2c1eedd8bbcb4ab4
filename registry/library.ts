/** What the library's entry points share: the build, and one host, which starts when one of them needs a plugin. */
import { join } from "node:path";
import type { Host } from "./api.ts";
import { Bundles } from "./linker/bundles.ts";
import type { PluginScope } from "./scope.ts";

/** The binary saves its code caches at exit, but a library may add no handler to the process. */
const SAVE_CACHES_AFTER_MS = 2000;

const bundles = new Bundles(join(import.meta.dirname, "../.."), (url) => import(url));
const registry = bundles.shared("registry/index.ts") as typeof import("./index.ts");
let host: Promise<Host> | undefined;

export const { kernel, plugin } = registry;

export async function linkModule(name: string): Promise<object> {
  if (!host) setTimeout(() => bundles.saveCaches(), SAVE_CACHES_AFTER_MS).unref();
  host ??= registry.startHost(bundles);
  const exports = ((await host).scope as PluginScope).linker.linkModule(name);
  // By then the entry point has read its names, which a short program would otherwise compile at every start.
  setImmediate(() => bundles.saveCaches());
  return exports;
}
