/** Calls a user's function without waiting for it, and hands over what it throws or rejects with. */
export function callSafely(call: () => unknown, onError: (error: unknown) => void = console.error): void {
  try {
    const result = call() as PromiseLike<unknown> | undefined;
    if (typeof result?.then === "function") result.then(undefined, onError);
  } catch (error) {
    onError(error);
  }
}
