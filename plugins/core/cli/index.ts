import { constants } from "node:os";
import { type Arguments, declaredFlags, parseArguments } from "pi-lib/args";
import { resolveUserPath } from "pi-lib/paths";
import { deferred } from "pi-microkernel/kernel";
import { type Hook, type Host, type Pi, suggest } from "pi-microkernel/plugin";

/** Each of these resolves to the exit code. */
declare module "pi-microkernel/plugin" {
  interface Services {
    /**
     * `pi NAME …`. Gets the words after its name. Its manifest's `data.usage` lists `[words, description]` for the help.
     * With `data.help` set to "usage", those lines also answer `pi NAME --help`.
     */
    [subcommand: `cli:${string}`]: (args: string[]) => Promise<number>;
    /** Takes over the process when the flag NAME is given, as `--help` does. */
    [action: `flag:${string}`]: (args: Arguments) => Promise<number>;
    /** An interface. It opens its own session, or sessions. */
    [mode: `mode:${string}`]: (args: Arguments) => Promise<number>;
    /** Ends the process in good order: runs stop, sessions close, output is flushed. */
    exit: (code: number) => void;
  }
  interface Hooks {
    /** The configuration folder is known, and a subcommand or a mode is about to be chosen. Notify. */
    setup_host: Hook;
    /** The command line may name a service, such as `cli:NAME`, that no known plugin provides; `transport:*` stands for any of a family. A handler can still add one. Notify; a throw ends the start. */
    service_missing: Hook<{ service: string }>;
    /** A signal or a plugin has asked the process to end, and sessions are about to close. Notify, not awaited. */
    exit_requested: Hook<{ code: number }>;
  }
}

/** These may come before a subcommand's name. */
const LEADING_FLAGS = /^--(agent-dir|distro)(=|$)/;

const OTHER_PROGRAMS_WORDS = new Map([
  ["help", "--help"],
  ["version", "--version"],
  ["login", "auth login"],
]);

export default function cli(pi: Pi): void {
  const host = pi.use("host");
  const ending = pi.keep("ending", deferred<number>);
  const exitRequested = pi.hook("exit_requested", "notify");
  const exit = (code: number): void => {
    void exitRequested({ code });
    ending.resolve(code);
  };
  pi.provide("exit", exit);
  pi.provide("main", () => {
    // These listeners belong to the process, not to this copy of the plugin: `main` runs once.
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      const code = 128 + constants.signals[signal];
      process.once(signal, () => {
        process.once(signal, () => process.exit(code));
        exit(code);
      });
    }
    Object.assign(host.env, { AI_AGENT: "pi", PI_CODING_AGENT: "true" });
    return Promise.race([dispatch(host), ending.promise]);
  });
}

async function dispatch(host: Host): Promise<number> {
  const { scope, argv } = host;
  const specs = declaredFlags(host.specs);
  const leading: string[] = [];
  const words = [...argv];
  for (let at = 0; at < words.length && words[at] !== "--"; ) {
    const match = LEADING_FLAGS.exec(words[at] ?? "");
    if (match) leading.push(...words.splice(at, match[2] ? 1 : 2));
    else at++;
  }
  // Through the environment, so that a `pi` started by this one uses the same folder.
  const agentDir = parseArguments(leading, specs).flags["agent-dir"];
  if (agentDir) host.env.PI_CODING_AGENT_DIR = resolveUserPath(host.cwd, String(agentDir));

  await scope.hook("setup_host", "notify")({});

  const [first = "", ...rest] = words;
  const seek = (service: string) => scope.hook("service_missing", "notify", { isStrict: true })({ service });
  if (/^\w[\w:-]*$/.test(first) && !scope.canLoad(`cli:${first}`)) await seek(`cli:${first}`);
  const subcommands = scope.family("cli");
  if (subcommands.get(first)?.manifest.data?.help === "usage" && scope.family("flag").has("help")) {
    const stop = rest.find((word) => ["--help", "-h", "--"].includes(word));
    if (stop && stop !== "--") return (await scope.load("flag:help"))({ flags: {}, positionals: [first] });
  }
  if (subcommands.has(first)) return (await scope.load(`cli:${first}`))(rest);
  const meant = OTHER_PROGRAMS_WORDS.get(first);
  const hint =
    rest.length > 0
      ? /^[a-z]{5,}$/.test(first) && suggest(first, subcommands.keys())
      : meant && ` Did you mean "${meant}"?`;
  if (hint) scope.warn(`"${first}" is not a subcommand, so it is taken as a prompt.${hint}`);

  const parse = (): Arguments => {
    const added = scope.list().flatMap(({ spec }) => (spec.source === "builtin" ? [] : spec));
    return parseArguments(argv, { ...specs, ...declaredFlags(added) }, true);
  };
  let args = parse();
  if (args.flags.offline) host.env.PI_OFFLINE = "1";
  const named = args.flags.mode === "text" ? undefined : args.flags.mode;
  if (named && !scope.canLoad(`mode:${named}`)) {
    await seek(`mode:${named}`);
    args = parse();
  }
  const action = [...scope.family("flag").keys()].find((name) => args.flags[name]);
  if (action) return (await scope.load(`flag:${action}`))(args);

  const modes = scope.family("mode");
  const isInteractive = !args.flags.print && modes.has("tui") && [0, 1].every((await import("node:tty")).isatty);
  const mode = String(named ?? (isInteractive ? "tui" : "print"));
  if (modes.size === 0)
    throw new Error(`This distribution has only subcommands. Use one of: ${[...subcommands.keys()].join(", ")}.`);
  if (!modes.has(mode))
    throw new Error(`There is no mode "${mode}". Use --mode with one of: ${[...modes.keys()].join(", ")}.`);
  return (await scope.load(`mode:${mode}`))(args);
}
