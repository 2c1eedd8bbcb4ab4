import { costOf, emptyUsage } from "pi-lib/model-basics";
import type { Usage } from "pi-microkernel/kernel";
import type { TypedModel } from "./types.ts";

const count = (value: unknown): number => (typeof value === "number" && value > 0 ? value : 0);

/** Prices the token counts of a response. What OpenRouter says that it billed wins over the listed price. */
export function usageOf(model: TypedModel, reported: unknown): Usage | undefined {
  if (!reported) return undefined;
  const raw = Object(reported);
  const input = count(raw.input_tokens ?? raw.prompt_tokens);
  const output = count(raw.output_tokens ?? raw.completion_tokens);
  const tokens = { input, output, cacheRead: 0, cacheWrite: 0 };
  const cost = costOf(model, tokens);
  const drawn = Math.min(count(raw.completion_tokens_details?.image_tokens), output);
  const surcharge = (drawn * ((model.cost.imageOutput ?? model.cost.output) - model.cost.output)) / 1e6;
  // With the user's own key at OpenRouter, `cost` is only its fee.
  const billed = raw.is_byok === false || (model.type === "image" && !raw.is_byok) ? count(raw.cost) : 0;
  return {
    ...tokens,
    totalTokens: input + output,
    cost: { ...cost, output: cost.output + surcharge, total: billed || cost.total + surcharge },
  };
}

export function sumUsage(all: Usage[]): Usage {
  const sum = emptyUsage();
  for (const usage of all) {
    for (const key of ["input", "output", "cacheRead", "cacheWrite"] as const) {
      sum[key] += count(usage[key]);
      sum.cost[key] += count(usage.cost?.[key]);
    }
    sum.totalTokens += count(usage.totalTokens);
    sum.cost.total += count(usage.cost?.total);
  }
  return sum;
}
