import { pathToFileURL } from "node:url";
import { resolveUserPath } from "pi-lib/paths";
import { findShell } from "pi-lib/shell";
import { abandonOnAbort, messageOf } from "pi-microkernel/kernel";
import { type Pi, readTextFile } from "pi-microkernel/plugin";
import { type Diagnostic, LanguageServer } from "./server.ts";

const MAX_SHOWN = 20;
const ERROR = 1;

/** What the servers for a file say is wrong with it. A server that fails says so: silence would mean that all is well. */
export async function check(
  pi: Pi,
  running: Map<string, Promise<LanguageServer>>,
  given: string,
  signal?: AbortSignal,
): Promise<string> {
  const { cwd } = pi.use("session");
  const settings = pi.use("settings");
  const shell = pi.use("shell");
  const path = resolveUserPath(cwd, given);
  const seconds = settings.get("diagnostics.timeoutSeconds");
  const limit = AbortSignal.any([AbortSignal.timeout(Math.ceil(seconds * 1000)), ...(signal ? [signal] : [])]);

  /** A server runs the project's code, so it starts as the model's commands do: without keys, and in any sandbox. */
  async function start(command: string): Promise<LanguageServer> {
    const spawn = await shell.prepare({ command, cwd, env: shell.environment(), dialect: "bash", origin: "model" });
    return new LanguageServer(findShell(settings.get("shellPath"), cwd, spawn.env), spawn, () => {
      running.delete(command);
      spawn.end();
    });
  }

  const reports = Object.entries(settings.get("diagnostics.servers") ?? {}).map(
    async ([name, { command, languages }]) => {
      const [, languageId] =
        Object.entries(languages).find(([ending]) =>
          path.toLowerCase().endsWith(ending.toLowerCase().replace(/^\*?\.?/, ".")),
        ) ?? [];
      if (!languageId) return "";
      try {
        const starting = running.get(command) ?? start(command);
        running.set(command, starting);
        const asked = (await starting).diagnose(
          { uri: pathToFileURL(path).href, languageId },
          () => readTextFile(path) ?? "",
          limit,
        );
        return describe(name, given, await abandonOnAbort(asked, limit, 0));
      } catch (error) {
        return `The language server "${name}" did not check this file: ${limit.aborted ? `no answer in ${seconds} s.` : messageOf(error)}`;
      }
    },
  );
  return (await Promise.all(reports)).filter(Boolean).join("\n");
}

function describe(name: string, path: string, diagnostics: Diagnostic[]): string {
  const errors = diagnostics.filter(({ severity = ERROR }) => severity === ERROR);
  const lines = errors
    .slice(0, MAX_SHOWN)
    .map(
      ({ range: { start }, message }) => `${path}:${start.line + 1}:${start.character + 1} ${message.slice(0, 500)}`,
    );
  const more = errors.length > MAX_SHOWN ? [`and ${errors.length - MAX_SHOWN} more`] : [];
  return errors.length === 0
    ? ""
    : [`The language server "${name}" now finds these errors:`, ...lines, ...more].join("\n");
}
