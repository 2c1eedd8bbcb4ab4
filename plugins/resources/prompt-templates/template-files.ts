import { basename } from "node:path";
import { loadResources, readBody } from "pi-lib/resource-files";
import type { Place, Search } from "pi-lib/resource-list";
import type { PromptTemplate } from "../../contracts/prompt-templates.ts";

export { fillTemplate } from "./arguments.ts";

export function loadTemplates(places: Place[], search: Search): PromptTemplate[] {
  return loadResources<PromptTemplate>(places, search, {
    noun: "prompt template",
    choose:
      ({ via }) =>
      (names) => ({ names, isLeaf: via !== "settings" && via !== "package" }),
    describe(file, { fields, opening, problem }) {
      if (problem) throw new Error(problem);
      return {
        name: basename(file.filePath).slice(0, -".md".length),
        description: fields.description || opening,
        argumentHint: fields["argument-hint"] || undefined,
        ...file,
        get content() {
          return readBody(this);
        },
      };
    },
  });
}
