// What callers hand over: options, and functions to call back.
import { KubewireError, typeName } from "kubewire/runtime";

export function checkDuration(name: string, ms: number): void {
  if (!(typeof ms === "number" && ms >= 0)) throw new KubewireError(`${name} must be 0 or more, got ${ms}`);
}

export function checkCount(name: string, count: number): void {
  if (!(Number.isSafeInteger(count) && count > 0))
    throw new KubewireError(`${name} must be a whole number above 0, got ${count}`);
}

/** Refuses a key that is not among the known ones. Plain JavaScript would ignore a misspelt option. */
export function checkKeys(what: string, given: unknown, known: readonly string[]): void {
  if (given === undefined) return;
  if (typeof given !== "object" || !given) throw new KubewireError(`${what} must be an object, got ${typeName(given)}`);
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  throw new KubewireError(`${what} cannot have ${JSON.stringify(unknown)}; the known keys are ${known.join(", ")}`);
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
