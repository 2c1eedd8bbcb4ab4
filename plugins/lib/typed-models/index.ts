import { findProblems, printable, type Scope } from "pi-microkernel/plugin";
import { perform, type Wanted } from "./call.ts";
import type {
  ClassifierAnswer,
  ClassifierContext,
  ClassifierQuestion,
  ClassifierResult,
  ImagesContext,
  ImagesResult,
  TypedOptions,
} from "./types.ts";

export { listingsOf, modelsOfType } from "./list.ts";
export type * from "./types.ts";
export { sumUsage } from "./usage.ts";

const text = { type: "string" };
const number = { type: "number" };
const shape = (properties: object, optional = {}) => ({
  type: "object",
  required: Object.keys(properties),
  properties: { ...properties, ...optional },
});
const image = shape({ type: { enum: ["image"] }, data: text, mimeType: text });
const CLASSIFIER_CONTEXT = shape(
  {
    state: { type: "object" },
    questions: {
      type: "object",
      additionalProperties: shape({ type: { enum: ["choice", "score", "bool"] }, instructions: text }),
    },
  },
  { images: { type: "array", items: image } },
);
const IMAGES_CONTEXT = shape({ input: { type: "array", items: shape({ type: { enum: ["text", "image"] } }) } });
const CRITERIA = {
  choice: { type: "object", additionalProperties: text },
  score: { type: "array", items: text },
  bool: shape({ true: text, false: text }),
};
const ANSWERS = {
  choice: { choice: text, probabilities: { type: "object", additionalProperties: number }, confidence: number },
  score: { score: number, confidence: number },
  bool: { probability: number },
};

function assertShape(what: string, schema: object, value: unknown): void {
  // As it is sent: a member that is undefined is absent.
  const [problem] = findProblems(schema, JSON.parse(JSON.stringify(value ?? null)));
  if (problem) throw new Error(printable(`${what} is malformed (${problem}).`));
}

function checkAnswer(id: string, { type, criteria }: ClassifierQuestion, given: unknown): ClassifierAnswer {
  if (!given) throw new Error(`it did not answer the question "${id}".`);
  assertShape(`its answer to "${id}"`, shape(ANSWERS[type]), given);
  const fields = Object.keys(ANSWERS[type]).map((key) => [key, Object(given)[key]]);
  const answer: ClassifierAnswer = { type, ...Object.fromEntries(fields) };
  if (answer.type === "choice" && !Object.hasOwn(criteria, answer.choice))
    throw new Error(`its answer to "${id}" is none of the choices.`);
  return answer;
}

/** Has a classifier answer questions about some state. A failure is a result with that stop reason. */
export function classify(
  scope: Scope,
  model: Wanted,
  context: ClassifierContext,
  options: TypedOptions = {},
): Promise<ClassifierResult> {
  return perform<Pick<ClassifierResult, "answers">>(scope, model, options, {
    type: "classifier",
    empty: { answers: {} },
    check() {
      assertShape("The input of classify", CLASSIFIER_CONTEXT, context);
      for (const [id, { type, criteria }] of Object.entries(context.questions))
        assertShape(`"criteria" of the question "${id}"`, CRITERIA[type], criteria);
      return context.images ?? [];
    },
    runOwn: ({ classifiers }, call) => classifiers?.[call.model.api]?.classify(call.model, context, call.options),
    async run(call) {
      const given = await (await scope.load(`classifier:${call.model.api}`))(call, context);
      const answers = Object.entries(context.questions).map(([id, asked]) => [id, checkAnswer(id, asked, given[id])]);
      return { answers: Object.fromEntries(answers) };
    },
  });
}

/** Has an image model draw. A failure is a result with that stop reason. */
export function generateImages(
  scope: Scope,
  model: Wanted,
  context: ImagesContext,
  options: TypedOptions = {},
): Promise<ImagesResult> {
  return perform<Pick<ImagesResult, "output">>(scope, model, options, {
    type: "image",
    empty: { output: [] },
    check() {
      assertShape("The input of generateImages", IMAGES_CONTEXT, context);
      for (const block of context.input)
        assertShape("A block of the input", block.type === "image" ? image : shape({ text }), block);
      return context.input.filter((block) => block.type === "image");
    },
    runOwn: ({ images }, call) => images?.[call.model.api]?.generateImages(call.model, context, call.options),
    async run(call) {
      const output = await (await scope.load(`image:${call.model.api}`))(call, context);
      if (output.length === 0) throw new Error("its answer has no image.");
      return { output };
    },
  });
}
