import type { PackageEntry } from "pi-lib/packages";

declare module "pi-microkernel/plugin" {
  interface Services {
    /** While it runs, the places of `resources` include the packages'. */
    packages: true;
  }
  interface Settings {
    packages: PackageEntry[] | undefined;
    npmCommand: string[] | undefined;
  }
}

declare module "../core/sessions/types.ts" {
  interface SessionRequest {
    /** Missing packages are neither installed nor reported. */
    leavesPackages?: boolean;
  }
}
