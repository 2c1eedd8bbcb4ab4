import { type Pi, suggest } from "pi-microkernel/plugin";

export default function updateCli(pi: Pi): void {
  const scope = pi.use("scope");
  pi.provide("cli:update", async (args) => {
    const targets = [...scope.family("update").keys()];
    const flags = targets.map((name) => `--${name}`);
    const named = targets.filter((name) => args.includes(`--${name}`));
    const rest = args.filter((word) => !flags.includes(word));
    if (named.length === 0 && !targets.includes("packages")) {
      throw new Error(`Say what to update: ${flags.join(", ")}.${suggest(args[0] ?? "", flags)}`);
    }
    let exitCode = 0;
    for (const name of named.length > 0 ? named : ["packages"]) {
      exitCode = Math.max(exitCode, await (await scope.load(`update:${name}`))(rest));
    }
    return exitCode;
  });
}
