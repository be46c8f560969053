import { setMaxListeners } from "node:events";

export const untilAborted = (signal: AbortSignal): Promise<void> =>
  new Promise((resolve) =>
    signal.aborted ? resolve() : signal.addEventListener("abort", () => resolve(), { once: true }),
  );

/**
 * Makes each look at the signal run `check` first, which may abort it. After a blocked event loop or SIGSTOP, code
 * runs before any timer can fire, and must not be told that it still leads.
 */
export function checkedOnRead(signal: AbortSignal, check: () => unknown): AbortSignal {
  // All of a leader's work shares it.
  setMaxListeners(Infinity, signal);
  const read = (name: "aborted" | "reason"): unknown => Reflect.get(AbortSignal.prototype, name, signal);
  const checked = (name: "aborted" | "reason") => (): unknown => {
    if (!read("aborted")) check();
    return read(name);
  };
  return Object.defineProperties(signal, {
    aborted: { get: checked("aborted") },
    reason: { get: checked("reason") },
    throwIfAborted: {
      value() {
        if (signal.aborted) throw signal.reason;
      },
    },
  });
}
