import { type OutputUnit, Validator } from "@cfworker/json-schema";

const validators = new WeakMap<object, Validator>();
/** In a longer list, a report for every item could fill the memory. */
const MAX_REPORTED_CHARS = 1024 * 1024;

/** Keywords whose error only says that something deeper failed. */
const WRAPPERS = new Set([
  "properties",
  "patternProperties",
  "items",
  "prefixItems",
  "allOf",
  "$ref",
  "if",
  "anyOf",
  "oneOf",
  "additionalProperties",
]);

const MAX_PROBLEMS = 10;

/** The library marks the schema that it is given, which may be frozen or on its way to a model. */
const createValidator = (schema: object, stopsAtFirst: boolean): Validator =>
  new Validator(JSON.parse(JSON.stringify(schema)), "2019-09", stopsAtFirst);

/** Checks a value against any JSON Schema, TypeBox's included. Gives one `path: problem` line for each fault. */
export function findProblems(schema: object, value: unknown): string[] {
  let validator = validators.get(schema);
  if (!validator) {
    validator = createValidator(schema, true);
    validators.set(schema, validator);
  }
  let { errors } = validator.validate(value);
  if (errors.length > 0 && JSON.stringify(value).length < MAX_REPORTED_CHARS)
    ({ errors } = createValidator(schema, false).validate(value));
  const leaves = errors.filter(({ keyword }) => !WRAPPERS.has(keyword));
  const byPath = new Map<string, Set<string>>();
  for (const error of leaves.length > 0 ? leaves : errors) {
    const [path, problem] = describe(error);
    byPath.set(path, (byPath.get(path) ?? new Set()).add(problem));
  }
  return [...byPath].slice(0, MAX_PROBLEMS).map(([path, problems]) => {
    // The library also calls a known key "not allowed" when its value is wrong.
    if (problems.size > 1) problems.delete("not allowed");
    return `${path ? `${path}: ` : ""}${[...problems].join(", or ")}`;
  });
}

/** Whether a parsed value is an object with keys, rather than a list, null or a scalar. */
export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function describe({ keyword, instanceLocation, error }: OutputUnit): [path: string, problem: string] {
  const path = decodeURI(instanceLocation)
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  const [first = "", ...rest] = Array.from(error.matchAll(/"(.*?)"/g), (match) => match[1]);
  if (keyword === "required") return [[...path, first].join("."), "missing"];
  if (keyword === "type") return [path.join("."), `expected ${rest.join(" or ")}, got ${first}`];
  if (keyword === "minLength" && error.includes("(0 <")) return [path.join("."), "must not be empty"];
  if (keyword === "false") return [path.join("."), "not allowed"];
  return [path.join("."), error.replace(/^Instance does not match (any of )?/, "expected ").replace(/\.$/, "")];
}
