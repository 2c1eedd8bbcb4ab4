import { formatColumns } from "pi-lib/args";
import { type Pi, printable, suggest } from "pi-microkernel/plugin";

export default function pluginCli(pi: Pi): void {
  const scope = pi.use("scope");
  const stdout = pi.use("stdout");

  pi.provide("cli:plugin", async ([word = "", ...args]) => {
    const service = `plugin-command:${word}` as const;
    if (!scope.canLoad(service)) await pi.hook("service_missing", "notify", { isStrict: true })({ service });
    const words = [...scope.family("plugin-command").keys()];
    if (words.includes(word)) return (await pi.load(service))(args);
    throw new Error(`"plugin" must be followed by one of: ${words.join(", ")}.${suggest(word, words)}`);
  });

  pi.provide("plugin-command:list", async (args) => {
    const argv = args.filter((argument) => argument !== "--json");
    const session = await pi.use("sessions").open({ mode: "print", argv, isInspection: true });
    const plugins = session.scope.list().map(({ spec: { manifest, source, path }, state, error }) => {
      const { name, description, scope, requires, optional, provides } = manifest;
      return { name, description, source, path, scope, requires, optional, provides, state, error };
    });
    const rows = plugins.map(({ name, source, scope, state }) => [name, source, scope, state]);
    const table = printable(formatColumns([["NAME", "SOURCE", "SCOPE", "STATE"], ...rows]));
    await stdout.write(args.includes("--json") ? `${JSON.stringify(plugins, null, 2)}\n` : table);
    return 0;
  });
}
