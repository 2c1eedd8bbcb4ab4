import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { isInside } from "pi-lib/paths";
import { gatedPaths, savedDecision } from "pi-lib/saved-trust";
import { checkFields } from "pi-lib/shapes";
import { messageOf } from "pi-microkernel/kernel";
import type { Context, Pi } from "pi-microkernel/plugin";
import type { Trust } from "../../contracts/trust.ts";
import type { Project } from "./project.ts";
import type { Standing } from "./types.ts";

const ACTIONS = {
  grant: "Trust this project as it is now",
  deny: "Do not trust this project",
  revoke: "Forget the decision",
};

export default async function trust(pi: Pi): Promise<void> {
  const { cwd, agentDir, handle } = pi.use("session");
  const scope = pi.use("scope");
  const flags = pi.use("flags");
  const settings = pi.use("settings");
  // What the user says for this run holds for `/new` in the same folder too.
  const standing = handle.keep<Standing>(`trust ${cwd}`, () => ({}));
  const askPlugins = pi.hook("project_trust", "first", {
    check: (answer) => checkFields(answer, { trusted: ["yes", "no", "undecided"], remember: "true or false" }),
    isFinal: ({ trusted }) => trusted === "yes" || trusted === "no",
  });
  let opened: Project | undefined;
  const project = async (): Promise<Project> => {
    opened ??= new (await import("./project.ts")).Project(cwd, agentDir, standing, (text) => scope.warn(text));
    return opened;
  };
  if (standing.pins) await project();

  /** Leaves `isTrusted` undefined if nobody has said yes or no. */
  async function decide(ctx: Context): Promise<void> {
    if (flags.isSet("no-approve") || flags.isSet("approve")) {
      standing.isTrusted = !flags.isSet("no-approve");
      return;
    }
    const hasFiles = gatedPaths(cwd).length > 0;
    const answer = hasFiles ? await askPlugins({ cwd }) : undefined;
    if (answer?.remember) await (await project()).save(answer.trusted === "yes");
    const saved = answer ? undefined : savedDecision(agentDir, cwd);
    const fallback = settings.get("defaultProjectTrust");
    standing.isTrusted = answer
      ? answer.trusted === "yes"
      : (saved ?? (fallback === "ask" ? undefined : fallback === "always"));
    if (saved) (await project()).holdToPins();
    if (standing.isTrusted !== undefined || !hasFiles) return;
    await (await project()).askFirstTime(ctx).catch((error) => scope.warn(messageOf(error)));
  }

  const isAdmitted = async (ctx: Context): Promise<boolean> =>
    standing.isTrusted === true && (!standing.pins || (await (await project()).confirmChanges(ctx)));

  const admit: Trust["admit"] = async (ctx, load) => {
    if (standing.isTrusted === undefined && gatedPaths(cwd).length > 0 && !standing.declined) await decide(ctx);
    if (!(await isAdmitted(ctx).catch((error) => scope.warn(messageOf(error))))) return false;
    try {
      settings.admitProject();
      await load();
    } finally {
      await opened?.settle();
    }
    return true;
  };

  pi.on("setup_trust", async (_, ctx) => {
    if (standing.pins) await project();
    if (standing.isTrusted === undefined) await decide(ctx);
    if (await isAdmitted(ctx)) settings.admitProject();
    else standing.isTrusted &&= false;
  });
  pi.on("setup_flags", () => opened?.settle());
  pi.on("session_shutdown", () => opened?.settle());

  pi.provide("source-gate", (file, bytes, { source, package: from }) => {
    if (source !== "project") return;
    // A package that was installed under the user's own folder is pinned by its version instead.
    const isInstalled = from !== undefined && existsSync(agentDir) && isInside(realpathSync(agentDir), file);
    if (!isInstalled) opened?.gate(file, bytes);
  });
  pi.provide(
    "trust",
    {
      isTrusted: () => standing.isTrusted === true,
      admit,
      whileEditing: async (edit) => (await project()).whileEditing(edit),
      save: async (isTrusted) => (await project()).save(isTrusted),
      list: async () => (await project()).list(),
    },
    // Extensions ask this before they read their own files in `.pi/`. Without that folder there is nothing to distrust.
    { context: { isProjectTrusted: () => () => standing.isTrusted ?? !existsSync(join(cwd, ".pi")) } },
  );

  pi.registerCommand("trust", {
    description: "Trust this project, or stop trusting it",
    argumentHint: "[grant|deny|revoke]",
    async handler(args, ctx) {
      const title = `This project is ${standing.isTrusted ? "" : "not "}trusted.\n${gatedPaths(cwd)
        .map((path) => `  ${path}`)
        .join("\n")}`;
      const choice = args.trim() || (await ctx.ui.select(title.trimEnd(), Object.values(ACTIONS)));
      const action = Object.entries(ACTIONS).find((names) => names.includes(choice ?? ""))?.[0];
      if (choice && !action) throw new Error("Use /trust with grant, deny or revoke.");
      if (!action) return;
      await (await project()).save(action === "revoke" ? null : action === "grant");
      if (action === "grant") await scope.get("reload")?.sync(ctx);
      ctx.ui.notify(action === "grant" ? "This project is trusted." : "Saved. It takes effect at the next start.");
    },
  });
}
