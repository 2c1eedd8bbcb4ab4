import type { ArgumentsOf, ToolDefinition } from "../core/tools/types.ts";

/** The function that makes each built-in tool, by the tool's name. Each tool adds its own. */
export interface ToolFactories {}

/** For a tool whose folder has been deleted, this says no more than all tools share. */
export type FactoryOf<Name extends string> = Name extends keyof ToolFactories
  ? ToolFactories[Name]
  : (cwd: string, options?: { operations?: never }) => ToolDefinition;

export type OptionsOf<Name extends string> = NonNullable<Parameters<FactoryOf<Name>>[1]>;
export type InputOf<Name extends string> = ArgumentsOf<ReturnType<FactoryOf<Name>>["parameters"]>;
export type DetailsOf<Name extends string> =
  ReturnType<FactoryOf<Name>> extends ToolDefinition<infer _Schema, infer Details> ? Details : never;
