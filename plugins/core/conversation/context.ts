import { diffSystem, foldSystem, isMessage, renderSystem, type SystemState, toModelMessage } from "pi-lib/messages";
import type { AgentMessage, Message, ModelContext, Snapshot } from "pi-microkernel/kernel";
import type { Pi } from "pi-microkernel/plugin";
import type { State } from "./state.ts";

type Messages = { messages: AgentMessage[] };

const BAD_MESSAGES = '"messages" must be a list of messages, each with a role, and content that fits the role.';

function check(result: Partial<Messages> | undefined, event: Messages): void {
  // What a handler has spoilt in place cannot be restored, only left out.
  const given = event.messages;
  if (!Array.isArray(given) || !given.every(isMessage)) {
    event.messages = [given].flat().filter(isMessage);
    throw new Error(BAD_MESSAGES);
  }
  if (Array.isArray(result)) throw new Error("It must return { messages }, not the list alone.");
  const messages = result?.messages ?? [];
  if (!Array.isArray(messages) || !messages.every(isMessage)) throw new Error(BAD_MESSAGES);
}

function fold<Event extends Messages>(event: Event, { messages }: Partial<Messages>): Event {
  return { ...event, messages: messages ?? event.messages };
}

/** Decides what the model sees in each turn. */
export class ContextBuilder {
  /** What the log's system messages add up to, as far as `seen`. The log's list only grows, or is replaced. */
  #recorded: { messages: readonly AgentMessage[]; seen: number; system?: SystemState } = { messages: [], seen: 0 };
  /** What the handlers made of the messages in the last turn. */
  #edited: readonly AgentMessage[] = [];
  readonly #converted = new WeakMap<AgentMessage, Message | null>();
  readonly #prepare;
  readonly #context;
  readonly #withSystem;
  readonly #convert;

  constructor(
    pi: Pi,
    readonly state: State,
  ) {
    this.#prepare = pi.hook("turn_prepare", "notify");
    this.#context = pi.hook("context", "transform", { check, fold });
    this.#withSystem = pi.hook("context_with_system", "transform", { check, fold });
    this.#convert = pi.hook("message_convert", "first");
  }

  /** The system message that brings the log up to date with the prompt and the tools, if they have changed. */
  systemChanges(): AgentMessage[] {
    const { log, prompt, tools } = this.state.live;
    const messages = log.current.contextMessages();
    const known = messages === this.#recorded.messages ? this.#recorded : undefined;
    this.#recorded = {
      messages,
      seen: messages.length,
      system: foldSystem(messages.slice(known?.seen), known?.system),
    };
    const change = diffSystem(this.#recorded.system, prompt.build().sections, tools.forTurn());
    return change ? [change] : [];
  }

  async snapshot(signal: AbortSignal): Promise<Snapshot> {
    await this.#prepare({ signal });
    const { log, prompt, tools } = this.state.live;
    const { text, sections } = prompt.build();
    const snapshot = { systemPrompt: text, messages: log.current.contextMessages(), tools: tools.forTurn() };
    if (!this.#context.isTapped() && !this.#withSystem.isTapped()) return snapshot;

    const { copy, settle } = await import("./copies.ts");
    const edited = await this.#edit({ ...snapshot, messages: copy(snapshot.messages) }, sections, signal);
    this.#edited = settle(edited.messages, this.#edited);
    return { ...edited, messages: this.#edited };
  }

  /** Passes a snapshot by the handlers, which may change its messages in place. */
  async #edit(snapshot: Snapshot, sections: SystemState["sections"], signal: AbortSignal): Promise<Snapshot> {
    const { systemPrompt: text, messages: whole } = snapshot;
    const spoken = whole.filter(({ role }) => role !== "system");
    const edited = (await this.#context({ messages: [...spoken] }, signal)).messages;
    if (!this.#withSystem.isTapped()) return { ...snapshot, messages: edited };

    // System messages have their places only among the messages that they came with. Otherwise one in front says it all.
    const isIntact =
      whole[0]?.role === "system" && edited.length === spoken.length && edited.every((each, at) => each === spoken[at]);
    const change = diffSystem(isIntact ? foldSystem(whole) : undefined, sections, snapshot.tools) ?? [];
    const given = isIntact ? whole.concat(change) : [change, edited].flat();
    const givenPrompt = renderSystem(foldSystem(given) ?? { sections });
    const { messages } = await this.#withSystem({ messages: given }, signal);
    // With its opening system message gone, a conversation keeps the prompt and the tools that it had.
    const system = foldSystem(messages, messages[0]?.role === "system" ? undefined : this.#recorded.system);
    const isForced = text !== renderSystem({ sections });
    return {
      systemPrompt: isForced || !system || renderSystem(system) === givenPrompt ? text : renderSystem(system),
      messages,
      tools: snapshot.tools.flatMap((tool) => {
        const declared = system ? system.toolsAdded.find(({ name }) => name === tool.name) : tool;
        return declared ? { ...tool, ...declared } : [];
      }),
    };
  }

  /** A turn can run tools that its request does not declare. */
  withoutHidden(request: ModelContext): ModelContext {
    const hidden = this.state.live.tools.hiddenNames();
    return hidden.length > 0
      ? { ...request, tools: request.tools?.filter(({ name }) => !hidden.includes(name)) }
      : request;
  }

  /** Each message is converted once, so a turn costs no more as the conversation grows. */
  async convertToLlm(messages: readonly AgentMessage[]): Promise<readonly Message[]> {
    const converted: Message[] = [];
    for (const message of messages) {
      let known = this.#converted.get(message);
      if (known === undefined) {
        known =
          toModelMessage(message) ?? (message.role === "system" ? null : await this.#convert({ message })) ?? null;
        this.#converted.set(message, known);
      }
      if (known) converted.push(known);
    }
    return converted;
  }
}
