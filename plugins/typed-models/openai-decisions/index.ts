import { dataUrl } from "pi-lib/wire";
import type { Pi } from "pi-microkernel/plugin";
import type { ClassifierQuestion } from "pi-typed-models/index";

export default function openaiDecisions(pi: Pi): void {
  pi.provide("classifier:openai-decisions", async (call, { state, images = [], questions }) => {
    const text = JSON.stringify(state);
    const pictures = images.map((image) => ({ type: "input_image", image_url: dataUrl(image) }));
    const body = Object(
      await call.post("/decisions", {
        model: call.model.id,
        input: images.length > 0 ? [{ role: "user", content: [{ type: "input_text", text }, ...pictures] }] : text,
        questions: Object.entries(questions).map(([name, question]) => ({ name, ...write(question) })),
      }),
    );
    call.record(body);
    return Object.fromEntries(
      listOf(body.answers).map((answer) => {
        if (answer.type === "refusal") throw new Error(`the model refused the question "${answer.name}".`);
        const odds = listOf(answer.probabilities).map(({ value, probability }) => [value, probability]);
        return [answer.name, { ...answer, probabilities: Object.fromEntries(odds) }];
      }),
    );
  });
}

const listOf = (value: unknown): Record<string, unknown>[] => (Array.isArray(value) ? value.map(Object) : []);

function write({ type, instructions, criteria }: ClassifierQuestion): object {
  switch (type) {
    case "choice":
      return {
        type,
        instructions,
        choices: Object.entries(criteria).map(([value, description]) => ({ value, description })),
      };
    case "score":
      return { type, instructions, levels: criteria.map((label) => ({ label })) };
    case "bool":
      // A predicate has no field for its criteria.
      return {
        type: "predicate",
        instructions: `${instructions}\n\nIt is true for: ${criteria.true}\nIt is false for: ${criteria.false}`,
      };
  }
}
