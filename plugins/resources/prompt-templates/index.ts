import { createResourceList } from "pi-lib/resource-list";
import type { Pi } from "pi-microkernel/plugin";

const files = () => require("./template-files.ts") as typeof import("./template-files.ts");

export default function promptTemplates(pi: Pi): void {
  const list = createResourceList(pi, {
    kind: "prompts",
    flag: "prompt-template",
    load: (places, search) => files().loadTemplates(places, search),
  });

  pi.provide("prompt-templates", { list });
  pi.registerCommandSource(() =>
    list().map(({ name, description, argumentHint, sourceInfo }) => ({
      name,
      description,
      argumentHint,
      source: "prompt",
      sourceInfo,
    })),
  );
  pi.on("input_expand", ({ text }) => {
    const [, name, args = ""] = /^\/(\S+)\s*(.*)$/s.exec(text) ?? [];
    const template = name && list().find((each) => each.name === name);
    if (!template) return undefined;
    const filled = files().fillTemplate(template.content, args);
    if (!filled.trim())
      throw new Error(`/${name} gives an empty prompt. Add arguments, or text to ${template.filePath}.`);
    return { text: filled };
  });
}
