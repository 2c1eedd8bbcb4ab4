import { type CommandContext, findProblems, type Pi, Ranked, suggest } from "pi-microkernel/plugin";
import type { RpcCommand, RpcHandler } from "../../contracts/rpc-commands.ts";

export default function rpcCommands(pi: Pi): void {
  const table = new Ranked<RpcHandler>();
  const collectState = pi.hook("rpc_state", "transform");
  // Making a `ctx` takes longer than most commands do. Its members change only with the plugins.
  const contexts = new Map<object, CommandContext>();
  pi.on("plugins_changed", () => contexts.clear());

  async function call(command: RpcCommand): Promise<unknown> {
    const { type, id: _id, ...fields } = command;
    const claim = table.winner(type);
    if (!claim) {
      const hint = suggest(
        type,
        table.winners().map(({ name }) => name),
      );
      throw new Error(`Unknown command: ${type}${hint && `.${hint}`}`);
    }
    const { owner, value } = claim;
    const problems = value.parameters ? findProblems(value.parameters, fields) : [];
    if (problems.length > 0) throw new Error(`Invalid ${type} command: ${problems.join("; ")}`);
    const ctx = contexts.get(owner) ?? owner.commandContext();
    contexts.set(owner, ctx);
    return owner.run(() => value.handler(command, ctx));
  }

  pi.provide("rpc:commands", true);
  pi.provide(
    "rpc",
    { call },
    {
      verbs: {
        registerRpc: (caller) => (type, command) => {
          if (typeof command?.handler !== "function") {
            throw new TypeError(`The RPC command "${type}" needs a handler function.`);
          }
          table.add(caller, type, command as RpcHandler); // `parameters` vouches for the fields
        },
      },
    },
  );
  pi.registerRpc("get_state", {
    async handler() {
      const { type: _hookName, ...state } = await collectState({});
      return state;
    },
  });
}
