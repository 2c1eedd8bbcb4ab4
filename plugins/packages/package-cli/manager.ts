import { join } from "node:path";
import { readSettingsFile, valueAt } from "pi-core/settings-file";
import type { FlagValues } from "pi-lib/args";
import { editPins } from "pi-lib/package-install";
import { type Configured, configuredPackages, type PackageEntry, type Pin, storeIn } from "pi-lib/packages";
import type { Pi } from "pi-microkernel/plugin";
import type { Session } from "../../core/sessions/types.ts";

export interface Invocation {
  pi: Pi;
  flags: FlagValues;
  words: string[];
  usage: string;
  print(text: string): Promise<void>;
}

export type Layer = Configured["scope"];

/** The settings that package commands work on. No extension runs, so a broken one can still be removed. */
export class Manager {
  private constructor(
    readonly session: Session,
    /** The settings that the command names. */
    readonly layer: Layer,
  ) {}

  static async open({ pi, flags }: Invocation, needsProject = Boolean(flags.local)): Promise<Manager> {
    const session = await pi.use("sessions").open({
      mode: "print",
      flags: { approve: flags.approve, "no-approve": flags["no-approve"] || !needsProject },
      isInspection: true,
      leavesPackages: true,
      discover: () => [],
    });
    const manager = new Manager(session, flags.local ? "project" : "user");
    if (
      flags.local &&
      !manager.isTrusted &&
      (await import("pi-lib/saved-trust")).gatedPaths(session.request.cwd).length > 0
    )
      throw new Error(
        'This project is not trusted, so its settings stay as they are. Run "pi trust grant", or pass --approve.',
      );
    return manager;
  }

  get isTrusted(): boolean {
    return this.session.scope.get("trust")?.isTrusted() === true;
  }

  dirOf(layer = this.layer): string {
    const { agentDir, cwd } = this.session.request;
    return layer === "user" ? agentDir : join(cwd, ".pi");
  }

  packages(): Configured[] {
    const { session } = this;
    return configuredPackages(session.use("settings"), this.dirOf("user"), (text) => session.scope.warn(text));
  }

  /** Changes a list in the settings, and the pins with it. The list is read afresh, since another command may have changed it. */
  edit<Key extends "packages" | "extensions" | "skills" | "prompts" | "themes">(
    key: Key,
    change: (list: (Key extends "packages" ? PackageEntry : string)[], pins: Record<string, Pin>) => unknown[],
    layer = this.layer,
  ): Promise<void> {
    const dir = this.dirOf(layer);
    const save = (): Promise<void> =>
      editPins(storeIn(dir), async (pins) => {
        // The settings service has checked the list, and checks the new one.
        const before = (valueAt(readSettingsFile(join(dir, "settings.json")), key) ?? []) as never[];
        const after = change(before, pins);
        if (JSON.stringify(after) !== JSON.stringify(before))
          await this.session.use("settings").set(key, after as never, layer);
      });
    return layer === "project" ? this.session.use("trust").whileEditing(save) : save();
  }
}
