import { createParser } from "eventsource-parser";
import { Failure } from "./failure.ts";

const MAX_EVENT_CHARS = 64 * 1024 * 1024;
const MAX_OPENING_CHARS = 64 * 1024;

/** Decodes server-sent events whose data is JSON. `[DONE]` completes the reply, and nothing counts after that. */
export function decodeEventStream<Event>(reply: { isComplete: boolean }) {
  const decoder = new TextDecoder();
  let batch: Event[] = [];
  /** The start of the body, until it proves to be an event stream. */
  let opening: string | undefined = "";
  const parser = createParser({
    maxBufferSize: MAX_EVENT_CHARS,
    onEvent({ data, event }) {
      opening = undefined;
      if (data.startsWith("[DONE]")) reply.isComplete = true;
      if (reply.isComplete || event === "ping") return;
      const parsed = parseEvent(data, event);
      if (parsed) batch.push(parsed as Event); // servers stray from the shape, so each API reads it with care
    },
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw new Failure("sent an event of over 64 MB.", "fatal");
    },
  });
  return {
    /** The events that a chunk completes. Undefined is the end of the body. */
    decode(chunk: Buffer | undefined): Event[] {
      const text = chunk ? decoder.decode(chunk, { stream: true }) : "\n\n";
      if (opening !== undefined && opening.length < MAX_OPENING_CHARS) opening += text;
      batch = [];
      parser.feed(text);
      return batch;
    },
    /** The start of a body that was no event stream. */
    otherBody: (): string | undefined => (opening?.trim() && !opening.startsWith(":") ? opening : undefined),
  };
}

function parseEvent(data: string, name: string | undefined): unknown {
  try {
    const parsed = JSON.parse(data);
    return name === "error" && !parsed.error && !parsed.type ? { type: "error", error: parsed } : parsed;
  } catch {
    if (name === "error") return { type: "error", error: data };
    // An event that cannot be read may have held part of the reply, so what is left must not pass for the whole.
    if (data.startsWith("{")) throw new Failure("sent an event that is not valid JSON. Try again.", "transient");
    return undefined;
  }
}
