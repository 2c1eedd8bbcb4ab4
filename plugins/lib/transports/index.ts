import type { Duplex } from "node:stream";
import { describeFlags, type FlagValues, parseArguments } from "pi-lib/args";
import type { FlagSpec, Scope } from "pi-microkernel/plugin";

export interface Listener {
  /** Where it listens, for the user. */
  address: string;
  /** Resolves if no client can come any more. */
  ended?: Promise<unknown>;
  close(): void;
}

/**
 * Carries ordered bytes, and knows nothing of frames. Its manifest's `data.serve` and `data.attach` hold its flags for
 * those subcommands; the first of each chooses it.
 */
export interface Transport {
  /** Passes on each client that has proved its right to connect. The listener outlives this plugin's reloads. */
  listen(flags: FlagValues, accept: (stream: Duplex) => void): Promise<Listener>;
  connect(flags: FlagValues): Promise<Duplex>;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    [transport: `transport:${string}`]: Transport;
  }
}

export interface TransportChoice {
  /** The transports that were asked for. */
  names: string[];
  flags: FlagValues;
  /** The words that belong to no transport. */
  rest: string[];
  /** The flags of every transport, one line each. */
  help: string;
}

export async function chooseTransports(
  scope: Scope,
  subcommand: "serve" | "attach",
  words: string[],
): Promise<TransportChoice> {
  await scope.hook("service_missing", "notify", { isStrict: true })({ service: "transport:*" });
  const all = [...scope.family("transport")].map(([name, { manifest }]) => ({
    name,
    specs: (manifest.data?.[subcommand] ?? {}) as Record<string, FlagSpec>, // as `Transport` says
  }));
  const specs: Record<string, FlagSpec> = Object.assign({}, ...all.map((each) => each.specs));
  const rest = [...words];
  const own: string[] = [];
  for (let at = 0; at < rest.length && rest[at] !== "--"; ) {
    const [, name = "", inline] = /^--([\w-]+)(=|$)/.exec(rest[at] ?? "") ?? [];
    if (Object.hasOwn(specs, name)) own.push(...rest.splice(at, inline || specs[name]?.type === "boolean" ? 1 : 2));
    else at++;
  }
  const { flags } = parseArguments(own, specs);
  const names = all.filter((each) => flags[Object.keys(each.specs)[0] ?? ""]).map(({ name }) => name);
  return { names, flags, rest, help: describeFlags(specs) };
}
