import { type Command, type ModelRef, ProtocolError, type Result, toWire, wellFormed } from "pi-lib/protocol";
import { messageOf } from "pi-microkernel/kernel";
import type { Connection } from "./connection.ts";
import { outcomeOf } from "./items.ts";
import type { ServedSession } from "./served-session.ts";
import type { Server } from "./server.ts";

const MAX_PREVIEW_CHARS = 1024 * 1024;

/** These failures come with advice for the user, such as how to give a key. */
function refuse(error: unknown): never {
  throw new ProtocolError("invalid_request", messageOf(error));
}

function assertIdle(served: ServedSession): void {
  const phase = served.phase();
  if (phase !== "idle") throw new ProtocolError("busy", `The session is busy (${phase}). Wait for it, or abort it.`);
}

async function setModel({ session }: ServedSession, { provider, id }: ModelRef): Promise<void> {
  const model = session.use("models").find(provider, id);
  if (!model) throw new ProtocolError("not_found", `There is no model ${provider}/${id}.`);
  await session.use("model-choice").setModel(model).catch(refuse);
}

async function prompt(served: ServedSession, text: string): Promise<void> {
  assertIdle(served);
  const submission = served.session.use("conversation").submit(text, { source: "rpc" });
  const { settled } = await served.whileSubmitting(submission).catch(refuse);
  await settled;
  await served.waitForIdle();
}

async function steer(served: ServedSession, text: string): Promise<void> {
  if (served.phase() === "idle") throw new ProtocolError("busy", "There is no run to steer. Send a prompt instead.");
  await served.submitting;
  const options = { source: "rpc", streamingBehavior: "steer" } as const;
  const { settled } = await served.session.use("conversation").submit(text, options).catch(refuse);
  // The run ended meanwhile, so this one has started the next.
  settled.catch((error) => served.server.log(`A run of the session ${served.id} broke off.`, error));
}

async function abort(served: ServedSession): Promise<void> {
  served.session.scope.get("user-bash")?.abort();
  const stop = (): Promise<void> => served.session.use("conversation").abort();
  // A slash command may be waiting for work that only an abort ends, and a prompt may not have started its run yet.
  await Promise.all([stop(), served.submitting?.then(stop)]);
}

async function bash(
  { id: sessionId, session }: ServedSession,
  client: Connection,
  { text, excludeFromContext }: Extract<Command, { command: "bash" }>,
): Promise<Result> {
  // The output so far is only a preview, so a client that is behind goes without rather than being dropped.
  const onChunk = (delta: string): void => {
    if (client.stream.writableNeedDrain) return;
    const event = { type: "bash_output", sessionId, delta: wellFormed(delta.slice(-MAX_PREVIEW_CHARS)) } as const;
    client.send({ type: "event", event });
  };
  const shell = await session.scope.load("user-bash").catch(refuse);
  const result = await shell.run(text, { excludeFromContext, onChunk }).catch(refuse);
  return toWire({ command: "bash", bash: { ...outcomeOf(result), output: result.output } });
}

/** Carries out a command. A session stands for the result that holds its snapshot. */
export async function execute(server: Server, client: Connection, request: Command): Promise<Result | ServedSession> {
  if (request.command === "list") return { command: "list", sessions: await server.list() };
  if (request.command === "create") {
    const { cwd, name, model, thinkingLevel } = request;
    const served = await server.create(cwd, async (fresh) => {
      if (model) await setModel(fresh, model);
      if (thinkingLevel) await fresh.session.use("model-choice").setThinkingLevel(thinkingLevel);
      if (name) fresh.session.use("session-log").setName(name);
    });
    return served.attach(client, client.id);
  }
  const { sessionId } = request;
  if (request.command === "attach")
    return (await server.open(sessionId)).attach(client, request.creator, request.hasUI);

  // Behind an attach that is still opening the session, a command waits its turn.
  if (server.changing.has(sessionId)) await server.open(sessionId).catch(() => {});
  const served = server.live.get(sessionId);
  if (request.command === "detach") {
    served?.detach(client);
    return { command: "detach", sessionId };
  }
  if (!served?.clients.has(client))
    throw new ProtocolError("invalid_request", `This connection is not attached to ${sessionId}. Attach first.`);
  if (!served.mayDrive(client))
    throw new ProtocolError("session_locked", "The session's creator holds it. Until it detaches, others only watch.");

  if (request.command === "answer") {
    // Another client may have been quicker.
    served.audience.dialogs.get(request.dialogId)?.({ value: request.value, confirmed: request.value });
    return { command: "answer", sessionId };
  }
  if (request.command === "bash") return served.whileHeld(() => bash(served, client, request));
  await served.whileHeld(async () => {
    switch (request.command) {
      case "prompt":
        return prompt(served, request.text);
      case "steer":
        return steer(served, request.text);
      case "abort":
        return abort(served);
      case "set_model":
        assertIdle(served);
        return setModel(served, request.model);
      case "set_thinking":
        assertIdle(served);
        return served.session.use("model-choice").setThinkingLevel(request.thinkingLevel);
    }
  });
  return served;
}
