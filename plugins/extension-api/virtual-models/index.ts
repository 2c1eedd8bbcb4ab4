import type { Caller, Pi } from "pi-microkernel/plugin";
import type { VirtualModel } from "../../contracts/virtual-models.ts";

export default function virtualModels(pi: Pi): void {
  const registered = new Map<string, () => void>();

  function unregister(provider: string, id: string): void {
    registered.get(`${provider}/${id}`)?.();
    registered.delete(`${provider}/${id}`);
  }

  function register(caller: Caller, definition: VirtualModel): void {
    const { provider, id, route } = definition ?? {};
    if (!provider || !id || typeof route !== "function")
      throw new TypeError("A virtual model needs a provider, an id and a route function.");
    const models = pi.use("models");
    if (models.find(provider, id) && !models.routerOf(provider, id))
      throw new Error(`${provider}/${id} is a real model. Give the virtual model another id.`);
    const { startRouter } = require("./router.ts") as typeof import("./router.ts");
    unregister(provider, id);
    registered.set(`${provider}/${id}`, caller.defer(startRouter(pi, caller, definition)));
  }

  pi.provide(
    "virtual-models",
    {},
    {
      verbs: {
        // A router only ever gets back the state that it gave.
        registerVirtualModel: (caller) => (definition) => register(caller, definition as VirtualModel),
        unregisterVirtualModel: () => unregister,
      },
    },
  );
}
