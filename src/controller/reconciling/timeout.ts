// A controller's `timeoutMs`.
import { KubewireError } from "kubewire/runtime";
import { follow, unlessAborted } from "../../core/async/abort.js";
import { startTimer } from "../../core/async/timing.js";
import { checkedOnRead } from "../signals.js";

/** Runs `work` with a signal that also aborts after `timeoutMs`. Rejects then, even if `work` goes on. */
export function withTimeout<T>(
  timeoutMs: number,
  halt: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const [controller, timedOut] = [new AbortController(), new AbortController()];
  const release = follow(controller, halt, timedOut.signal);
  const timer = startTimer(timeoutMs, () =>
    timedOut.abort(new KubewireError(`the reconcile took longer than ${timeoutMs} ms`)),
  );
  return unlessAborted(
    work(checkedOnRead(controller.signal, () => halt.aborted && controller.abort(halt.reason))),
    timedOut.signal,
  ).finally(() => {
    clearTimeout(timer);
    release();
  });
}
