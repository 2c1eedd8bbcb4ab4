import { circularDeepEqual } from "fast-equals";
import type { AgentMessage } from "pi-microkernel/kernel";
import rfdc from "rfdc";

/** A deep copy that shares its strings, which are most of a conversation's bytes. */
export const copy = rfdc({ circles: true });

/**
 * The messages that handlers gave, as objects that no handler holds. One that is the same as in the turn `before` is
 * that very object, so whatever was derived from it, such as its bytes in the request, is used again.
 */
export function settle(given: readonly AgentMessage[], before: readonly AgentMessage[]): AgentMessage[] {
  return given.map((message, at) =>
    before[at] && circularDeepEqual(message, before[at]) ? before[at] : copy(message),
  );
}
