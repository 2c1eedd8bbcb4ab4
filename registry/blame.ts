import { readFileSync } from "node:fs";
import { sep } from "node:path";
import { messageOf } from "../kernel/index.ts";
import { FileError } from "./input/json-file.ts";
import { SourceError } from "./linker/transform.ts";
import type { Plugin } from "./plugin.ts";

/** A failure that already names its plugin. */
export class PluginError extends Error {}

/** Names the plugin and the line in an error from its linking or its factory. */
export function blame(plugin: Plugin, cause: unknown): PluginError {
  if (cause instanceof PluginError) return cause;
  if (cause instanceof FileError && plugin.spec.source === "builtin") return new PluginError(cause.message, { cause });
  return new PluginError(`Plugin "${plugin.name}" failed to load: ${locate(cause, plugin)}`, {
    cause,
  });
}

/** An error's message, followed by the line of the plugin's own source that it came from, where that is known. */
export function locate(error: unknown, plugin: Plugin): string {
  const place = error instanceof SourceError ? error : findFrame(error, plugin);
  if (!place) return messageOf(error);
  let source = "";
  try {
    source = readFileSync(place.file, "utf8").split("\n")[place.line - 1]?.trim().slice(0, 200) ?? "";
  } catch {
    // The file is gone; its name and line still help.
  }
  return `${messageOf(error)}\n  at ${place.file}:${place.line}${source && `\n    ${source}`}`;
}

function findFrame(error: unknown, { spec, files }: Plugin): { file: string; line: number } | undefined {
  for (const [, file = "", line] of String((error as Error | undefined)?.stack).matchAll(
    /^\s+at (?:.*? \(|async )?(.+?):(\d+):\d+\)?$/gm,
  )) {
    if (files.includes(file) || file.startsWith(spec.dir + sep)) return { file, line: Number(line) };
  }
  return undefined;
}
