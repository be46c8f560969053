/** One listener per signal serves all its calls: Node warns past ten, and `AbortSignal.any` leaks on Node 20. */
const followers = new WeakMap<AbortSignal, Set<AbortController>>();

function followersOf(signal: AbortSignal): Set<AbortController> {
  const known = followers.get(signal);
  if (known) return known;
  const controllers = new Set<AbortController>();
  followers.set(signal, controllers);
  signal.addEventListener("abort", () => controllers.forEach((controller) => controller.abort(signal.reason)));
  return controllers;
}

/** Aborts `controller` when any of the signals aborts, until the returned function is called. */
export function follow(controller: AbortController, ...signals: (AbortSignal | undefined)[]): () => void {
  const joined = signals.flatMap((signal) => {
    if (signal?.aborted) controller.abort(signal.reason);
    return signal ? [followersOf(signal).add(controller)] : [];
  });
  return () => joined.forEach((controllers) => controllers.delete(controller));
}

/** A controller that follows the signals until it is aborted itself. */
export function linkedController(...signals: (AbortSignal | undefined)[]): AbortController {
  const controller = new AbortController();
  const release = follow(controller, ...signals);
  if (controller.signal.aborted) release();
  else controller.signal.addEventListener("abort", release);
  return controller;
}

/** Stops waiting for `work`, which others may share, when one of the signals aborts. */
export async function unlessAborted<T>(work: Promise<T>, ...signals: (AbortSignal | undefined)[]): Promise<T> {
  const controller = new AbortController();
  const aborted = new Promise<never>((_, reject) => {
    controller.signal.addEventListener("abort", () => reject(controller.signal.reason));
  });
  const release = follow(controller, ...signals);
  try {
    return await Promise.race([aborted, work]);
  } finally {
    release();
  }
}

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
