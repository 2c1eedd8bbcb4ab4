export {};

declare module "pi-microkernel/plugin" {
  interface Services {
    /** Called from a factory, `include` does what `-e builtin:NAME` does. */
    "builtin-switches": { include(name: string): void };
  }
}
