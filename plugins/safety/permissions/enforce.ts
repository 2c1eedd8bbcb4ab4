import { statSync } from "node:fs";
import { join } from "node:path";
import { realTargetOf } from "pi-lib/files";
import { accessOf, checkFileTools } from "pi-lib/tool-access";
import type { CallVerdict } from "pi-microkernel/kernel";
import { type Context, type HookEvent, matchesWildcard, type Pi, suggest } from "pi-microkernel/plugin";
import { isReadOnly } from "./read-only.ts";
import { allows, bars, type Call, parseRule, type Rule, type Verdict } from "./rules.ts";
import { readScript } from "./script.ts";

export interface Guard {
  /** Throws for a rule that cannot be read. */
  checkRules(): undefined;
  judge(call: HookEvent<"tool_call">, ctx: Context): Promise<CallVerdict | undefined>;
  showPlanning(ctx: Context): void;
}

const PLANNING =
  "Plan mode is on: look into things and propose a plan, but change nothing. Only tools and simple commands that read will run.";
const ANSWERS = { no: "No", once: "Yes", always: "Yes, and the same again in this session" };

export function enforce(pi: Pi, mode: { isPlanning(): boolean; fallback(): Verdict }): Guard {
  const settings = pi.use("settings");
  const { cwd, agentDir } = pi.use("session");
  const approved = pi.keep("approved", () => new Set<string>());
  const rulesOf = (verdict: Verdict): Rule[] => settings.get(`permissions.${verdict}`).map(parseRule);
  const allRules = (): Rule[] => (["allow", "ask", "deny"] as const).flatMap(rulesOf);
  /** Where each path led when its call was judged. */
  const judged = pi.keep("judged", () => new Map<string, string>());
  const settingsFiles = [join(agentDir, "settings.json"), join(cwd, ".pi/settings.json")];

  function describe(toolName: string, input: Call["input"]): Call {
    const script = typeof input.command === "string" ? readScript(input.command) : undefined;
    if (script && toolName === "powershell") script.isOpaque = true;
    return { cwd, toolName, input, script, access: accessOf(cwd, toolName, input) };
  }

  function decide(call: Call): { verdict: Verdict; why: string } {
    const { toolName, script, access } = call;
    const onlyReads =
      toolName === "bash" && script
        ? isReadOnly(script)
        : pi.use("tools").definition(toolName)?.annotations?.readOnlyHint;
    if (mode.isPlanning() && !onlyReads)
      return { verdict: "deny", why: "plan mode is on, and this is not known to only read" };
    const found = (["deny", "ask"] as const).flatMap((verdict) =>
      rulesOf(verdict).map((rule) => ({ verdict, rule, match: bars(rule, call) })),
    );
    const sure = found.find(({ match }) => match === "yes");
    if (sure) return { verdict: sure.verdict, why: `it matches the ${sure.verdict} rule ${sure.rule.text}` };
    const isAllowed = (access && access.kind !== "write") || allows(rulesOf("allow"), call);
    const otherwise = { verdict: isAllowed ? "allow" : mode.fallback(), why: "no allow rule covers it" } as const;
    if (otherwise.verdict === "deny") return otherwise;
    const unsure = found.find(({ match }) => match === "maybe");
    if (unsure)
      return { verdict: "ask", why: `its text does not show whether it matches the rule ${unsure.rule.text}` };
    const isOnRules = settingsFiles.some((file) =>
      access
        ? access.kind === "write" && access.target === realTargetOf(file)
        : bars({ text: "", tool: "write", pattern: file }, call) === "yes",
    );
    return isOnRules ? { verdict: "ask", why: "it could change the permission rules" } : otherwise;
  }

  const judge: Guard["judge"] = async ({ toolName, input }, ctx) => {
    const call = describe(toolName, input);
    const { verdict, why } = decide(call);
    if (call.access) judged.set(call.access.path, call.access.target);
    if (verdict === "deny") return { block: true, reason: `Not permitted: ${why}.` };
    const subject = `${toolName}: ${call.script ? input.command : (call.access?.target ?? JSON.stringify(input))}`;
    if (verdict === "allow" || approved.has(subject)) return undefined;
    if (!ctx.hasUI) return { block: true, reason: `Not permitted: ${why}, and nobody is here to approve it.` };
    const answer = await ctx.ui.select(`Allow this? Asking because ${why}.\n${subject}`, Object.values(ANSWERS), {
      signal: ctx.signal,
    });
    if (answer === ANSWERS.always) approved.add(subject);
    return answer === ANSWERS.once || answer === ANSWERS.always
      ? undefined
      : { block: true, reason: "The user did not allow this call." };
  };

  // A command of the same reply may have moved a link since the call was judged.
  checkFileTools(pi, cwd, ({ path, target }) => {
    if ((judged.get(path) ?? target) !== target)
      throw new Error(`Not permitted: ${path} now leads somewhere else. Call again.`);
  });

  // A search of a folder passes the rules, but must not show what is in the files that they bar.
  pi.wrapTool("grep", (next) => async (id, args, ...rest) => {
    const result = await next(id, args, ...rest);
    const { path: searched = cwd } = accessOf(cwd, "grep", args) ?? {};
    if (!statSync(searched, { throwIfNoEntry: false })?.isDirectory()) return result;
    const barring = [...rulesOf("deny"), ...rulesOf("ask")].filter(({ pattern }) => pattern !== undefined);
    if (barring.length === 0) return result;
    const isBarred = (name: string): boolean => {
      const access = {
        kind: "search",
        path: join(searched, name),
        target: realTargetOf(join(searched, name)),
      } as const;
      return barring.some((rule) => bars(rule, { cwd, toolName: "grep", input: {}, access }) === "yes");
    };
    const isShown = (line: string): boolean =>
      ![...line.matchAll(/[:-]\d+[:-] /g)].some(({ index }) => isBarred(line.slice(0, index)));
    const filter = (text: string): string => text.split("\n").filter(isShown).join("\n") || "No matches found";
    return {
      content: result.content.map((part) => (part.type === "text" ? { ...part, text: filter(part.text) } : part)),
    };
  });

  const showPlanning: Guard["showPlanning"] = (ctx) =>
    ctx.ui.setStatus("plan", mode.isPlanning() ? "plan mode" : undefined);
  pi.contributePrompt(({ promptGuidelines }) => void (mode.isPlanning() && promptGuidelines.push(PLANNING)));
  pi.on("session_start", (_, ctx) => (mode.isPlanning() ? showPlanning(ctx) : undefined));
  pi.on("session_ready", () => {
    const names = pi.getAllTools().map(({ name }) => name.toLowerCase());
    for (const { text, tool } of allRules()) {
      if (names.some((name) => matchesWildcard(tool, name))) continue;
      const hint = suggest(/^(shell|sh|terminal|command)$/.test(tool) ? "bash" : tool, names);
      if (hint) pi.use("scope").warn(`The permission rule "${text}" names no tool.${hint}`);
    }
  });
  return { checkRules: () => void allRules(), judge, showPlanning };
}
