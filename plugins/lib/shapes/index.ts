/** Checks for values that a plugin hands over. Unlike a schema, they take `undefined`, functions and cycles. */
import { isRecord } from "pi-microkernel/plugin";

export { firstFew } from "./first-few.ts";

/** Half of what a session's entry may have, which leaves room for what is put around a value. */
const MAX_LEVELS = 500;
const MAX_BYTES = 128 * 1024 * 1024;

const KINDS = {
  text: (value: unknown) => typeof value === "string",
  "a number": Number.isFinite,
  "true or false": (value: unknown) => typeof value === "boolean",
  "an object": isRecord,
  "a list": Array.isArray,
  "a list of texts": (value: unknown) => Array.isArray(value) && value.every((each) => typeof each === "string"),
  "token counts with a cost": (value: unknown) => isRecord(value) && isRecord(value.cost),
};

/** Throws unless each field is of its kind, or among its choices. One that is absent or null passes, unless `needed`. */
export function checkFields(
  value: unknown,
  kinds: Record<string, keyof typeof KINDS | string[]>,
  needed: string[] = [],
): void {
  for (const [key, kind] of Object.entries(kinds)) {
    const field = Object(value)[key] ?? undefined;
    if (field === undefined && !needed.includes(key)) continue;
    if (Array.isArray(kind) ? kind.includes(field) : KINDS[kind](field)) continue;
    throw new Error(`"${key}" must be ${Array.isArray(kind) ? `one of: ${kind.join(", ")}` : kind}.`);
  }
}

/** Whether a value's JSON has more than `levels` lists and objects inside each other. */
export function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null || typeof Object(value).toJSON === "function") return false;
  if (levels === 0) return true;
  for (const each of Object.values(value)) if (nestsDeeperThan(each, levels - 1)) return true;
  return false;
}

/** Throws unless a value can be saved as JSON and read back. */
export function checkStorable(value: unknown): void {
  if (typeof value !== "string" && Buffer.byteLength(JSON.stringify(value) ?? "") > MAX_BYTES)
    throw new Error("A value is larger than the limit of 128 MB.");
  if (nestsDeeperThan(value, MAX_LEVELS)) throw new Error(`A value is nested more than ${MAX_LEVELS} levels deep.`);
}
