import { dataUrl, Failure } from "pi-lib/wire";
import type { Pi } from "pi-microkernel/plugin";
import type { ClassifierContext, TypedCall, TypedModel } from "pi-typed-models/index";

export default function systemOne(pi: Pi): void {
  pi.provide("classifier:typesafe-system-one", async (call, context) => {
    const { model } = call;
    const optsIn = context.images?.length && model.compat?.sendImageOptInHeader !== false;
    const payload = { model: model.id, ...write(model, context, "assets") };
    return read(call, await call.post("/systemone", payload, optsIn ? { "typesafe-danger-zone-images": "true" } : {}));
  });
  pi.provide("classifier:cloudflare-workers-ai-system-one", async (call, context) => {
    const { model } = call;
    const input = write(model, context, model.id.startsWith("@cf/") ? "images" : "assets");
    const { success, errors, result } = Object(await call.post("/run", { model: model.id, input }));
    if (success === false) throw Failure.reported(errors ?? "no details");
    // Another maker's model has a second envelope.
    return read(call, result?.result ?? result);
  });
}

/** @param usual How the service takes images, unless the model's `compat.imageInput` says. */
function write(model: TypedModel, { state, images = [], questions: asked }: ClassifierContext, usual: string): object {
  const questions = Object.fromEntries(
    Object.entries(asked).map(([id, each]) => [id, each.type === "bool" ? { ...each, type: "noul" } : each]),
  );
  if (images.length === 0) return { state, questions };
  const form = model.compat?.imageInput ?? usual;
  if (form === "images") return { state, questions, images: images.map(dataUrl) };
  if (form === "state-image-urls") {
    const parts = images.map((image) => ({ type: "image_url", image_url: { url: dataUrl(image) } }));
    return { state: [...parts, state], questions };
  }
  if (form !== "assets") throw new Error('"compat.imageInput" must be "assets", "images" or "state-image-urls".');
  const assets = images.map(({ mimeType, data }, index) => {
    const format = /^image\/(png|jpeg)$/.exec(mimeType)?.[1];
    if (!format) throw new Error(`${model.id} takes PNG and JPEG images, not ${mimeType}.`);
    return [`<image-${index + 1}>`, { type: "image", format, data_base64: data }] as const;
  });
  return { state: [...assets.map(([name]) => name), state], questions, assets: Object.fromEntries(assets) };
}

function read(call: TypedCall, body: unknown): Record<string, unknown> {
  call.record(Object(body));
  const answers = Object.entries(Object(Object(body).answers));
  return Object.fromEntries(answers.map(([id, each]) => [id, { ...Object(each), probability: Object(each).noul }]));
}
