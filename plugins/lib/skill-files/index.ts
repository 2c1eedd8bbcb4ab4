import { basename, dirname, join } from "node:path";
import { loadResources, readBody } from "pi-lib/resource-files";
import type { Place, Search } from "pi-lib/resource-list";
import { suggest } from "pi-microkernel/plugin";
import type { Skill } from "../../contracts/skills.ts";

const MAX_NAME_CHARS = 64;
const MAX_DESCRIPTION_CHARS = 1024;
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

const isSkillFile = (name: string): boolean => name.toLowerCase() === "skill.md";
const escapeXml = (text: string): string => text.replace(/[&<>"]/g, (character) => ENTITIES[character] ?? character);

export function loadSkills(places: Place[], search: Search): Skill[] {
  return loadResources<Skill>(places, search, {
    noun: "skill",
    choose({ path, via }) {
      // Loose files count at the top of Pi's own folders, but only below the top of `.agents/skills`.
      const isShared = via === "auto" && path.endsWith(join(".agents", "skills"));
      return (names, depth) => {
        const main = names.find(isSkillFile);
        return main ? { names: [main], isLeaf: true } : { names: depth > 0 === isShared ? names : [], isLeaf: false };
      };
    },
    describe({ filePath, sourceInfo }, { fields, problem }) {
      const { description } = fields;
      const isDeclared = isSkillFile(basename(filePath));
      if (!description) {
        // A README among the skills is no broken skill.
        if (!isDeclared && !problem && !places.some(({ path }) => path === filePath)) return undefined;
        throw new Error(problem ?? 'It needs a "description:" between two "---" lines at its top.');
      }
      const baseDir = dirname(filePath);
      const name = fields.name || (isDeclared ? basename(baseDir) : basename(filePath).slice(0, -".md".length));
      if (!/^[a-z\d]+(-[a-z\d]+)*$/.test(name) || name.length > MAX_NAME_CHARS) {
        search.warn(`${filePath}: a skill's name should be up to 64 lower-case letters, digits and single hyphens.`);
      }
      if (description.length > MAX_DESCRIPTION_CHARS) {
        search.warn(`${filePath}: a skill's description should have at most ${MAX_DESCRIPTION_CHARS} characters.`);
      }
      const hide = fields["disable-model-invocation"] ?? "";
      const disableModelInvocation = /^(true|yes|on|1)$/i.test(hide);
      if (!disableModelInvocation && !/^(false|no|off|0|)$/i.test(hide)) {
        throw new Error(`Its disable-model-invocation must be true or false, not "${hide}".`);
      }
      return { name, description, filePath, baseDir, sourceInfo, disableModelInvocation };
    },
  });
}

/** The system prompt's list, in the XML that the Agent Skills standard suggests. */
export function formatSkills(skills: Skill[]): string {
  const entries = skills
    .filter((skill) => !skill.disableModelInvocation)
    .map(
      ({ name, description, filePath }) =>
        `<skill>\n<name>${escapeXml(name)}</name>\n<description>${escapeXml(description)}</description>\n<location>${escapeXml(filePath)}</location>\n</skill>`,
    );
  if (entries.length === 0) return "";
  return `When a task fits one of these skills, read the file at its location first and follow it. Paths in that file start from its folder.\n\n<available_skills>\n${entries.join("\n")}\n</available_skills>`;
}

/** Turns `/skill:name request` into the skill's text and the request. Viewers of sessions recognise this shape. */
export function expandSkill(text: string, skills: Skill[]): string {
  const typed = text.slice("/skill:".length);
  // Names ought to hold no spaces, but those that do are loaded too.
  const [skill] = skills
    .filter(({ name }) => typed.startsWith(name) && !typed.charAt(name.length).trim())
    .sort((a, b) => b.name.length - a.name.length);
  if (!skill) {
    const [wanted = ""] = typed.split(/\s/, 1);
    const names = skills.map(({ name }) => name);
    const known = names.length > 0 ? ` The skills are: ${names.join(", ")}.` : " No skills are loaded.";
    throw new Error(`There is no skill "${wanted}".${suggest(wanted, names) || known}`);
  }
  const opening = `<skill name="${skill.name}" location="${skill.filePath}">`;
  const block = `${opening}\nReferences are relative to ${skill.baseDir}.\n\n${readBody(skill).trim()}\n</skill>`;
  return `${block}\n\n${typed.slice(skill.name.length).trim()}`.trimEnd();
}
