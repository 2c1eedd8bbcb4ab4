import { type Pi, suggest } from "pi-microkernel/plugin";

const ENTRY = /^([+-]?)builtin:(.*)$/;

/** A plugin takes part with `data.builtin`, its name after `builtin:`. A flag `--no-NAME`, if it declares one, always wins. */
export default function builtinSwitches(pi: Pi): void {
  const scope = pi.use("scope");
  const flags = pi.use("flags");
  const settings = pi.use("settings");
  /** The plugins that were turned off here, and not by the user's own hand. */
  const off = pi.keep("off", () => new Set<string>());
  const included = pi.keep("included", () => new Set<string>());
  /** A program that brings its own list of plugins gets only those that it asks for. */
  const isBare = (): boolean => flags.isSet("no-extensions") || pi.use("session").discover !== undefined;
  const switchable = () =>
    scope.list().flatMap(({ spec: { manifest } }) => {
      return typeof manifest.data?.builtin === "string" ? { plugin: manifest.name, name: manifest.data.builtin } : [];
    });
  const entriesIn = (list: string[]) => list.flatMap((entry) => [ENTRY.exec(entry) ?? []]).filter(([all]) => all);

  async function apply(isStart: boolean): Promise<void> {
    const named = entriesIn(flags.strings("extension")).map(([, , name = ""]) => name);
    const written = entriesIn(settings.layers("extensions").flatMap(({ value = [] }) => value));
    const plugins = switchable();
    const names = plugins.map(({ name }) => name);
    const unknown = isStart ? named.find((name) => !names.includes(name)) : undefined;
    if (unknown !== undefined)
      throw new Error(
        `There is no builtin:${unknown}.${suggest(unknown, names) || ` There are: ${names.join(", ")}.`}`,
      );
    for (const { plugin, name } of plugins) {
      const isUsual = !isBare() && written.findLast((entry) => entry[2] === name)?.[1] !== "-";
      const isOn = !flags.isSet(`no-${name}`) && (isUsual || named.includes(name) || included.has(name));
      if (isOn !== off.has(plugin)) continue;
      if (isOn) off.delete(plugin);
      else off.add(plugin);
      await scope.setEnabled(plugin, isOn);
    }
  }

  pi.provide("builtin-switches", { include: (name) => void included.add(name) });
  pi.on("setup_project", () => apply(true));
  pi.on("resources_changed", () => apply(false));
}
