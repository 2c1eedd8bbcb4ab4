import type { AgentTool } from "pi-microkernel/agent";
import type { FactoryOf, OptionsOf } from "../../contracts/tool-factories.ts";
import type { ToolDefinition } from "../../core/tools/types.ts";

type Factory<Options, Tool> = (cwd: string, options?: Options) => Tool;

// Each tool loads when it is first made, so a distribution that lacks one still has the others.
const bash: FactoryOf<"bash"> = (...args) => require("pi-tool/bash").createBashToolDefinition(...args);
const edit: FactoryOf<"edit"> = (...args) => require("pi-tool/edit").createEditToolDefinition(...args);
const find: FactoryOf<"find"> = (...args) => require("pi-tool/find").createFindToolDefinition(...args);
const grep: FactoryOf<"grep"> = (...args) => require("pi-tool/grep").createGrepToolDefinition(...args);
const ls: FactoryOf<"ls"> = (...args) => require("pi-tool/ls").createLsToolDefinition(...args);
const powershell: FactoryOf<"powershell"> = (...args) =>
  require("pi-tool/powershell").createPowerShellToolDefinition(...args);
const read: FactoryOf<"read"> = (...args) => require("pi-tool/read").createReadToolDefinition(...args);
const write: FactoryOf<"write"> = (...args) => require("pi-tool/write").createWriteToolDefinition(...args);

/** Adds the terminal's views, for an extension that draws around them. They load when first called. */
function withViews<Options, Schema extends object, Details>(
  create: Factory<Options, ToolDefinition<Schema, Details>>,
): typeof create {
  return (cwd, options) => {
    const tool = create(cwd, options);
    const view =
      (part: "renderCall" | "renderResult") =>
      (...args: unknown[]) => {
        const { views } = require("pi-tool/views") as {
          views: Record<string, Record<typeof part, (...args: unknown[]) => never>>;
        };
        return views[tool.name]?.[part](...args) as never; // every built-in tool has both
      };
    return { ...tool, renderCall: view("renderCall"), renderResult: view("renderResult") };
  };
}

function forAgent<Options, Schema extends object, Details>(create: Factory<Options, ToolDefinition<Schema, Details>>) {
  // The built-in tools need no `ctx`, so the same object serves an `Agent`.
  return create as Factory<Options, AgentTool<Schema, Details>>;
}

export const createBashToolDefinition = withViews(bash);
export const createEditToolDefinition = withViews(edit);
export const createFindToolDefinition = withViews(find);
export const createGrepToolDefinition = withViews(grep);
export const createLsToolDefinition = withViews(ls);
export const createPowerShellToolDefinition = withViews(powershell);
export const createReadToolDefinition = withViews(read);
export const createWriteToolDefinition = withViews(write);

export const createBashTool = forAgent(bash);
export const createEditTool = forAgent(edit);
export const createFindTool = forAgent(find);
export const createGrepTool = forAgent(grep);
export const createLsTool = forAgent(ls);
export const createPowerShellTool = forAgent(powershell);
export const createReadTool = forAgent(read);
export const createWriteTool = forAgent(write);

export interface ToolsOptions {
  bash?: OptionsOf<"bash">;
  edit?: OptionsOf<"edit">;
  find?: OptionsOf<"find">;
  grep?: OptionsOf<"grep">;
  ls?: OptionsOf<"ls">;
  read?: OptionsOf<"read">;
  write?: OptionsOf<"write">;
}

export function createCodingTools(cwd: string, options: ToolsOptions = {}): AgentTool[] {
  return [
    createReadTool(cwd, options.read),
    createBashTool(cwd, options.bash),
    createEditTool(cwd, options.edit),
    createWriteTool(cwd, options.write),
  ];
}

export function createReadOnlyTools(cwd: string, options: ToolsOptions = {}): AgentTool[] {
  return [
    createReadTool(cwd, options.read),
    createGrepTool(cwd, options.grep),
    createFindTool(cwd, options.find),
    createLsTool(cwd, options.ls),
  ];
}
