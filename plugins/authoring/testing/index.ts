/** `pi-microkernel/testing`: a real host and session in a temporary home, with the scripted provider for a model. */

import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { textOf } from "pi-lib/messages";
import { inlinePlugin } from "pi-lib/plugin-specs";
import { host } from "pi-microkernel/host";
import type { AgentMessage, ToolResultMessage } from "pi-microkernel/kernel";
import type { Pi, PluginSpec } from "pi-microkernel/plugin";
import type { ScriptedReply } from "../../contracts/provider-scripted.ts";
import type { Session } from "../../core/sessions/types.ts";

export type Reply = string | ScriptedReply;

export interface TestOptions {
  /** The files or folders under test, as `-e` takes them. */
  plugins: string[];
  /** Files of the project, by relative path. */
  files?: Record<string, string>;
  /** By dotted key. */
  settings?: Record<string, unknown>;
  flags?: Record<string, string | string[] | boolean>;
  /** The environment that `host.env` gives, besides `PATH` and the temporary `HOME`. */
  env?: Record<string, string>;
  /** What the user answers to each dialog, in order. Without it there is no user, and `ctx.hasUI` is false. */
  answers?: (string | boolean | undefined)[];
}

export interface ToolOutcome extends ToolResultMessage {
  text: string;
}

/** What one prompt or command led to. */
export interface Outcome {
  /** The model's last words. */
  text: string;
  messages: AgentMessage[];
  toolResults: ToolOutcome[];
  /** What `ctx.ui.notify` showed, and warnings. */
  notices: string[];
}

/** Each method rejects if a plugin has thrown meanwhile, so that a fault which the host contains still fails a test. */
export interface TestSession {
  /** The project's folder. */
  readonly cwd: string;
  readonly session: Session;
  /** Every notice so far. */
  readonly notices: string[];
  /** Sends a prompt or a slash command, and waits for the run. The model gives `replies`, and then says "Done." */
  prompt(text: string, replies?: Reply[]): Promise<Outcome>;
  /** Has the model call a tool, through validation and every guard. */
  callTool(name: string, args?: object): Promise<ToolOutcome>;
  /** Reloads the plugins under test, as a save does. */
  reload(): Promise<void>;
  /** Unloads everything, and deletes the temporary folders. */
  close(): Promise<void>;
}

/** Imports a TypeScript file that may use what plugins import. `pi plugin test` runs test files with it. */
export const importFile = (path: string): Promise<Record<string, unknown>> => host.importFile(resolve(path));

export async function startSession(options: TestOptions): Promise<TestSession> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "pi-testing-")));
  const [cwd, agentDir, script] = [join(home, "project"), join(home, ".pi/agent"), join(home, "replies.json")];
  for (const dir of [cwd, agentDir]) mkdirSync(dir, { recursive: true });
  for (const [name, text] of Object.entries(options.files ?? {})) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  const env = { PATH: host.env.PATH, HOME: home, PI_CODING_AGENT_DIR: agentDir, PI_OFFLINE: "1", ...options.env };
  const { scope } = await host.startAnother({ env, cwd });
  const seen: Seen = { messages: [], notices: [], faults: [] };
  const raiseFaults = (): void => {
    if (seen.faults.length > 0) throw new Error(seen.faults.splice(0).join("\n"));
  };
  const cleanUp = (): Promise<void> => scope.close().finally(() => rmSync(home, { recursive: true, force: true }));

  let session: Session;
  try {
    await scope.add([inline("testing-observer", "host", [], (pi) => observe(pi, seen))]);
    const extension = options.plugins.map((path) => resolve(path));
    session = await (await scope.load("sessions")).open({
      mode: "print",
      flags: { model: `scripted/${script}`, "no-session": true, approve: true, ...options.flags, extension },
      settings: options.settings,
      plugins: [inline("testing-user", "session", ["ui"], (pi) => playUser(pi, seen, options.answers?.slice()))],
    });
    raiseFaults();
  } catch (error) {
    await cleanUp();
    throw error;
  }

  const played: Reply[] = [];
  async function prompt(text: string, replies: Reply[] = []): Promise<Outcome> {
    const [messagesBefore, noticesBefore] = [seen.messages.length, seen.notices.length];
    const turns = seen.messages.filter(({ role }) => role === "assistant").length;
    // The provider counts through one file, so the replies that were used keep their places.
    played.splice(turns, Number.POSITIVE_INFINITY, ...replies, "Done.");
    writeFileSync(script, JSON.stringify(played));
    await (await session.use("conversation").submit(text)).settled;
    await session.use("conversation").waitForIdle();
    raiseFaults();
    const messages = seen.messages.slice(messagesBefore);
    const reply = messages.findLast((message) => message.role === "assistant");
    if (reply?.stopReason === "error" && !replies.some((each) => typeof each === "object" && each.error))
      throw new Error(reply.errorMessage);
    return {
      text: reply ? textOf(reply.content) : "",
      messages,
      toolResults: messages.flatMap((message) =>
        message.role === "toolResult" ? { ...message, text: textOf(message.content) } : [],
      ),
      notices: seen.notices.slice(noticesBefore),
    };
  }

  return {
    cwd,
    session,
    notices: seen.notices,
    prompt,
    async callTool(name, args = {}) {
      const [result] = (await prompt(`Call ${name}.`, [{ toolCalls: [{ name, arguments: args }] }])).toolResults;
      if (!result) throw new Error(`The model was never asked, so it did not call "${name}".`);
      return result;
    },
    async reload() {
      for (const { spec } of session.scope.list())
        if (spec.source === "cli" && !spec.factory) await session.scope.reload(spec.manifest.name);
      raiseFaults();
    },
    close: () => cleanUp().then(raiseFaults),
  };
}

interface Seen {
  messages: AgentMessage[];
  notices: string[];
  faults: string[];
}

function inline(name: string, scope: "host" | "session", requires: string[], factory: (pi: Pi) => void): PluginSpec {
  return inlinePlugin({ name, scope, requires }, { factory, dir: import.meta.dirname, isBundled: true });
}

function observe(pi: Pi, seen: Seen): void {
  pi.on("session_event", ({ event }) => {
    if (event.type === "message_end") seen.messages.push(event.message);
  });
  pi.on("plugin_error", ({ message }) => void seen.faults.push(message));
  pi.on("notice", ({ text }) => {
    seen.notices.push(text);
    return true as const;
  });
}

function playUser(pi: Pi, seen: Seen, answers: TestOptions["answers"]): void {
  pi.attachUI({ notify: () => (text) => void seen.notices.push(text) });
  if (!answers) return;
  const answer = () => async (title: string) => {
    if (answers.length === 0) throw new Error(`The dialog "${title}" has no answer. Add one to "answers".`);
    return answers.shift() as never; // the test's author knows which kind of dialog comes next
  };
  pi.attachUI({ select: answer, confirm: answer, input: answer, editor: answer });
}
