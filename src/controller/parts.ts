// The one way in which everything in a manager starts and stops. Its model is `Runnable`, with the groups in
// controller-runtime's pkg/manager/runnable_group.go.
import { setMaxListeners } from "node:events";
import { KubewireError } from "kubewire/runtime";
import { sleep } from "../core/async/timing.js";
import { isAbortOf } from "../informer/reconcile/aborts.js";
import { untilAborted } from "./signals.js";

export interface Part {
  /** What errors call it. */
  name: string;
  /** Runs until the signal aborts, and calls `ready` once later parts may start. Throwing stops the manager. */
  run(signal: AbortSignal, ready: () => void): Promise<void>;
}

/** How long work has to return once it has been told to halt. */
const afterHaltMs = 1000;

/** Gives up on a part that ignores both its signal and `halt`. */
export const abandonedAfter = (halt: AbortSignal, { name, run }: Part): Part => ({
  name,
  async run(signal, ready) {
    const ended = new AbortController();
    async function overdue(): Promise<never> {
      await Promise.all([untilAborted(signal), untilAborted(halt)]);
      await sleep(afterHaltMs, ended.signal);
      throw new KubewireError(`${name} did not stop in time, and may still be running`);
    }
    await Promise.race([run(signal, ready), overdue()]).finally(() => ended.abort());
  },
});

/**
 * Starts each stage when the one before is ready. Once `stopping` aborts, which a failure makes it do, stops them in
 * the reverse order. Gives what the parts threw, in order.
 */
export async function runStages(stages: Part[][], stopping: AbortController): Promise<unknown[]> {
  const failures: unknown[] = [];
  const stopped = untilAborted(stopping.signal);
  const started: { controller: AbortController; runs: Promise<void>[] }[] = [];
  for (const parts of stages) {
    if (stopping.signal.aborted) break;
    const controller = new AbortController();
    setMaxListeners(Infinity, controller.signal);
    const runs: Promise<void>[] = [];
    const fail = (error: unknown): void => {
      if (isAbortOf(controller.signal, error)) return;
      failures.push(error);
      stopping.abort(error);
    };
    const start = (part: Part): Promise<void> =>
      new Promise((ready) => runs.push(part.run(controller.signal, ready).then(ready, fail)));
    started.unshift({ controller, runs });
    await Promise.race([Promise.all(parts.map(start)), stopped]);
  }
  await stopped;
  for (const { controller, runs } of started) {
    controller.abort(new KubewireError("the manager is stopping"));
    await Promise.all(runs);
  }
  return failures;
}
