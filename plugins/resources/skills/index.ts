import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { ancestorsOf } from "pi-lib/paths";
import { createResourceList, type Place } from "pi-lib/resource-list";
import type { Pi } from "pi-microkernel/plugin";

/** The model needs one of these to open a skill. */
const READERS = ["read", "bash"];

const files = () => require("pi-lib/skill-files") as typeof import("pi-lib/skill-files");

export default function skills(pi: Pi): void {
  const { cwd } = pi.use("session");
  const resources = pi.use("resources");
  const tools = pi.use("tools");
  const trust = pi.use("trust");

  /** The folders that other agents read too: the user's, and a trusted project's up to its repository's root. */
  function sharedPlaces(): Place[] {
    const home = homedir();
    const above = trust?.isTrusted() ? ancestorsOf(cwd) : [];
    const top = above.findIndex((dir) => existsSync(join(dir, ".git")));
    const project = above.filter((dir, index) => dir !== home && (top < 0 || index <= top));
    return [...project, home].flatMap((dir) => {
      const path = join(dir, ".agents", "skills");
      if (!existsSync(path)) return [];
      const source = dir === home ? "user" : "project";
      return { path, source, via: "auto", admits: resources.filter("skills", source, dirname(path)) };
    });
  }

  const list = createResourceList(pi, {
    kind: "skills",
    flag: "skill",
    morePlaces: sharedPlaces,
    load: (places, search) => files().loadSkills(places, search),
  });

  pi.provide("skills", { list });
  pi.registerCommandSource(() =>
    list().map(({ name, description, sourceInfo }) => ({
      name: `skill:${name}`,
      description,
      source: "skill",
      sourceInfo,
    })),
  );
  pi.on("input_expand", ({ text }) =>
    text.startsWith("/skill:") ? { text: files().expandSkill(text, list()) } : undefined,
  );
  pi.contributePrompt((options) => {
    options.skills = list().map((skill) => ({ ...skill }));
    let replacement: string | undefined;
    // Rendered when the prompt is built, because a handler may change the skills or the tools before then.
    const render = (): string =>
      options.skills?.length > 0 && tools.activeNames().some((name) => READERS.includes(name))
        ? files().formatSkills(options.skills)
        : "";
    Object.defineProperty(options.sections, "skills", {
      get: () => replacement ?? render(),
      set(text) {
        replacement = text;
      },
      enumerable: true,
      configurable: true,
    });
  });
}
