import { type Pi, suggest } from "pi-microkernel/plugin";
import type { Dialogs, LoginOptions } from "../../contracts/login.ts";
import type { Credential } from "../auth/types.ts";
import type { Provider } from "../models/types.ts";
import { signIn } from "./sign-in.ts";

const SERVER = "A local or compatible server, by its URL";
const USUAL_URL = "http://localhost:11434/v1";
const SEARCHABLE = { isSearchable: true };
const KEY = "Enter an API key";

export async function logIn(pi: Pi, dialogs: Dialogs, options: LoginOptions): Promise<boolean> {
  const models = pi.use("models");
  const picked = options.url ? SERVER : (options.provider ?? (await pickProvider(pi, dialogs)));
  if (!picked) return false;
  const id =
    picked === SERVER ? await connectServer(pi, dialogs, options) : await saveCredential(pi, dialogs, picked, options);
  if (!id) return false;
  if (picked !== SERVER)
    for (const failure of await models.refresh({ providers: [id] })) dialogs.notify(failure, "warning");
  const provider = models.provider(id);
  if (provider) await offerModel(pi, dialogs, provider);
  return true;
}

async function pickProvider(pi: Pi, dialogs: Dialogs): Promise<string | undefined> {
  const providers = pi
    .use("models")
    .providers()
    .filter(({ data }) => data.keys ?? !data.keyless);
  const labels = providers.map((provider) => {
    const status = provider.status();
    const name = provider.name === provider.id ? provider.id : `${provider.name} (${provider.id})`;
    return status.isReady ? `${name}: set up` : name;
  });
  const answer = await dialogs.select("Where do your models come from?", [SERVER, ...labels], SEARCHABLE);
  return answer === SERVER ? SERVER : providers[labels.indexOf(answer ?? "")]?.id;
}

async function connectServer(
  pi: Pi,
  dialogs: Dialogs,
  { url: given, provider: id }: LoginOptions,
): Promise<string | undefined> {
  const typed = given ?? (await dialogs.input("The server's URL", USUAL_URL));
  if (typed === undefined) return undefined;
  const url = typed.trim() || USUAL_URL;
  const { addServer } = pi.use("login");
  const provider = await addServer(url, { id }).catch(async (error) => {
    if (error.status !== 401 && error.status !== 403) throw error;
    const apiKey = (await dialogs.input("The server's API key", undefined, { isSecret: true }))?.trim();
    return apiKey ? addServer(url, { id, apiKey }) : undefined;
  });
  if (provider) dialogs.notify(`Added the server as "${provider.id}". Its models: ${summary(provider)}.`);
  return provider?.id;
}

function summary(provider: Provider): string {
  const ids = provider.models().map(({ id }) => id);
  return ids.length > 10 ? `${ids.slice(0, 10).join(", ")} and ${ids.length - 10} more` : ids.join(", ") || "none yet";
}

async function saveCredential(
  pi: Pi,
  dialogs: Dialogs,
  id: string,
  options: LoginOptions,
): Promise<string | undefined> {
  const models = pi.use("models");
  const auth = pi.use("auth");
  const provider = models.provider(id);
  if (!provider) {
    const ids = models.providers().map((each) => each.id);
    throw new Error(`There is no provider "${id}".${suggest(id, ids) || ` Use one of: ${ids.join(", ")}.`}`);
  }
  const flow = options.method === "api_key" ? undefined : await models.oauth(provider.id);
  const method = flow && (options.method ?? (await dialogs.select(provider.name, [`Sign in with ${flow.name}`, KEY])));
  if (flow && !method) return undefined;
  const shouldOpenBrowser = options.shouldOpenBrowser ?? pi.use("session").mode === "tui";
  const credential =
    flow && method !== KEY
      ? await signIn(pi, dialogs, flow, shouldOpenBrowser).then(
          (tokens) => tokens && { ...tokens, type: "oauth" as const },
        )
      : await askForKey(pi, dialogs, provider);
  if (!credential) return undefined;
  await auth.set(provider.id, credential);
  dialogs.notify(`Saved the credential of "${provider.id}" in ${auth.path}.`);
  const status = models.provider(provider.id)?.status();
  if (status?.isReady === false) dialogs.notify(status.advice, "warning");
  return provider.id;
}

async function askForKey(
  pi: Pi,
  dialogs: Dialogs,
  { id, name, data, config }: Provider,
): Promise<Credential | undefined> {
  const auth = pi.use("auth");
  const stored = auth.problemOf(id) ? undefined : auth.get(id);
  // A new key keeps the variables that were saved with the old one.
  const env = stored?.type === "api_key" ? { ...stored.env } : {};
  for (const need of config.baseUrl ? [] : (data.needs ?? [])) {
    const names = need.split("|");
    const [variable = need] = names;
    const current = names.find((each) => env[each] ?? pi.use("host").env[each]);
    const offered = (current && (env[current] ?? pi.use("host").env[current])) || data.examples?.[variable];
    const typed = (await dialogs.input(`${name}: ${current ?? variable}`, offered))?.trim();
    const value = typed === "" ? offered : typed;
    if (!value) return undefined;
    env[current ?? variable] = value;
  }
  const isOptional = data.keyless?.some((names) => names.length === 0);
  const title = `The API key of ${name}${isOptional ? ", if it has one" : ""}`;
  const key = (await dialogs.input(title, undefined, { isSecret: true }))?.trim();
  if (key === undefined || (!key && !isOptional)) return undefined;
  return { type: "api_key", ...(key && { key }), ...((!key || Object.keys(env).length > 0) && { env }) };
}

async function offerModel(pi: Pi, dialogs: Dialogs, provider: Provider): Promise<void> {
  const models = pi.use("models");
  const settings = pi.use("settings");
  const choice = pi.use("session").isInspection ? undefined : pi.use("scope").get("model-choice");
  const current = choice ? choice.model?.provider : settings.get("defaultProvider");
  if (!provider.status().isReady || (current && models.provider(current)?.status().isReady)) return;
  const ids = provider.models().map(({ id }) => id);
  const picked =
    provider.isDiscovered && ids.length > 1 ? await dialogs.select("Which model?", ids, SEARCHABLE) : undefined;
  const model = picked ? provider.model(picked) : provider.defaultModel();
  if (!model) return;
  await choice?.setModel(model);
  if (!settings.get("defaultProvider") && !settings.get("defaultModel")) {
    await settings.set("defaultProvider", model.provider);
    await settings.set("defaultModel", model.id);
  } else if (!choice) return;
  dialogs.notify(`The model is now ${model.provider}/${model.id}.`);
}
