/** `pi-microkernel/client`: drives the sessions of `pi serve`. */
export type {
  AssistantItem,
  BashResult,
  ErrorCode,
  Item,
  ModelMetadata,
  ModelRef,
  Progress,
  ServerEvent,
  ServerSnapshot,
  SessionMetadata,
  SessionSnapshot,
  ToolItem,
  UIRequest,
  UserItem,
} from "pi-lib/protocol";
export { ProtocolError, USER_BASH } from "pi-lib/protocol";
export { type ClientOptions, type ConnectionState, type CreateOptions, SessionClient } from "./client.ts";
export { type Connector, overCommand, overUnixSocket, overWebSocket } from "./connectors.ts";
export { type Lease, LeaseError, type LeaseMode } from "./lease.ts";
export { DisconnectedError } from "./link.ts";
