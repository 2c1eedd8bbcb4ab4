import { existsSync } from "node:fs";
import { join } from "node:path";
import * as Type from "@sinclair/typebox";
import { readJsonFile } from "./input/json-file.ts";
import { findProblems } from "./input/schema.ts";
import { suggest } from "./input/text.ts";

/** A command-line flag. Its key in the manifest is its long name. */
export interface FlagSpec {
  description: string;
  /** `strings` may be repeated; `optional` takes a value only if one follows. */
  type: "boolean" | "string" | "strings" | "optional";
  /** What follows a single dash. It may be several letters. */
  short?: string;
  /** The value's name in the help. */
  value?: string;
  choices?: string[];
}

/** A setting: a JSON Schema for its value. Its key in the manifest is its dotted path in `settings.json`. */
export interface SettingSpec {
  description: string;
  default?: unknown;
  /** A project's settings cannot set it. */
  userOnly?: boolean;
  /** The user's and the project's lists are joined, instead of one replacing the other. */
  concat?: boolean;
  /** An invalid value stops the start, instead of giving way to a default that may allow more. */
  critical?: boolean;
  [keyword: string]: unknown;
}

/** Built on demand: only plugins from outside the package are checked at run time. */
function manifestSchema() {
  const oneOf = <T extends string>(...values: T[]) => Type.Unsafe<T>({ enum: values });
  const names = Type.Array(Type.String());
  const described = { type: "object", required: ["description"] };
  const flag = {
    ...described,
    required: ["description", "type"],
    properties: { type: oneOf("boolean", "string", "strings", "optional") },
  };
  return Type.Object({
    name: Type.String(),
    description: Type.Optional(Type.String()),
    /** `session` by default; `host` for a plugin with no factory. */
    scope: Type.Optional(oneOf("host", "session")),
    start: Type.Optional(oneOf("eager", "on-demand")),
    /** The file with the factory: `index.ts` by default. A plugin of only `modules` or `data` needs none. */
    main: Type.Optional(Type.String()),
    requires: Type.Optional(names),
    optional: Type.Optional(names),
    provides: Type.Optional(names),
    /** Bare import names, each with the file that it stands for. Each is also the service `module:NAME`. */
    modules: Type.Optional(Type.Record(Type.String(), Type.String())),
    /** For each service, the verbs that it adds to `pi`. */
    verbs: Type.Optional(Type.Record(Type.String(), names)),
    flags: Type.Optional(Type.Record(Type.String(), Type.Unsafe<FlagSpec>(flag))),
    settings: Type.Optional(Type.Record(Type.String(), Type.Unsafe<SettingSpec>(described))),
    /**
     * The settings and `--flags` by which a user asks it to limit the model's tools, each with the value that asks for
     * nothing. While one has another value and no running plugin lists it, no tool runs.
     */
    enforces: Type.Optional(Type.Record(Type.String(), Type.Unknown())),
    /** Facts that others read without starting the plugin, such as a provider's key variables. */
    data: Type.Optional(Type.Record(Type.String(), Type.Unknown())),
    /** The oldest Node that runs it, such as `22.13`. */
    node: Type.Optional(Type.String({ pattern: "^\\d+(\\.\\d+){0,2}$" })),
    /**
     * For the bundler. `pack`: the file to share with plugins that start together. `inline`: packages to bundle into
     * this plugin. `browser`: imports to bundle for a web page, as `dist/browser/IMPORT.js`, each setting a global.
     * `split`: each file is a unit of its own, and a file of nothing but re-exports loads each name on first use.
     */
    build: Type.Optional(
      Type.Object({
        pack: Type.Optional(Type.String()),
        inline: Type.Optional(names),
        browser: Type.Optional(names),
        split: Type.Optional(Type.Boolean()),
      }),
    ),
  });
}

let schema: ReturnType<typeof manifestSchema> | undefined;

type WrittenManifest = Type.Static<ReturnType<typeof manifestSchema>>;

/** `plugin.json`, with its defaults filled in. */
export type Manifest = WrittenManifest &
  Required<Pick<WrittenManifest, "scope" | "start" | "requires" | "optional" | "provides">>;

const ENTRY_FILES = ["index.ts", "index.js", "index.mts", "index.mjs", "index.cjs"];

/** Reads and checks the `plugin.json` in a folder, if there is one. */
export function readManifest(dir: string): Manifest | undefined {
  const path = join(dir, "plugin.json");
  if (!existsSync(path)) return undefined;
  schema ??= manifestSchema();
  const written = readJsonFile<WrittenManifest>(path, schema);
  if (!written) throw new Error(`${path} is empty. Give it at least a "name".`);
  if (!/^[\w@][\w@./-]*$/.test(written.name))
    throw new Error(`${path}: "name" must be made of ASCII letters, digits and dashes, such as "my-plugin".`);
  const keys = Object.keys(schema.properties);
  const stray = Object.keys(written).find((key) => key !== "$schema" && !keys.includes(key));
  if (stray) throw new Error(`${path} has the unknown key "${stray}".${suggest(stray, keys)}`);
  for (const [key, spec] of Object.entries(written.settings ?? {})) {
    const [problem] = spec.default === undefined ? [] : findProblems(spec, spec.default);
    if (problem) throw new Error(`${path}: the default of "${key}" does not fit it (${problem}).`);
  }
  const modules = Object.keys(written.modules ?? {}).map((name) => `module:${name}`);
  const main = written.main ?? (written.modules ? undefined : findEntry(dir));
  if (!main && !written.modules && !written.data)
    throw new Error(`${dir} has a plugin.json but no index.ts. Add one, or name the file under "main".`);
  return {
    scope: main ? "session" : "host",
    start: main ? "eager" : "on-demand",
    requires: [],
    optional: [],
    ...written,
    main,
    provides: [...(written.provides ?? []), ...modules],
  };
}

export function findEntry(dir: string): string | undefined {
  return ENTRY_FILES.find((name) => existsSync(join(dir, name)));
}
