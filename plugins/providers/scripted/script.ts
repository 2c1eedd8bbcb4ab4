import { readJsonFile } from "pi-microkernel/plugin";
import type { ScriptedReply } from "../../contracts/provider-scripted.ts";

const text = { type: "string" };
const call = {
  type: "object",
  required: ["name"],
  properties: { name: text, arguments: { type: "object" }, id: text },
  additionalProperties: false,
};
const SCHEMA = {
  type: "array",
  items: {
    type: ["string", "object"],
    properties: {
      thinking: text,
      text,
      toolCalls: { type: "array", items: call },
      error: text,
      delayMs: { type: "number", minimum: 0 },
    },
    additionalProperties: false,
  },
};

/** Reads a script. A string in it is short for a reply with that text. */
export function readScript(path: string): ScriptedReply[] {
  const replies = readJsonFile<(string | ScriptedReply)[]>(path, SCHEMA);
  if (!replies) throw new Error(`the file is missing or empty. Write a list of replies there, such as ["Hello"].`);
  return replies.map((reply) => (typeof reply === "string" ? { text: reply } : reply));
}
