import { deepEqual } from "fast-equals";
import rfdc from "rfdc";

const copy = rfdc();

/**
 * Shows a payload to `edit` with the conversation's `items` where it has `marker`, last in a list. If they come back
 * unchanged, the result has the marker in their place again, so that they need not be written anew.
 */
export async function editPayload(
  json: string,
  marker: string,
  items: unknown[],
  edit: (payload: unknown) => unknown,
): Promise<string> {
  const whole: unknown = JSON.parse(json, (_, value) =>
    Array.isArray(value) && value.at(-1) === marker ? value.slice(0, -1).concat(copy(items)) : value,
  );
  let isFound = items.length === 0;
  return JSON.stringify((await edit(whole)) ?? whole, (_, value) => {
    if (isFound || !Array.isArray(value) || !deepEqual(items, value.slice(-items.length))) return value;
    isFound = true;
    return [...value.slice(0, -items.length), marker];
  });
}
