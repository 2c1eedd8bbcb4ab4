import { reveal } from "pi-lib/reveal";
import type { DialogOptions } from "./index.ts";

/** Asks a question with nothing in its text hidden. The answer to `select` is the option as the plugin wrote it. */
export async function askLegibly(
  kind: string,
  show: (...args: unknown[]) => unknown,
  [title, body, ...rest]: unknown[],
  isBuiltin: boolean,
): Promise<unknown> {
  const isStyled = (rest[0] as DialogOptions | undefined)?.isStyled ?? !isBuiltin;
  const legible = (text: unknown): unknown => (typeof text === "string" ? reveal(text, { isStyled }) : text);
  if (kind !== "select" || !Array.isArray(body))
    return show(legible(title), kind === "confirm" ? legible(body) : body, ...rest);
  const options = body.map(legible);
  const answer = await show(legible(title), options, ...rest);
  return body[options.indexOf(answer)] ?? answer;
}
