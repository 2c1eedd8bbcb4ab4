import * as Type from "@sinclair/typebox";
import type { BashToolDetails, BashToolOptions } from "pi-lib/shell";
import { adopting } from "pi-lib/tool-arguments";
import type { ToolDefinition } from "../../core/tools/types.ts";

const parameters = Type.Object({
  command: Type.String({ description: "The PowerShell code" }),
  timeout: Type.Optional(Type.Number({ description: "Seconds after which it is stopped" })),
});

export function createPowerShellToolDefinition(
  cwd: string,
  options: Pick<BashToolOptions, "operations" | "exposeSessionEnvironment" | "spawnHook"> = {},
): ToolDefinition<typeof parameters, BashToolDetails> {
  return {
    name: "powershell",
    label: "powershell",
    description:
      "Runs code in a new PowerShell in the working directory, with no input. Of output longer than 2000 lines or 50KB, the end is returned and the whole is saved to a file.",
    promptSnippet: "Run PowerShell code",
    promptGuidelines:
      options.exposeSessionEnvironment === false
        ? []
        : ["A command's PI_* variables name the current model and session."],
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
    parameters,
    prepareArguments: adopting("shell"),
    execute: async (_, args, signal, onUpdate, ctx) =>
      (await import("pi-lib/shell")).executeShellTool({
        dialect: "powershell",
        cwd,
        options,
        args,
        signal,
        onUpdate,
        ctx,
      }),
  };
}

declare module "../../contracts/tool-factories.ts" {
  interface ToolFactories {
    powershell: typeof createPowerShellToolDefinition;
  }
}
