import type { CommandContext, Hook } from "pi-microkernel/plugin";

/** What a client sends: a type, an id for the response to repeat, and the fields that the type takes. */
export type RpcCommand<Fields = Record<string, unknown>> = { type: string; id?: string } & Fields;

export interface RpcHandler<Fields = Record<string, unknown>> {
  /** A JSON Schema for the command without its `type` and `id`. The handler only sees commands that fit it. */
  parameters?: object;
  /** The result is the response's `data`, which `undefined` leaves out. A throw makes a failed response. */
  handler(command: RpcCommand<Fields>, ctx: CommandContext): unknown;
}

export interface Rpc {
  /** Checks a command and runs its handler. */
  call(command: RpcCommand): Promise<unknown>;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    rpc: Rpc;
    /** A plugin that provides a service of this family starts with every session of RPC mode. */
    [part: `rpc:${string}`]: true;
  }
  interface Pi {
    /** Adds a command to RPC mode. In other modes it does nothing. */
    registerRpc<Fields = Record<string, unknown>>(type: string, command: RpcHandler<Fields>): void;
  }
  interface Hooks {
    /** A client sent `get_state`. Transform: return the fields to add. After a throw, the others' fields are still sent. */
    rpc_state: Hook<Record<string, unknown>, Record<string, unknown>>;
  }
}
