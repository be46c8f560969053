import { follow } from "./abort.js";

/** Values that arrive over time. Nothing is requested until the first is awaited. */
export interface Stream<T> extends AsyncIterableIterator<T> {
  /** Ends the iteration without an error and frees the connection, as leaving the loop does. */
  stop(): void;
}

/** A generator alone cannot be stopped while it waits, so this one gets a signal. */
export function createStream<T>(
  produce: (signal: AbortSignal) => AsyncGenerator<T, void>,
  ...signals: (AbortSignal | undefined)[]
): Stream<T> {
  const controller = new AbortController();
  const values = produce(controller.signal);
  const done = { done: true, value: undefined } as const;
  let release: (() => void) | undefined;
  let isStopped = false;

  function stop(): void {
    isStopped = true;
    controller.abort();
    release?.();
    values.return().catch(() => {});
  }

  return {
    stop,
    async next() {
      if (isStopped) return done;
      release ??= follow(controller, ...signals);
      try {
        controller.signal.throwIfAborted();
        const result = await values.next();
        if (result.done) stop();
        return result;
      } catch (error) {
        if (isStopped) return done;
        stop();
        throw error;
      }
    },
    async return() {
      stop();
      return done;
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
