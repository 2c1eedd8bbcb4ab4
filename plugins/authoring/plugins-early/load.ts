import { type Pi, type PluginSpec, readTextFile, type Services } from "pi-microkernel/plugin";

const isOfHost = ({ manifest }: PluginSpec): boolean => manifest.scope === "host";

/** Whatever fails is left for the first session, which loads the same plugins and knows how to report it. */
export async function loadFolder(pi: Pi, manifests: string[]): Promise<void> {
  try {
    if (manifests.some((path) => /"scope"\s*:\s*"host"|"modules"/.test(readTextFile(path) ?? "")))
      await add(pi, await discover(pi, { hasPackages: false }));
  } catch {
    // See above.
  }
}

/** Looks through the user's packages too, which no start should pay for that names nothing of theirs. */
export async function loadProvider(pi: Pi, service: string): Promise<void> {
  // The words after a subcommand are its own, so a `-e` among them names no plugin.
  const argv = service.startsWith("mode:") ? pi.use("host").argv : undefined;
  const specs = await discover(pi, { hasPackages: true, argv }).catch(() => []); // the first session reports it
  const isSought = (name: string): boolean => name === service || name.replace(/:.*/, ":*") === service;
  const providers = new Map(
    specs.flatMap((spec) => spec.manifest.provides.filter(isSought).map((name) => [name, spec])),
  );
  if (providers.size === 0) return;
  for (const [name, provider] of providers) {
    if (isOfHost(provider)) continue;
    throw new Error(
      `Plugin "${provider.manifest.name}" provides "${name}", which is chosen before any session opens. Add "scope": "host" to its plugin.json.`,
    );
  }
  const failures = await add(pi, specs);
  if (![...providers.keys()].every((name) => pi.use("scope").canLoad(name as keyof Services)))
    throw new Error(failures.map(({ message }) => message).join("\n"));
}

/** Adds the host's share of these plugins, and forgets those that fail. */
async function add(pi: Pi, specs: PluginSpec[]): Promise<Error[]> {
  const scope = pi.use("scope");
  const failures = await scope.add(specs.filter(isOfHost));
  for (const { spec, state } of scope.list())
    if (state === "failed" && specs.includes(spec)) await scope.remove(spec.manifest.name);
  return failures;
}

/** Asks the plugins that a session would, so that the settings' filters hold. No factory of the user's runs. */
async function discover(
  pi: Pi,
  { hasPackages, argv }: { hasPackages: boolean; argv?: readonly string[] },
): Promise<PluginSpec[]> {
  const host = pi.use("host");
  const flags = { "no-extensions": host.argv.some((word) => word === "-ne" || word === "--no-extensions") };
  const handle = { keep: <T>(_: string, create: () => T) => create() };
  const agentDir = pi.use("sessions").agentDir();
  // Nothing here is replaced or closed, so of a handle it needs only `keep`. Offline, the session says what is missing.
  const leavesPackages = Boolean(host.env.PI_OFFLINE) || host.argv.includes("--offline");
  const session = {
    cwd: host.cwd,
    agentDir,
    mode: "print",
    reason: "startup",
    argv,
    flags,
    leavesPackages,
    handle,
  } as unknown;
  const scope = await host.openScope({ services: { session: session as Services["session"] }, isOnDemand: true });
  try {
    if (hasPackages && scope.canLoad("packages")) await scope.load("packages");
    const extensions = await scope.load("extensions");
    return [...(await extensions.discover("user")).specs, ...(await extensions.discover("cli")).specs];
  } finally {
    await scope.close();
  }
}
