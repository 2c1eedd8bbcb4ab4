import type { Caller, Extras, Services } from "./api.ts";
import { Ranked } from "./ranked.ts";

export interface Service {
  value: unknown;
  verbs?: Extras["verbs"];
}

/** The running services of one scope, and the members that they bring to `ctx`. A session's overlay the host's. */
export class ServiceTable {
  readonly #services = new Ranked<Service>();
  readonly #members = new Ranked<{ get(caller: Caller): unknown; isCommandOnly: boolean }>();
  #names: { version: number; all: string[]; ordinary: string[] } | undefined;

  /** @param seeds Services that no plugin provides. */
  constructor(
    readonly seeds: Partial<Services>,
    readonly parent?: ServiceTable,
  ) {}

  find(name: string): Service | undefined {
    const own = this.#services.winner(name)?.value;
    if (own) return own;
    return name in this.seeds ? { value: this.seeds[name as keyof Services] } : this.parent?.find(name);
  }

  add(owner: Caller, name: string, value: unknown, { verbs, context = {}, commandContext = {} }: Extras): void {
    this.#services.add(owner, name, { value, verbs });
    for (const members of [context, commandContext]) {
      for (const [key, get] of Object.entries<(caller: Caller) => unknown>(members)) {
        this.#members.add(owner, key, { get, isCommandOnly: members === commandContext });
      }
    }
  }

  isOfferedBy(name: string, owner: Caller): boolean {
    return this.#services.claims(name).some((claim) => claim.owner === owner);
  }

  /** The services of which `owner` has the winning claim. */
  wonBy(owner: Caller | undefined): string[] {
    return this.#services.winners().flatMap((claim) => (claim.owner === owner ? claim.name : []));
  }

  /** Changes whenever the members do. */
  get version(): number {
    return this.#members.version + (this.parent?.version ?? 0);
  }

  member(name: string, caller: Caller): unknown {
    const claim = this.#members.winner(name);
    return claim ? claim.value.get(caller) : this.parent?.member(name, caller);
  }

  memberNames(isCommand: boolean): string[] {
    const members = this.#members;
    if (this.#names?.version !== members.version) {
      const all = [...members.names()];
      const ordinary = all.filter((name) => !members.winner(name)?.value.isCommandOnly);
      this.#names = { version: members.version, all, ordinary };
    }
    return (this.parent?.memberNames(isCommand) ?? []).concat(isCommand ? this.#names.all : this.#names.ordinary);
  }
}
