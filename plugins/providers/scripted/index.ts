import { resolve } from "node:path";
import { setTimeout } from "node:timers/promises";
import { classifyError } from "pi-lib/model-basics";
import { defineApi, type Exchange, Failure } from "pi-lib/wire";
import { messageOf } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import type { ScriptedReply } from "../../contracts/provider-scripted.ts";
import { readScript } from "./script.ts";

export default function scripted(pi: Pi): void {
  const session = pi.use("session");
  /** How many replies of each file this session has played. */
  const played = pi.keep("played", () => new Map<string, number>());

  function next(path: string): ScriptedReply {
    const index = played.get(path) ?? 0;
    try {
      const reply = readScript(path)[index];
      if (!reply) throw new Error(`it has no reply number ${index + 1}. Add one.`);
      played.set(path, index + 1);
      return reply;
    } catch (error) {
      throw new Failure(`cannot play its script: ${messageOf(error)}`, "fatal");
    }
  }

  pi.provide("provider:scripted", {});
  pi.provide(
    "api:scripted",
    defineApi((exchange) => {
      exchange.url = resolve(session.cwd, exchange.model.id);
      return play(next(exchange.url), exchange);
    }),
  );
}

async function play(script: ScriptedReply, { reply, options: { signal } }: Exchange): Promise<void> {
  const { thinking = "", text = "", toolCalls = [], error, delayMs } = script;
  const pause = async (): Promise<void> => {
    await reply.pending;
    if (delayMs) await setTimeout(delayMs, undefined, { signal });
    signal?.throwIfAborted();
  };
  reply.start();
  for (const [kind, whole] of [
    ["thinking", thinking],
    ["text", text],
  ] as const) {
    for (const word of whole.match(/\S+\s*|\s+/g) ?? []) {
      await pause();
      reply[kind](word);
    }
  }
  for (const { id, name, arguments: args = {} } of toolCalls) {
    await pause();
    const call = reply.call(id, name);
    reply.arguments(call, JSON.stringify(args));
    reply.endCall(call);
  }
  await reply.pending;
  if (error !== undefined) throw new Failure(`played an error: ${error}`, classifyError(error));
  reply.stop("stop");
}
