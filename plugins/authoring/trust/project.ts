import { realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { withFileLock, writeFileSafely } from "pi-lib/files";
import { gatedPaths, readDecisions } from "pi-lib/saved-trust";
import { messageOf } from "pi-microkernel/kernel";
import type { Context } from "pi-microkernel/plugin";
import type { Trust } from "../../contracts/trust.ts";
import { describeChanges, hashOf, pinNow, pinsPath, readAllPins } from "./pins.ts";
import type { Pins, Standing } from "./types.ts";

const MAX_LISTED = 20;

const FIRST_CHOICES = {
  always: "Trust this project",
  once: "Trust it for this run only",
  no: "Not now",
  never: "Never trust this project",
};
const CHANGE_CHOICES = {
  once: "Use these changes",
  run: "Use these, and any more changes in this run",
  no: "Do not use them",
};

/** Trust in one folder, pinned to its content. Loaded only for a project that has something to trust. */
export class Project {
  readonly #key: string;
  #isDirty = false;

  constructor(
    readonly cwd: string,
    readonly agentDir: string,
    readonly standing: Standing,
    readonly warn: (text: string) => void,
  ) {
    this.#key = realpathSync(cwd);
  }

  /** Holds the project to its saved pins. One that only Pi has trusted so far is pinned as it is now. */
  holdToPins(): void {
    this.standing.pins = readAllPins(this.agentDir)[this.#key];
    if (!this.standing.pins) this.#accept();
  }

  /** Asks whether to trust a project that has no decision, where there is a terminal to ask in. */
  async askFirstTime(ctx: Context): Promise<void> {
    const now = pinNow(this.cwd);
    const paths = [
      ...new Set([...gatedPaths(this.cwd).filter((path) => !path.endsWith("extensions")), ...Object.keys(now.files)]),
    ];
    const question = `This project has files that can run code and change settings:\n${list(paths)}`;
    const answer = await this.#ask(ctx, question, FIRST_CHOICES);
    if (answer === "always" || answer === "never") await this.#saveDecision(answer === "always");
    this.standing.isTrusted = answer === "always" || answer === "once" ? true : answer === "never" ? false : undefined;
    if (this.standing.isTrusted) this.#accept(now);
    else if (!answer)
      throw new Error(
        `This project is not trusted, so these are ignored: ${gatedPaths(this.cwd).join(", ")}. Pass --approve to use them.`,
      );
  }

  /** Whether the project is as it was pinned, or the user accepts what has changed. Throws where nobody can be asked. */
  async confirmChanges(ctx: Context): Promise<boolean> {
    const { pins } = this.standing;
    if (!pins) return true;
    const now = pinNow(this.cwd, pins);
    const changes = describeChanges(pins, now);
    if (changes.length === 0) return true;
    const question = `These files have changed since you trusted this project:\n${list(changes)}`;
    const answer = await this.#ask(ctx, question, CHANGE_CHOICES, JSON.stringify(now.files));
    if (!answer)
      throw new Error(
        `${question}\nLook them over, then run "pi trust grant". Or, for one run, pass --approve to use them or --no-approve to do without the project's files.`,
      );
    if (answer === "no") return false;
    this.#accept(now);
    if (answer === "run") {
      await this.settle();
      this.standing.pins = undefined;
    }
    return true;
  }

  /** Lets a source file run only if it has the content that was trusted. */
  gate(file: string, bytes: Buffer): void {
    const { pins, isAccepting } = this.standing;
    if (!pins) return;
    const hash = hashOf(bytes);
    if (pins.files[file] === hash) return;
    // An import from outside `.pi/` is first seen when it is linked. Untouched since the user looked, it is what they trusted.
    const isNewImport = !pins.files[file] && (isAccepting || statSync(file).ctimeMs <= pins.pinnedAt);
    if (!isNewImport)
      throw new Error(
        `${file} has changed since you trusted this project. Look it over, then run /trust or "pi trust grant".`,
      );
    pins.files[file] = hash;
    this.#isDirty = true;
  }

  /** Ends an acceptance, and saves what it pinned. */
  async settle(): Promise<void> {
    const { pins, isAccepting } = this.standing;
    const hasNews = isAccepting || this.#isDirty;
    this.standing.isAccepting = false;
    this.#isDirty = false;
    if (hasNews && pins)
      await this.#savePins(pins).catch((error) =>
        this.warn(`The trusted files could not be recorded: ${messageOf(error)}`),
      );
  }

  whileEditing: Trust["whileEditing"] = async (edit) => {
    const before = readAllPins(this.agentDir)[this.#key];
    const isUnchanged = before && describeChanges(before, pinNow(this.cwd, before)).length === 0;
    const result = await edit();
    if (!isUnchanged) return result;
    const pins = pinNow(this.cwd, before);
    if (this.standing.pins) this.standing.pins = pins;
    await this.#savePins(pins);
    return result;
  };

  save: Trust["save"] = async (isTrusted) => {
    await this.#saveDecision(isTrusted);
    const pins = isTrusted ? pinNow(this.cwd, readAllPins(this.agentDir)[this.#key]) : undefined;
    await this.#savePins(pins);
    if (pins) Object.assign(this.standing, { isTrusted, pins });
  };

  list: Trust["list"] = async () => {
    const pins = readAllPins(this.agentDir);
    return Object.entries(readDecisions(this.agentDir)).flatMap(([path, isTrusted]) => {
      const before = pins[path];
      return isTrusted === null
        ? []
        : { path, isTrusted, changed: before ? describeChanges(before, pinNow(path, before)) : [] };
    });
  };

  #accept(now = pinNow(this.cwd)): void {
    Object.assign(this.standing, { pins: now, isAccepting: true, declined: undefined });
  }

  /** Gives undefined where there is no terminal. */
  async #ask<Key extends string>(
    ctx: Context,
    question: string,
    choices: Record<Key | "no", string>,
    subject = question,
  ): Promise<Key | "no" | undefined> {
    if (this.standing.declined === subject) return "no";
    const answer =
      ctx.mode === "tui" ? ((await ctx.ui.select(question, Object.values(choices))) ?? choices.no) : undefined;
    const key = (Object.keys(choices) as (Key | "no")[]).find((each) => choices[each] === answer);
    if (key === undefined || key === "no") this.standing.declined = subject;
    return key;
  }

  #saveDecision(isTrusted: boolean | null): Promise<void> {
    return this.#update(join(this.agentDir, "trust.json"), readDecisions, isTrusted ?? undefined);
  }

  #savePins(pins: Pins | undefined): Promise<void> {
    return this.#update(pinsPath(this.agentDir), readAllPins, pins);
  }

  #update(path: string, read: (agentDir: string) => object, value: unknown): Promise<void> {
    return withFileLock(path, () =>
      writeFileSafely(path, `${JSON.stringify({ ...read(this.agentDir), [this.#key]: value }, null, 2)}\n`),
    );
  }
}

function list(lines: string[]): string {
  const more = lines.length > MAX_LISTED ? [`and ${lines.length - MAX_LISTED} more`] : [];
  return [...lines.slice(0, MAX_LISTED), ...more].map((line) => `  ${line}`).join("\n");
}
