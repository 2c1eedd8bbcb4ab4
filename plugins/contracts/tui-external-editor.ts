export {};

declare module "pi-microkernel/plugin" {
  interface Services {
    "tui:external-editor": { command(): string };
  }
  interface Settings {
    externalEditor: string | undefined;
  }
}
