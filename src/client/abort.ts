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
