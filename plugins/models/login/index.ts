import { type Pi, suggest } from "pi-microkernel/plugin";
import type { Login } from "../../contracts/login.ts";

export default function login(pi: Pi): void {
  const models = pi.use("models");
  const auth = pi.use("auth");
  const service: Login = {
    run: async (dialogs, options = {}) => (await import("./flow.ts")).logIn(pi, dialogs, options),
    signIn: async (...args) => (await import("./sign-in.ts")).signIn(pi, ...args),
    addServer: async (url, options = {}) => (await import("./server.ts")).addServer(pi, url, options),
    async logout(id) {
      if (!auth.list().includes(id)) return `Nothing is saved for "${id}".${suggest(id, auth.list())}`;
      await auth.set(id, undefined);
      const status = models.provider(id)?.status();
      const rest = status?.isReady && status.source !== "none" ? ` It still has a key, from ${status.label}.` : "";
      return `Removed the credential of "${id}".${rest}`;
    },
  };
  const completions = (ids: () => string[]) => (prefix: string) =>
    ids()
      .filter((id) => id.startsWith(prefix))
      .map((id) => ({ value: id, label: id }));

  pi.provide("login", service);
  pi.registerCommand("login", {
    description: "Add a provider's key, sign in, or connect a local server",
    argumentHint: "[provider or URL]",
    getArgumentCompletions: completions(() => models.providers().map(({ id }) => id)),
    async handler(args, ctx) {
      if (!ctx.hasUI)
        throw new Error(`/login needs someone to answer it. Run \`${pi.use("host").name} auth login\` instead.`);
      const word = args.trim();
      await service.run(ctx.ui, word.includes(":") ? { url: word } : { provider: word || undefined });
    },
  });
  pi.registerCommand("logout", {
    description: "Remove a saved credential",
    argumentHint: "[provider]",
    getArgumentCompletions: completions(auth.list),
    async handler(args, { ui }) {
      if (!args.trim() && auth.list().length === 0) return ui.notify("No credential is saved.");
      const id = args.trim() || (await ui.select("Remove the credential of", auth.list()));
      if (id) ui.notify(await service.logout(id));
    },
  });
}
