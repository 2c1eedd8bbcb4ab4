export {};

declare module "pi-microkernel/plugin" {
  interface Services {
    /** `pi update --NAME`. Gets the other words, and resolves to the exit code. `update:packages` gets all the rest. */
    [target: `update:${string}`]: (args: string[]) => Promise<number>;
  }
}
