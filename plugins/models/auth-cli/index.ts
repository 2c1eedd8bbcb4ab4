import { type Arguments, describeFlags, parseArguments } from "pi-lib/args";
import { openTerminalDialogs } from "pi-lib/line-dialogs";
import { type FlagSpec, type Pi, suggest } from "pi-microkernel/plugin";
import type { Session } from "../../core/sessions/types.ts";
import { check, printCredential } from "./credentials.ts";

interface Action {
  words: string;
  flags: Record<string, FlagSpec>;
  /** Gives the text to print, and the exit code. */
  run(session: Session, args: Arguments): Promise<[text: string, exitCode: number]>;
}

const flag = (description: string): FlagSpec => ({ type: "boolean", description });
const TARGET: Record<string, FlagSpec> = {
  provider: { type: "string", value: "id", description: "The provider" },
  model: { type: "string", value: "pattern", description: "A model of the provider" },
};

const ACTIONS: Record<string, Action> = {
  login: {
    words: "[provider]",
    flags: {
      "api-key": flag("Save a key instead of signing in. It is read without echo, or from a pipe"),
      "no-browser": flag("Show the sign-in's address without opening it"),
      url: { type: "string", value: "url", description: "Add the compatible server at this address" },
    },
    async run(session, { flags, positionals: [provider] }) {
      if (flags["api-key"] && flags["no-browser"]) throw new Error("Give --api-key or --no-browser, not both.");
      const { dialogs, close } = openTerminalDialogs();
      const method = flags["api-key"] ? "api_key" : provider ? "oauth" : undefined;
      const url = typeof flags.url === "string" ? flags.url : undefined;
      const options = { provider, url, method, shouldOpenBrowser: !flags["no-browser"] } as const;
      if (!(await session.use("login").run(dialogs, options).finally(close))) throw new Error("Nothing was saved.");
      return ["", 0];
    },
  },
  logout: {
    words: "<provider>",
    flags: {},
    async run(session, { positionals: [provider] }) {
      if (!provider)
        throw new Error(
          `Name the provider. These have a credential: ${session.use("auth").list().join(", ") || "none"}.`,
        );
      return [await session.use("login").logout(provider), 0];
    },
  },
  check: {
    words: "",
    flags: {
      ...TARGET,
      json: flag("Print the result as JSON"),
      credentials: flag("Print the credential, if it is ready"),
      "no-refresh": flag("Do not renew an expired login"),
      live: flag("Also send the provider one small request"),
    },
    run: check,
  },
  "print-api-key": { words: "", flags: TARGET, run: (session, args) => printCredential(session, args, false) },
  "print-bearer-token": {
    words: "",
    flags: {
      ...TARGET,
      "min-expiry": { type: "string", value: "time", description: "Renew it unless it lasts this long, such as 30m" },
    },
    run: (session, args) => printCredential(session, args, true),
  },
};

export default function authCli(pi: Pi): void {
  const stdout = pi.use("stdout");
  const usage = (name: string, { words, flags }: Action): string =>
    `${`${pi.use("host").name} auth ${name} ${words}`.trimEnd()}\n${describeFlags(flags)}`;

  pi.provide("cli:auth", async ([name = "--help", ...rest]) => {
    const action = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
    if ([name, ...rest].some((word) => word === "--help" || word === "-h")) {
      const shown = action ? [usage(name, action)] : Object.entries(ACTIONS).map((entry) => usage(...entry));
      await stdout.write(shown.join("\n"));
      return 0;
    }
    const names = Object.keys(ACTIONS);
    if (!action)
      throw new Error(`There is no "auth ${name}".${suggest(name, names) || ` Use one of: ${names.join(", ")}.`}`);
    const args = parseArguments(rest, action.flags);
    // The word is not quoted: it may be a key.
    if (args.positionals.length > 1)
      throw new Error(`"auth ${name}" takes one provider at most. A key is asked for, never given here.`);
    const session = await pi.use("sessions").open({ mode: "print", isInspection: true });
    const [text, exitCode] = await action.run(session, args);
    if (text) await stdout.write(`${text}\n`);
    return exitCode;
  });
}
