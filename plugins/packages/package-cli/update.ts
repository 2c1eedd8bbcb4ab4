import { existsSync } from "node:fs";
import { join } from "node:path";
import { run } from "pi-lib/package-install";
import { pinOf, placeOf } from "pi-lib/packages";
import { messageOf } from "pi-microkernel/kernel";
import { printable, readJsonFile } from "pi-microkernel/plugin";
import { describePin, findConfigured, installSource } from "./install.ts";
import { type Invocation, Manager } from "./manager.ts";

declare module "pi-microkernel/plugin" {
  interface Settings {
    selfUpdateCommand: string[] | undefined;
  }
}

export async function update(call: Invocation): Promise<void> {
  const { flags, words, print } = call;
  const named = [
    ...words.filter((word) => word !== "self" && word !== "pi"),
    ...(flags.extension ? [String(flags.extension)] : []),
  ];
  const hasPackages = Boolean(flags.extensions || flags.all) || named.length > 0;
  const manager = await Manager.open(call, hasPackages);
  const all = hasPackages ? manager.packages() : [];
  const chosen =
    named.length > 0 ? named.flatMap((word) => findConfigured(all, word, manager.session.request.cwd)) : all;
  const failures: string[] = [];
  for (const { source, store, scope, entry } of chosen) {
    const isDelta = typeof entry !== "string" && entry.autoload === false && !existsSync(placeOf(source, store));
    if (source.kind === "local" || isDelta) continue;
    const before = JSON.stringify(pinOf(placeOf(source, store)));
    await print(`Updating ${source.text}…`);
    try {
      const pin = await installSource(call, manager, source, scope, true);
      await print(`${JSON.stringify(pin) === before ? "Up to date:" : "Updated"} ${source.text}${describePin(pin)}`);
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  if (hasPackages && chosen.every(({ source }) => source.kind === "local"))
    await print("There is no npm or git package to update.");
  if (failures.length > 0) throw new Error(failures.join("\n"));
  if (!hasPackages || flags.all || flags.self) await updateProgram(call, manager);
}

async function updateProgram({ pi, print }: Invocation, { session }: Manager): Promise<void> {
  const { env, cwd, packageDir, name } = pi.use("host");
  const packageName = readJsonFile<{ name: string }>(join(packageDir, "package.json"))?.name ?? name;
  const installSpec = `${packageName}@latest`;
  const command = env.PI_SELF_UPDATE_COMMAND?.match(/\S+/g) ?? session.use("settings").get("selfUpdateCommand");
  if (!command?.length) {
    return print(
      `Update the program in the way that you installed it. From a clone, pull and repeat the install step of its README.\nTo have this command do that, set "selfUpdateCommand". To update packages: ${name} update --extensions`,
    );
  }
  const filled = command.map((word) =>
    word
      .replaceAll("{packageName}", packageName)
      .replaceAll("{version}", "latest")
      .replaceAll("{installSpec}", installSpec),
  );
  await print(`Running ${filled.join(" ")}`);
  await print(await run(filled, { cwd, env, onProgress: (text) => void process.stderr.write(printable(text)) }));
}
