export {};

declare module "pi-microkernel/plugin" {
  interface Services {
    /** `pi plugin NAME …`. Gets the words after its name, and resolves to the exit code. */
    [word: `plugin-command:${string}`]: (args: string[]) => Promise<number>;
  }
}
