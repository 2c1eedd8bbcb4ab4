export {};

declare module "pi-microkernel/plugin" {
  interface Services {
    jobs: { hasRunning(): boolean };
  }
}
