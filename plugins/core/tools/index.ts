import { sourceInfoOf } from "pi-lib/plugin-specs";
import { abandonOnAbort } from "pi-microkernel/kernel";
import { type Caller, type Context, type Pi, Ranked, suggest } from "pi-microkernel/plugin";
import { checkArguments } from "./arguments.ts";
import { declareGuards, storable, withoutUndefined } from "./guards.ts";
import type { NestedRecord } from "./nested.ts";
import { type Claim, Offer } from "./offer.ts";
import { Selection } from "./selection.ts";
import type { BoundTool, Execute, PendingNamespace, ToolContext, ToolDefinition, ToolInfo, Tools } from "./types.ts";
import { findUnenforced } from "./unenforced.ts";

interface State {
  /** What `setActiveTools` has decided. A tool registered since then follows its default. */
  chosen: Map<string, boolean>;
  restored?: string[] | (() => string[] | undefined);
}

const RESTORE_WAIT_MS = 10_000;

/** The order in which models and extensions know these tools from Pi. All others follow, by their plugins' ranks. */
const FIRST = ["read", "bash", "powershell", "edit", "write", "grep", "find", "ls"];
const placeOf = ({ name }: Claim): number => (FIRST.includes(name) ? FIRST.indexOf(name) : FIRST.length);

export default function tools(pi: Pi): void {
  const scope = pi.use("scope");
  const table = new Ranked<ToolDefinition>();
  const wrappers = new Ranked<(next: Execute) => Execute>();
  const pending = new Ranked<PendingNamespace>();
  const hooks = declareGuards(pi);
  const state = pi.keep<State>("state", () => ({ chosen: new Map() }));
  /** Where each running call records the calls that it makes. */
  const nested = pi.keep("nested", () => new Map<string, NestedRecord>());
  const select = (): Selection =>
    new Selection(
      pi.use("flags"),
      pi
        .use("settings")
        .layers("defaultTools")
        .map(({ value = [] }) => value),
    );
  let offer: (Offer & { version: number }) | undefined;

  const allowedBy = (selection: Selection): Claim[] =>
    table
      .winners()
      .filter(({ name }) => selection.allows(name))
      .sort((a, b) => placeOf(a) - placeOf(b));

  function register(caller: Caller, tool: ToolDefinition): void {
    const problems = [
      !/^[\w.:-]{1,128}$/.test(tool?.name ?? "") && "a name of letters, digits, _ and -",
      typeof tool?.execute !== "function" && "an execute function",
      (typeof tool?.parameters !== "object" || !tool.parameters) && "a parameters schema",
    ].filter(Boolean);
    if (problems.length > 0) throw new TypeError(`The tool "${tool?.name}" needs ${problems.join(", and ")}.`);
    const rivals = table.claims(tool.name).filter(({ owner }) => owner !== caller && !owner.isBuiltin);
    table.add(caller, tool.name, tool);
    if (!rivals[0] || caller.isBuiltin) return;
    const winner = table.winner(tool.name)?.owner.name;
    scope.warn(
      `"${rivals[0].owner.name}" and "${caller.name}" both register the tool "${tool.name}". The one of "${winner}" is used.`,
    );
  }

  function bind({ value: tool, owner }: Claim): BoundTool {
    let execute: Execute = (...args) => owner.run(() => tool.execute(...args));
    for (const { value: wrap, owner: wrapper } of wrappers.claims(tool.name)) {
      const next = execute;
      execute = (...args) => wrapper.run(() => wrap(next)(...args));
    }
    return {
      name: tool.name,
      label: tool.label,
      description: tool.description ?? "",
      parameters: tool.parameters,
      ...(tool.constrainedSampling && { constrainedSampling: tool.constrainedSampling }),
      outputSchema: tool.outputSchema,
      executionMode: tool.executionMode,
      prepareArguments: (args) => checkArguments(tool, args),
      execute: async (id, args, signal, onUpdate) =>
        execute(id, args, signal, (partial) => onUpdate?.(storable(partial)), contextFor(owner, id, signal)),
    };
  }

  function contextFor(owner: Caller, id: string, signal: AbortSignal): ToolContext {
    let run: Promise<ToolContext["executeTool"]> | undefined;
    const added: Omit<ToolContext, keyof Context> = {
      get tools() {
        return current().loadout.callable;
      },
      async executeTool(...call) {
        run ??= import("./nested.ts").then(({ createNestedRunner }) => createNestedRunner(scope, nested, id, signal));
        return (await run)(...call);
      },
    };
    const members = {
      ...Object.getOwnPropertyDescriptors(owner.context()),
      ...Object.getOwnPropertyDescriptors(added),
    };
    return Object.create(Object.prototype, members);
  }

  function restoredNames(): string[] | undefined {
    if (typeof state.restored === "function") state.restored = state.restored();
    return state.restored;
  }

  function announce(caller: Caller, { namespace, ready }: PendingNamespace): void {
    const withdraw = pending.add(caller, namespace.name, { namespace, ready });
    // A resumed conversation expects the tools that it had. One that comes too late is added at a later turn.
    const untap = pi.on("before_agent_start", async () => {
      if (!restoredNames()?.some((name) => name.startsWith(`${namespace.name}__`))) return;
      await abandonOnAbort(ready, AbortSignal.timeout(RESTORE_WAIT_MS), 0).catch(() => {});
    });
    const end = caller.defer(() => {
      withdraw();
      untap();
    });
    ready.then(end, end);
  }

  function current(): Offer {
    const version = table.version + wrappers.version + pending.version;
    if (offer?.version === version) return offer;
    const selection = select();
    const restored = restoredNames();
    const isActive = ({ name, value: { exposure = "direct", defaultActive = true }, owner }: Claim): boolean =>
      exposure !== "hidden" &&
      selection.mayActivate(name) &&
      (state.chosen.get(name) ??
        selection.startsActive({
          name,
          isBuiltin: owner.isBuiltin,
          isBuiltinName: table.claims(name)[0]?.owner.isBuiltin === true,
          isDefault: defaultActive && (exposure === "direct" || exposure === "model-only"),
          wasActive: restored?.includes(name),
        }));
    const candidates = allowedBy(selection).map((claim) => ({
      ...claim,
      bound: bind(claim),
      isActive: isActive(claim),
      isSpared: selection.isSpared(claim.name),
    }));
    // Kept before the tools have their say, since they may ask which tools are active.
    const fresh = Object.assign(new Offer(candidates), { version });
    offer = fresh;
    fresh.prepare();
    return fresh;
  }

  function forget(): void {
    offer = undefined;
  }

  const activeNames = (): string[] => current().forTurn.map(({ name }) => name);

  function setActive(names: string[]): void {
    for (const { name } of table.winners()) state.chosen.set(name, names.includes(name));
    forget();
  }

  function describeAll(): ToolInfo[] {
    return allowedBy(select()).map(({ owner, value }) => {
      const { name, description, parameters, promptGuidelines, exposure = "direct" } = value;
      const { annotations, outputSchema, namespace, reachesTools } = value;
      return {
        ...{ name, description, parameters, promptGuidelines, exposure, sourceInfo: sourceInfoOf(owner.spec) },
        ...withoutUndefined({ annotations, outputSchema, namespace, reachesTools }),
      };
    });
  }

  const guards: Tools["guards"] = (signal) => {
    const { beforeToolCall, afterToolCall } = hooks(signal);
    return {
      beforeToolCall,
      missingToolError: ({ name }) => current().explainMissing(name),
      async afterToolCall(call, result) {
        const record = call.parentToolCallId ? undefined : nested.get(call.toolCallId);
        nested.delete(call.toolCallId);
        const reviewed = await afterToolCall(call, result);
        return record?.addTo(reviewed) ?? reviewed;
      },
    };
  };

  pi.on("setup_flags", () => {
    const selection = select();
    forget();
    const problem = !pi.use("session").isInspection && findUnenforced(pi);
    if (problem && allowedBy(selection).length > 0) throw new Error(problem);
  });
  // Tools may come, guards go and settings change after the start.
  pi.on("tool_call", () => {
    const reason = findUnenforced(pi);
    return reason ? { block: true, reason } : undefined;
  });
  pi.on("settings_changed", forget);
  pi.on("session_ready", () => {
    for (const name of new Set(select().mentioned)) {
      if (name.includes("*") || name.startsWith("mcp__") || table.winner(name)) continue;
      scope.warn(
        `There is no tool named "${name}".${suggest(
          name,
          table.winners().map((claim) => claim.name),
        )}`,
      );
    }
  });
  pi.provide(
    "tools",
    {
      definition: (name) => table.winner(name)?.value,
      ownerOf: (name) => table.winner(name)?.owner,
      isPlain: (name) =>
        table.winner(name)?.owner.isBuiltin === true && wrappers.claims(name).every(({ owner }) => owner.isBuiltin),
      activeNames,
      setActive,
      hiddenNames: () => current().hiddenNames,
      restore(recorded) {
        state.restored = recorded;
        forget();
      },
      loadout: () => current().loadout,
      forTurn: () => current().forTurn,
      guards,
    },
    {
      verbs: {
        // The table forgets each tool's own schema type; `checkArguments` upholds it.
        registerTool: (caller) => (tool) => register(caller, tool as unknown as ToolDefinition),
        wrapTool: (caller) => (name, wrap) => void wrappers.add(caller, name, wrap),
        getAllTools: () => describeAll,
        getActiveTools: () => activeNames,
        setActiveTools: () => setActive,
        registerPendingNamespace: (caller) => (namespace, ready) => announce(caller, { namespace, ready }),
        getPendingNamespaces: () => () => pending.winners().map(({ value }) => value),
      },
    },
  );
}
