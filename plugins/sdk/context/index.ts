import type { Provider } from "pi-microkernel/ai";
import type { Pi } from "pi-microkernel/plugin";
import type { ModelRegistry } from "pi-sdk/models/index";

declare module "pi-microkernel/plugin" {
  interface Services {
    "model-registry": () => ModelRegistry;
  }
  interface Pi {
    /** Adds a provider that `createProvider` made. */
    registerProvider(provider: Provider): void;
  }
  interface Context {
    modelRegistry: ModelRegistry;
  }
}

export default function sdkContext(pi: Pi): void {
  let registry: ModelRegistry | undefined;
  function modelRegistry(): ModelRegistry {
    if (registry) return registry;
    const { ModelRegistry, ModelRuntime } = require("pi-sdk/models/index") as typeof import("pi-sdk/models/index");
    registry = new ModelRegistry(new ModelRuntime(pi));
    return registry;
  }
  pi.provide("model-registry", modelRegistry, { context: { modelRegistry } });
  pi.provide("native-providers", { register: (...args) => modelRegistry().runtime.natives.register(...args) });
  // The model is chosen after this step, by which providers have credentials.
  pi.on("setup_flags", () => registry?.runtime.natives.settled());
}
