export {};

declare module "pi-microkernel/plugin" {
  interface Settings {
    "branchSummary.reserveTokens": number;
    "branchSummary.skipPrompt": boolean;
  }
}
