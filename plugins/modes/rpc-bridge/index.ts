import { createEventFormatter } from "pi-lib/json-events";
import { createRemoteUI } from "pi-lib/remote-ui";
import type { Pi } from "pi-microkernel/plugin";

export default function rpcBridge(pi: Pi): void {
  pi.provide("rpc:bridge", true);
  const { rpcClient: client, handle, reason } = pi.use("session");
  if (!client) return;
  // A plugin may open a session of its own from a copy of this one's request.
  client.session ??= handle;
  if (client.session !== handle) return;

  const format = createEventFormatter();
  pi.on("session_event", ({ event }) => {
    // A client learns of its `bash` command from the updates and the response, and would show it twice.
    const isEcho = "message" in event && event.message.role === "bashExecution";
    return isEcho ? undefined : client.write(format(event));
  });
  pi.on("plugin_error", client.sendFault);
  pi.on("setup_flags", () => {
    const prompts = reason === "startup" ? pi.use("flags").positionals() : [];
    const problem = "RPC mode takes no prompts or @files on its command line. Send them with the prompt command.";
    if (prompts.some((word) => word.startsWith("@"))) throw new Error(problem);
    if (prompts.length > 0) pi.use("scope").warn(problem);
  });
  pi.on("session_ready", () => client.setReady(true));
  pi.on("session_shutdown", (event) => {
    if (event.reason !== "reload") client.setReady(false);
  });
  pi.on("shutdown_requested", () => client.requestShutdown());
  pi.attachUI(createRemoteUI(client));
}
