import { openUrl } from "pi-lib/programs";
import type { Pi } from "pi-microkernel/plugin";
import type { Dialogs } from "../../contracts/login.ts";
import type { LoginCallbacks } from "../models/provider-types.ts";

/** Runs a sign-in on dialogs. Undefined if the user backs out. */
export async function signIn<T>(
  pi: Pi,
  dialogs: Dialogs,
  flow: { login(callbacks: LoginCallbacks): Promise<T> },
  shouldOpenBrowser: boolean,
): Promise<T | undefined> {
  const ending = new AbortController();
  const end = pi.defer(() => ending.abort());
  const { signal } = ending;

  function show(url: string, text: string): void {
    dialogs.notify(text);
    const { env } = pi.use("host");
    if (shouldOpenBrowser) openUrl(url, env, env.BROWSER);
  }

  async function ask(title: string, placeholder?: string): Promise<string> {
    const answer = await dialogs.input(title, placeholder, { signal });
    if (answer !== undefined) return answer;
    ending.abort();
    throw new Error("The sign-in was cancelled.");
  }

  try {
    return await flow.login({
      signal,
      onAuth: ({ url, instructions }) => show(url, [`Sign in at ${url}`, instructions].filter(Boolean).join("\n")),
      onDeviceCode: ({ userCode, verificationUri }) =>
        show(verificationUri, `Enter the code ${userCode} at ${verificationUri}`),
      onProgress: (message) => dialogs.notify(message),
      onPrompt: ({ message, placeholder }) => ask(message, placeholder),
      onManualCodeInput: () =>
        ask("Waiting for the browser. If it is on another machine, paste the address that it ends on"),
      async onSelect({ message, options }) {
        const answer = await dialogs.select(
          message,
          options.map(({ label }) => label),
          { signal },
        );
        return options.find(({ label }) => label === answer)?.id;
      },
    });
  } catch (error) {
    if (signal.aborted) return undefined;
    throw error;
  } finally {
    end();
  }
}
