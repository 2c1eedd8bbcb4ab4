export interface EventBus {
  /** Calls the channel's handlers at once, in the order in which they were added. It does not wait for them. */
  emit(channel: string, data?: unknown): void;
  /** Returns the function that removes the handler. */
  on(channel: string, handler: (data: unknown) => unknown): () => void;
}

/** Runs a handler, and passes what it throws or rejects with to `report`. */
export async function isolate(handle: () => unknown, report: (error: unknown) => void): Promise<void> {
  try {
    await handle();
  } catch (error) {
    report(error);
  }
}

export function createEventBus(): EventBus & { clear(): void } {
  const channels = new Map<string, Set<(data: unknown) => unknown>>();
  return {
    emit(channel, data) {
      for (const listener of [...(channels.get(channel) ?? [])]) listener(data);
    },
    on(channel, handler) {
      const report = (error: unknown): void => console.error(`A handler of "${channel}" failed:`, error);
      const listener = (data: unknown): unknown => isolate(() => handler(data), report);
      const listeners = channels.get(channel) ?? new Set();
      channels.set(channel, listeners.add(listener));
      return () => {
        if (listeners.delete(listener) && listeners.size === 0 && channels.get(channel) === listeners)
          channels.delete(channel);
      };
    },
    clear: () => channels.clear(),
  };
}
