import type { Host } from "./api.ts";
import { startHost } from "./host.ts";
import type { Bundles } from "./linker/bundles.ts";
import { runMain } from "./main.ts";

/** Runs this process as the distribution's binary. */
export function runBinary(bundles: Bundles): Promise<never> {
  return runMain(startFromCommandLine(bundles));
}

async function startFromCommandLine(bundles: Bundles): Promise<Host> {
  try {
    process.cwd();
  } catch (cause) {
    throw new Error("The working folder has been deleted, or cannot be read. Change to another with cd.", { cause });
  }
  const argv = process.argv.slice(2);
  const isFromSource = process.env.PI_FROM_SOURCE === "1";
  return startHost(bundles, { argv, distribution: distributionFlag(argv), isFromSource });
}

/** `--distro` decides which plugins exist, so it is the one flag read before any of them. */
function distributionFlag(argv: string[]): string | undefined {
  const options = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : argv;
  const at = options.findLastIndex((arg) => arg === "--distro" || arg.startsWith("--distro="));
  if (at < 0) return undefined;
  return options[at] === "--distro" ? options[at + 1] : options[at]?.slice("--distro=".length);
}
