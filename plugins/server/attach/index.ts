import { resolve } from "node:path";
import { describeFlags, formatCommand, parseArguments } from "pi-lib/args";
import { SessionLog } from "pi-lib/session";
import { chooseTransports } from "pi-lib/transports";
import { type Lease, SessionClient } from "pi-microkernel/client";
import type { FlagSpec, Pi } from "pi-microkernel/plugin";
import { attachedPlugins } from "./plugins.ts";

const FLAGS: Record<string, FlagSpec> = {
  new: { type: "boolean", description: "Start a new session, even if the folder has one" },
  cwd: { type: "string", value: "dir", description: "The session's folder on the server; this one by default" },
  help: { type: "boolean", short: "h", description: "Show this" },
};

async function leaseNamed(client: SessionClient, given: string): Promise<Lease> {
  const ids = (await client.list()).map(({ id }) => id).filter((id) => id.startsWith(given));
  if (ids.length > 1 && !ids.includes(given))
    throw new Error(`${ids.length} sessions start with "${given}", such as ${ids.slice(0, 5).join(", ")}. Give more.`);
  return client.acquire(ids.length === 1 ? String(ids[0]) : given);
}

async function leaseIn(client: SessionClient, cwd: string, isNew: boolean): Promise<Lease> {
  const latest = isNew ? undefined : (await client.list()).find((session) => session.cwd === cwd);
  if (latest) return client.acquire(latest.id);
  // A creator's lease would leave other terminals only watching.
  const created = await client.create({ cwd });
  await created.release();
  return client.acquire(created.id);
}

export default function attach(pi: Pi): void {
  const host = pi.use("host");
  const { scope } = host;

  pi.provide("cli:attach", async (words) => {
    const { names, flags: address, rest, help } = await chooseTransports(scope, "attach", words);
    const { flags, positionals } = parseArguments(rest, FLAGS);
    const usage = `Usage: ${host.name} attach [session id], with one of:\n${help}and optionally:\n${describeFlags(FLAGS)}`;
    if (flags.help) {
      await (await scope.load("stdout")).write(usage);
      return 0;
    }
    if (names.length !== 1 || positionals.length > 1)
      throw new Error(`Name one server, and one session at most.\n${usage}`);
    if (positionals[0] && flags.new) throw new Error("--new starts another session, so it takes no id. Leave one out.");
    if (!process.stdin.isTTY || !process.stdout.isTTY)
      throw new Error(`${host.name} attach needs a terminal. A program can use pi-microkernel/client.`);

    const connect = async () => (await scope.load(`transport:${names[0]}`)).connect(address);
    const client = await SessionClient.connect(connect, { reconnectForMs: Number.POSITIVE_INFINITY });
    try {
      const lease = positionals[0]
        ? await leaseNamed(client, positionals[0])
        : await leaseIn(client, resolve(host.cwd, String(flags.cwd ?? ".")), Boolean(flags.new));
      const lost = new Promise<never>((_, reject) => lease.onLost(reject));
      const where = Object.entries(address).flatMap(([name, value]) => [`--${name}`, String(value)]);
      const comeBack = formatCommand([host.name, "attach", lease.id, ...where]);
      const { cwd } = lease.snapshot;
      // Starting the mode's plugin puts notices on the screen. Its own opening of a session is not wanted.
      await scope.load("mode:tui");
      const specs = attachedPlugins(host, { client, lease, comeBack });
      await (await scope.load("sessions")).open({ mode: "tui", cwd, specs, log: new SessionLog({ cwd }) });
      // Or the service `exit` ends it.
      return await lost;
    } finally {
      client.close();
    }
  });
}
