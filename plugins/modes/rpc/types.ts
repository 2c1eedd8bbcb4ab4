import type { Hooks } from "pi-microkernel/plugin";
import type { Session } from "../../core/sessions/types.ts";
import type { RemoteUser } from "../../lib/remote-ui/index.ts";

/** The program at the other end, as the plugins of its session see it. It outlives reloads and session replacement. */
export interface RpcClient extends RemoteUser {
  /** The one session that the client drives. The first to start with this client claims it. */
  session?: Session;
  /** Returns a promise when the client has fallen behind. */
  write(line: string): Promise<void> | undefined;
  send(record: object): void;
  sendFault(fault: Hooks["plugin_error"]["event"]): void;
  /** Commands wait while the session is not ready, as when it is being replaced. */
  setReady(isReady: boolean): void;
  /** Ends the process once no command or run is under way. */
  requestShutdown(): void;
}

declare module "../../core/sessions/types.ts" {
  interface SessionRequest {
    rpcClient?: RpcClient;
  }
}
