import { chooseTransports, type Listener } from "pi-lib/transports";
import { type Pi, printable } from "pi-microkernel/plugin";
import { execute } from "./commands.ts";
import { Server } from "./server.ts";

export default function serve(pi: Pi): void {
  const host = pi.use("host");
  const { scope } = host;
  // Connections and sessions outlive a reload, after which their commands run the new code.
  const { server, listeners } = pi.keep(
    "server",
    () => ({ server: new Server(host, execute), listeners: [] as Listener[] }),
    ({ server, listeners }) => {
      for (const listener of listeners) listener.close();
      return server.close();
    },
  );
  server.execute = execute;
  pi.on("models_changed", () => server.announce());
  pi.on("exit_requested", () => {
    server.isClosing = true;
  });

  pi.provide("cli:serve", async (words) => {
    const { names, flags, rest, help } = await chooseTransports(scope, "serve", words);
    const usage = `Usage: ${host.name} serve, with the usual model and storage flags, and one or more of:\n${help}`;
    if (rest.includes("--help") || rest.includes("-h")) {
      await (await scope.load("stdout")).write(usage);
      return 0;
    }
    if (names.length === 0) throw new Error(`Say where to listen.\n${usage}`);
    // Before any plugin of the user's runs, since one transport takes standard output for itself.
    for (const name of names)
      listeners.push(await (await scope.load(`transport:${name}`)).listen(flags, server.accept));
    await server.start(rest);
    for (const { address } of listeners) process.stderr.write(`Listening on ${printable(address)}\n`);
    await Promise.all(listeners.map(({ ended }) => ended ?? new Promise(() => {})));
    await server.finishRuns();
    return 0;
  });
}
