export interface ScriptedReply {
  thinking?: string;
  text?: string;
  toolCalls?: { name: string; arguments?: object; id?: string }[];
  /** Fails the reply, after whatever else it holds. */
  error?: string;
  /** The pause before each word and each call. */
  delayMs?: number;
}
