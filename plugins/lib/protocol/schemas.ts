/** Version 1 of the protocol. Every object is closed: a peer drops the connection over one unknown field. */
import { type Static, type TProperties, type TSchema, Type } from "@sinclair/typebox";
import { TypeCompiler } from "@sinclair/typebox/compiler";
import { ProtocolError } from "./errors.ts";

export const PROTOCOL_VERSION = 1;
/** The `toolName` of an item that is a user's own shell command. No model's tool can have this name. */
export const USER_BASH = "!";

const { Array: list, Literal: is, Optional: optional, Union: either } = Type;
const closed = <Fields extends TProperties>(fields: Fields) => Type.Object(fields, { additionalProperties: false });
const oneOf = <Word extends string>(...words: Word[]) => Type.Unsafe<Word>(either(words.map((word) => is(word))));
const text = Type.String();
const flag = Type.Boolean();
const id = Type.String({ minLength: 1 });
/** What a client names is sent back to it, or kept in every list, so it must leave room in a frame. */
const short = Type.String({ minLength: 1, maxLength: 4096 });
const count = Type.Integer({ minimum: 0 });
const price = Type.Number({ minimum: 0 });
const prices = { input: price, output: price, cacheRead: price, cacheWrite: price };

const thinkingLevel = oneOf("off", "minimal", "low", "medium", "high", "xhigh", "max");
const modelRef = closed({ provider: id, id });
const modelMetadata = closed({
  provider: id,
  id,
  name: text,
  api: text,
  reasoning: flag,
  input: list(oneOf("text", "image")),
  contextWindow: Type.Integer({ minimum: 1 }),
  maxTokens: Type.Integer({ minimum: 1 }),
  cost: closed(prices),
  supportedThinkingLevels: list(thinkingLevel, { minItems: 1 }),
  authenticated: flag,
});
const usage = closed({
  input: count,
  output: count,
  cacheRead: count,
  cacheWrite: count,
  reasoning: optional(count),
  totalTokens: count,
  cost: closed({ ...prices, total: price }),
});

const textPart = closed({ type: is("text"), text });
const content = list(either([textPart, closed({ type: is("image"), data: text, mimeType: text })]));
const call = { toolCallId: id, toolName: id, input: Type.Unknown() };
const userItem = closed({ id, role: is("user"), content, timestamp: count });
const assistantItem = closed({
  id,
  role: is("assistant"),
  content: list(
    either([
      textPart,
      closed({ type: is("thinking"), thinking: text, redacted: optional(flag) }),
      closed({ type: is("toolCall"), ...call }),
    ]),
  ),
  timestamp: count,
  model: modelRef,
  responseModel: optional(text),
  usage: optional(usage),
  status: oneOf("streaming", "complete", "error", "aborted"),
  stopReason: optional(oneOf("stop", "length", "toolUse", "error", "aborted")),
  errorMessage: optional(text),
});
const toolItem = closed({
  id,
  role: is("tool"),
  content,
  timestamp: count,
  ...call,
  details: optional(Type.Unknown()),
  usage: optional(usage),
  status: oneOf("running", "complete", "error"),
  isError: flag,
});
const item = either([userItem, assistantItem, toolItem]);
const progress = either([
  closed({
    type: is("assistant_delta"),
    messageId: id,
    contentIndex: count,
    kind: oneOf("text", "thinking", "toolCall"),
    delta: text,
  }),
  closed({ type: oneOf("item_started", "item_updated", "item_finished"), item }),
]);

const sessionMetadata = closed({
  id,
  createdAt: count,
  updatedAt: optional(count),
  parentSessionId: optional(id),
  sessionName: optional(text),
  cwd: optional(text),
});
const serverSnapshot = closed({
  serverId: id,
  protocolVersion: is(PROTOCOL_VERSION),
  revision: count,
  sessions: list(sessionMetadata),
  models: list(modelMetadata),
});
const sessionSnapshot = closed({
  id,
  name: optional(text),
  cwd: text,
  createdAt: count,
  updatedAt: count,
  phase: oneOf("idle", "turn", "compaction", "branch_summary", "retry"),
  model: modelRef,
  thinkingLevel,
  attached: flag,
  locked: flag,
  revision: count,
  queuedSteer: list(userItem),
  queuedSteerCount: count,
  transcript: list(item),
});

const command = either([
  closed({ command: is("list") }),
  closed({
    command: is("create"),
    cwd: optional(short),
    name: optional(Type.String({ maxLength: 4096 })),
    model: optional(modelRef),
    thinkingLevel: optional(thinkingLevel),
  }),
  // Pi's protocol has neither option. `creator` is the id of the connection that made the session, and resumes its lease.
  closed({ command: is("attach"), sessionId: short, creator: optional(short), hasUI: optional(flag) }),
  closed({ command: is("detach"), sessionId: short }),
  closed({ command: is("prompt"), sessionId: short, text }),
  closed({ command: is("steer"), sessionId: short, text }),
  closed({ command: is("abort"), sessionId: short }),
  closed({ command: is("set_model"), sessionId: short, model: modelRef }),
  closed({ command: is("set_thinking"), sessionId: short, thinkingLevel }),
  // Nor has it these two.
  closed({ command: is("answer"), sessionId: short, dialogId: short, value: optional(either([text, flag])) }),
  closed({ command: is("bash"), sessionId: short, text, excludeFromContext: optional(flag) }),
]);
const bashResult = closed({
  output: text,
  exitCode: optional(Type.Number()),
  cancelled: flag,
  truncated: flag,
  fullOutputPath: optional(text),
});
const result = either([
  closed({ command: is("list"), sessions: list(sessionMetadata) }),
  closed({ command: oneOf("detach", "answer"), sessionId: id }),
  closed({ command: is("bash"), bash: bashResult }),
  closed({
    command: oneOf("create", "attach", "prompt", "steer", "abort", "set_model", "set_thinking"),
    session: sessionSnapshot,
  }),
]);
const error = closed({
  code: oneOf("version", "invalid_request", "not_found", "busy", "session_locked", "not_implemented", "internal_error"),
  message: text,
  details: optional(Type.Unknown()),
});
/** Its other fields are whatever a plugin passed to `ctx.ui`. */
const uiRequest = Type.Unsafe<{ id: string; method: string; [field: string]: unknown }>(
  Type.Object({ id, method: id }),
);
const event = either([
  closed({ type: is("session_progress"), sessionId: id, progress }),
  closed({ type: is("session_snapshot"), snapshot: sessionSnapshot }),
  closed({ type: is("server_snapshot"), snapshot: serverSnapshot }),
  closed({ type: is("session_removed"), sessionId: id }),
  // Pi's protocol lacks these two, so they go only to a client that has asked: with `hasUI`, and with `bash`.
  closed({ type: is("session_ui"), sessionId: id, request: uiRequest }),
  closed({ type: is("bash_output"), sessionId: id, delta: text }),
]);
const clientMessage = either([
  closed({ type: is("request"), id: short, request: command }),
  closed({ type: is("hello"), version: Type.Integer() }),
]);
const serverMessage = either([
  closed({ type: is("event"), event }),
  closed({ type: is("response"), id, ok: is(true), result }),
  closed({ type: is("response"), id, ok: is(false), error }),
  closed({ type: is("hello"), version: is(PROTOCOL_VERSION), connectionId: id, snapshot: serverSnapshot }),
  closed({ type: is("hello_error"), error }),
]);

export type ModelRef = Static<typeof modelRef>;
export type ModelMetadata = Static<typeof modelMetadata>;
export type UserItem = Static<typeof userItem>;
export type AssistantItem = Static<typeof assistantItem>;
export type ToolItem = Static<typeof toolItem>;
export type Item = Static<typeof item>;
export type Progress = Static<typeof progress>;
export type SessionMetadata = Static<typeof sessionMetadata>;
export type ServerSnapshot = Static<typeof serverSnapshot>;
export type SessionSnapshot = Static<typeof sessionSnapshot>;
export type UIRequest = Static<typeof uiRequest>;
export type BashResult = Static<typeof bashResult>;
export type Command = Static<typeof command>;
export type Result = Static<typeof result>;
export type ErrorCode = Static<typeof error>["code"];
export type ServerEvent = Static<typeof event>;
export type ClientMessage = Static<typeof clientMessage>;
export type ServerMessage = Static<typeof serverMessage>;

function parserOf<Schema extends TSchema>(schema: Schema, sender: string): (value: unknown) => Static<Schema> {
  const checker = TypeCompiler.Compile(schema);
  return (value) => {
    if (checker.Check(value)) return value;
    const problem = `This is no ${sender} message of protocol ${PROTOCOL_VERSION}: a field is missing, unknown, too long or of the wrong type.`;
    throw new ProtocolError("invalid_request", problem);
  };
}

export const parseClientMessage = parserOf(clientMessage, "client");
export const parseServerMessage = parserOf(serverMessage, "server");
