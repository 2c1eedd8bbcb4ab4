import * as Type from "@sinclair/typebox";
import type { BashToolDetails, BashToolOptions } from "pi-lib/shell";
import { adopting } from "pi-lib/tool-arguments";
import type { ToolDefinition } from "../../core/tools/types.ts";

const parameters = Type.Object({
  command: Type.String({ description: "The command line or script" }),
  timeout: Type.Optional(Type.Number({ description: "Seconds after which it is stopped" })),
});

export function createBashToolDefinition(
  cwd: string,
  options: BashToolOptions = {},
): ToolDefinition<typeof parameters, BashToolDetails> {
  return {
    name: "bash",
    label: "bash",
    description:
      "Runs a command in a new bash in the working directory, with no input, and returns what it printed. Past 2000 lines or 50KB you get the end, and the path of a file with all of it. A job started with & keeps running after the call; redirect its output to a file to read it later.",
    promptSnippet: "Run a shell command: build, test, search, list files",
    promptGuidelines:
      options.exposeSessionEnvironment === false
        ? []
        : ["A command's PI_* variables name the current model and session."],
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
    parameters,
    prepareArguments: adopting("shell"),
    outputSchema: {
      type: "object",
      required: ["output", "truncated", "exit_code", "wall_time_seconds"],
      properties: {
        output: { type: "string" },
        truncated: { type: "boolean" },
        full_output_path: { type: "string" },
        full_output_error: { type: "string" },
        exit_code: { type: "number" },
        wall_time_seconds: { type: "number" },
      },
    },
    execute: async (_, args, signal, onUpdate, ctx) =>
      (await import("pi-lib/shell")).executeShellTool({ dialect: "bash", cwd, options, args, signal, onUpdate, ctx }),
  };
}

declare module "../../contracts/tool-factories.ts" {
  interface ToolFactories {
    bash: typeof createBashToolDefinition;
  }
}
