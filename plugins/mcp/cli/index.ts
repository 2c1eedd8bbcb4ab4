import { describeFlags, parseArguments } from "pi-lib/args";
import { type Pi, printable, suggest } from "pi-microkernel/plugin";
import { ACTIONS, type Action } from "./actions.ts";
import { commandStart } from "./add.ts";

export default function mcpCli(pi: Pi): void {
  const stdout = pi.use("stdout");
  const usage = ([name, { words, flags }]: [string, Action]): string =>
    `${`${pi.use("host").name} mcp ${name} ${words}`.trimEnd()}\n${describeFlags(flags)}`;

  pi.provide("cli:mcp", async ([word = "--help", ...rest]) => {
    const action = Object.hasOwn(ACTIONS, word) ? ACTIONS[word] : undefined;
    const own = word === "add" ? rest.slice(0, commandStart(rest)) : rest;
    if ([word, ...own].some((each) => each === "--help" || each === "-h")) {
      await stdout.write(action ? usage([word, action]) : Object.entries(ACTIONS).map(usage).join("\n"));
      return 0;
    }
    const words = Object.keys(ACTIONS);
    if (!action)
      throw new Error(`There is no "mcp ${word}".${suggest(word, words) || ` Use one of: ${words.join(", ")}.`}`);
    const { flags, positionals } = parseArguments(own, action.flags);
    if (positionals.length !== (action.words ? 1 : 0)) throw new Error(`Usage: ${usage([word, action])}`);
    // Editing reads nothing of the project's, so it works even while the project's changes await confirmation.
    const isEdit = word === "add" || word === "remove";
    const session = await pi.use("sessions").open({
      mode: "print",
      isInspection: true,
      flags: { "no-extensions": true, "no-approve": isEdit },
    });
    const [text, exitCode = 0] = await action.run({
      session,
      name: positionals[0] ?? "",
      flags,
      command: rest.slice(own.length),
    });
    await stdout.write(`${printable(text)}\n`);
    return exitCode;
  });
}
