import type { Pi } from "pi-microkernel/plugin";

export default function shutdown(pi: Pi): void {
  const requested = pi.hook("shutdown_requested", "notify");
  const request = (): void => void requested({});
  pi.provide("shutdown", request, { context: { shutdown: () => request } });
}
