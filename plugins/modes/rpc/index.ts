import { readLines } from "pi-lib/read-lines";
import { messageOf } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import type { RpcCommand } from "../../contracts/rpc-commands.ts";
import { Connection } from "./connection.ts";

const MAX_LINE_MIB = 128;

export default function rpc(pi: Pi): void {
  const host = pi.use("host");
  const sessions = pi.use("sessions");
  const stdout = pi.use("stdout");
  const client = pi.keep("connection", () => new Connection((line) => stdout.write(line)));
  // The loop that reads standard input starts once, and hands each line to the newest copy of this plugin.
  const newest = Object.assign(
    pi.keep("newest", () => ({})),
    { receive },
  );

  function respond(id: unknown, command: string, outcome: { data: unknown } | { error: string }): void {
    client.send({ id, type: "response", command, success: "data" in outcome, ...outcome });
  }

  async function answer(command: RpcCommand): Promise<void> {
    try {
      const commands = await client.whenReady((session) =>
        client.loss ? Promise.reject(client.loss.error) : session.scope.load("rpc"),
      );
      respond(command.id, command.type, { data: await commands.call(command) });
    } catch (error) {
      respond(command.id, command.type, { error: messageOf(error) });
    }
  }

  function receive(line: string | null): void {
    if (line?.trim() === "") return;
    let id: unknown;
    try {
      if (line === null) throw new Error(`the line is longer than ${MAX_LINE_MIB} MiB.`);
      const command: RpcCommand | null = JSON.parse(line);
      if (command?.id && typeof command.id === "object") throw new Error('its "id" must be a string or a number.');
      id = command?.id;
      if (typeof command?.type !== "string") throw new Error('a command is an object with a string "type".');
      if (command.type === "extension_ui_response") client.dialogs.get(String(id))?.(command);
      else client.enqueue(() => answer(command));
    } catch (error) {
      client.enqueue(async () => respond(id, "parse", { error: `Failed to parse command: ${messageOf(error)}` }));
    }
  }

  async function listen(): Promise<void> {
    for await (const line of readLines(process.stdin, MAX_LINE_MIB * 1024 * 1024)) newest.receive(line);
    await client.leave();
  }

  // A fault of a host plugin belongs to no session. The session's own are passed on from within it.
  pi.on("plugin_error", (fault, ctx) => (ctx.mode === undefined ? client.sendFault(fault) : undefined));
  pi.on("session_lost", ({ session, error }) => (session === client.session ? client.lose(error) : undefined));
  pi.provide("mode:rpc", async () => {
    // Input is read from the start, because a dialog in `session_start` waits for its answer.
    const left = listen();
    const session = await sessions.open({ mode: "rpc", argv: host.argv, rpcClient: client });
    await Promise.race([left, client.shutdown]);
    await session.close();
    await client.finishCommands();
    if (client.loss) throw client.loss.error;
    return 0;
  });
}
