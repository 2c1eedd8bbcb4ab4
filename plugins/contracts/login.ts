import type { UI } from "pi-microkernel/plugin";
import type { LoginCallbacks } from "../models/models/provider-types.ts";
import type { Provider } from "../models/models/types.ts";

/** All that a login needs of an interface. */
export type Dialogs = Pick<UI, "select" | "input" | "notify">;

export interface LoginOptions {
  /** Without it or `url`, the user is asked. */
  provider?: string;
  /** The address of a compatible server to add. */
  url?: string;
  /** Without it, the user is asked if the provider has both. */
  method?: "api_key" | "oauth";
  /** A sign-in's page is opened, besides being shown. By default, only in the terminal UI. */
  shouldOpenBrowser?: boolean;
}

export interface Login {
  /**
   * Asks for what is missing and saves the credential. A session with no usable model then gets one of that provider,
   * which becomes the default if there is none. False if the user backed out.
   */
  run(dialogs: Dialogs, options?: LoginOptions): Promise<boolean>;
  /** Runs any sign-in on dialogs, and saves nothing. Undefined if the user backed out. */
  signIn<T>(
    dialogs: Dialogs,
    flow: { login(callbacks: LoginCallbacks): Promise<T> },
    shouldOpenBrowser: boolean,
  ): Promise<T | undefined>;
  /**
   * Checks that a chat-completions server lists models, and adds it to `models.json`. A key goes to `auth.json`.
   * If the server wants a key, the error's `status` is 401 or 403.
   */
  addServer(url: string, options?: { id?: string; apiKey?: string }): Promise<Provider>;
  /** Removes a saved credential, and gives a sentence on what happened. */
  logout(provider: string): Promise<string>;
}

declare module "pi-microkernel/plugin" {
  interface Services {
    login: Login;
  }
}
