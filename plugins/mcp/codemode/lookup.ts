import { rankTools, summaryOf, waitForAll } from "pi-lib/tool-ranking";
import { type Pi, suggest } from "pi-microkernel/plugin";
import { identifierOf, signatureOf, type Tool } from "./signatures.ts";

type Namespace = NonNullable<Tool["namespace"]>;
type Search = { query?: string; namespace?: string; limit?: number };

const WAIT_MS = 60_000;
const MAX_LISTING_CHARS = 6000;

/** What is left of a name when letter case and punctuation do not count. */
const squash = (name: string): string => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
const spellingsOf = ({ name, aliases = [] }: Namespace): string[] => [name, ...aliases].map(squash);
const namesOf = (tools: Tool[]): string[] => tools.map(({ name }) => identifierOf(name));

/** Finds the tools that a script may call, by any spelling, waiting for a server that the name points to. */
export class Lookup {
  readonly #pi: Pi;
  readonly #callable: () => readonly { name: string }[];
  readonly #signal: AbortSignal;

  constructor(pi: Pi, callable: () => readonly { name: string }[], signal: AbortSignal) {
    this.#pi = pi;
    this.#callable = callable;
    this.#signal = signal;
  }

  all(): Tool[] {
    const tools = this.#pi.use("tools");
    return this.#callable().flatMap(({ name }) => tools.definition(name) ?? []);
  }

  summaries(tools = this.all()): { name: string; description: string }[] {
    return tools.map(({ name, description, promptGuidelines = [] }) => ({
      name: identifierOf(name),
      description: [description, ...promptGuidelines].join("\n"),
    }));
  }

  /** The tool that a call names. Throws with advice if there is not exactly one. */
  async forCall(name: string): Promise<Tool> {
    const exact = this.#callable().some((tool) => tool.name === name) && this.#pi.use("tools").definition(name);
    if (exact) return exact;
    await this.#waitFor(name);
    const [tool, ...others] = this.#named(name);
    if (tool && others.length === 0) return tool;
    if (tool) throw new Error(`tools.${name} could be ${namesOf([tool, ...others]).join(" or ")}.`);
    throw new Error(
      `There is no tools.${name}.${suggest(name, namesOf(this.all())) || " Find tools with api({ query })."}`,
    );
  }

  async searchTools(query: unknown, options?: Search | null): Promise<{ name: string; description: string }[]> {
    const { namespace, limit = 8 } = options ?? {};
    return this.summaries(rankTools(namespace ? await this.#within(namespace) : this.all(), String(query), limit));
  }

  async describeTool(name: unknown): Promise<string | undefined> {
    await this.#waitFor(String(name));
    const [tool] = this.#named(String(name));
    return tool && signatureOf(tool);
  }

  async describeNamespace(name: unknown): Promise<object | undefined> {
    const tools = await this.#within(String(name));
    const { aliases, ...namespace } = tools[0]?.namespace ?? {};
    return tools.length > 0 ? { ...namespace, tools: namesOf(tools) } : undefined;
  }

  async api(...wanted: unknown[]): Promise<string> {
    const answers = wanted.flat().map(async (each) => {
      if (typeof each === "object" && each) return this.#search(each);
      const word = String(each);
      const members = await this.#within(word);
      if (members.length > 0) return listing(members);
      const named = this.#named(word);
      const tools =
        named.length > 0
          ? named
          : this.all().filter((tool) => squash(tool.name.split("__").at(-1) ?? "") === squash(word));
      return tools.length > 0
        ? tools
            .slice(0, 5)
            .map((tool) => signatureOf(tool))
            .join("\n\n")
        : this.#search({ query: word });
    });
    return (await Promise.all(answers)).join("\n\n") || listing(this.all(), false);
  }

  async #search({ query, namespace, limit = 6 }: Search): Promise<string> {
    const tools = namespace ? await this.#within(namespace) : this.all();
    if (tools.length === 0 && namespace) return `// There is no namespace ${namespace}.`;
    if (!query || (namespace && briefly(tools).length <= MAX_LISTING_CHARS)) return listing(tools, Boolean(namespace));
    const hits = rankTools(tools, String(query), limit).map((tool, place) =>
      place < 2
        ? signatureOf(tool, tool.description.length > 600)
        : `// tools.${identifierOf(tool.name)}: ${summaryOf(tool.description)}`,
    );
    const pending = namespace ? [] : this.#pi.getPendingNamespaces().map((each) => each.namespace.name);
    const note =
      pending.length > 0
        ? `\n// Still connecting, so not searched: ${pending.join(", ")}. api(name) waits for one.`
        : "";
    return (hits.join("\n") || `// No tool matches ${JSON.stringify(query)}.`) + note;
  }

  #named(name: string): Tool[] {
    const tools = this.all();
    const exact = tools.filter((tool) => identifierOf(tool.name) === name || tool.name === name);
    if (exact.length > 0) return exact;
    const wanted = squash(name);
    return tools.filter(({ name: full, namespace }) => {
      const own = namespace && full.startsWith(namespace.name) && squash(full.slice(namespace.name.length));
      return squash(full) === wanted || (own && spellingsOf(namespace).some((spelling) => spelling + own === wanted));
    });
  }

  async #within(name: string): Promise<Tool[]> {
    await this.#waitFor(name);
    return this.all().filter(({ namespace }) => namespace && spellingsOf(namespace).includes(squash(name)));
  }

  /** Throws why a namespace that `name` starts with will not come, unless something else answers to the name. */
  async #waitFor(name: string): Promise<void> {
    const wanted = squash(name);
    const isPresent = (): boolean =>
      this.#named(name).length > 0 ||
      this.all().some(({ namespace }) => namespace && spellingsOf(namespace).includes(wanted));
    const pending = this.#pi
      .getPendingNamespaces()
      .filter(({ namespace }) => spellingsOf(namespace).some((each) => wanted.startsWith(each)));
    if (pending.length === 0 || isPresent()) return;
    const failures: unknown[] = [];
    await waitForAll(
      pending.map(({ ready }) => ready.catch((error) => failures.push(error))),
      WAIT_MS,
      this.#signal,
    );
    if (failures.length > 0 && !isPresent()) throw failures[0];
  }
}

const briefly = (tools: Tool[]): string => tools.map((tool) => signatureOf(tool, true)).join("\n");

function listing(tools: Tool[], isNamespace = true): string {
  const { name = "All tools", description = "", instructions = "" } = (isNamespace && tools[0]?.namespace) || {};
  const about = instructions && instructions.length <= MAX_LISTING_CHARS / 4 ? instructions : description;
  const signatures = briefly(tools);
  const body =
    signatures.length <= MAX_LISTING_CHARS ? signatures : `// api(name) shows any of: ${namesOf(tools).join(", ")}`;
  return `${`${name}\n${about}`.trim().replace(/^/gm, "// ")}\n${body}`;
}
