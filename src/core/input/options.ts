// What callers hand over: options, and functions to call back.
import { KubewireError } from "kubewire/runtime";

export function checkDuration(name: string, ms: number): void {
  if (!(typeof ms === "number" && ms >= 0)) throw new KubewireError(`${name} must be 0 or more, got ${ms}`);
}

export function checkCount(name: string, count: number): void {
  if (!(Number.isSafeInteger(count) && count > 0))
    throw new KubewireError(`${name} must be a whole number above 0, got ${count}`);
}

/** Calls a user's function without waiting for it, and hands over what it throws or rejects with. */
export function callSafely(call: () => unknown, onError: (error: unknown) => void = console.error): void {
  try {
    const result = call() as PromiseLike<unknown> | undefined;
    if (typeof result?.then === "function") result.then(undefined, onError);
  } catch (error) {
    onError(error);
  }
}
