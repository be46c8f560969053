// A controller as a part of the manager: a queue between the triggers and the reconcile.
import type { Client } from "../../client/client.js";
import { isConflict } from "../../client/errors.js";
import { isAbortOf } from "../../informer/reconcile/aborts.js";
import { createWorkQueue, type WorkQueue } from "../../informer/reconcile/queue.js";
import type { Recorder } from "../events.js";
import type { Source } from "../informers.js";
import { withFields, type Logger } from "../logger.js";
import type { Metrics, ReconcileResult } from "../metrics.js";
import type { Part } from "../parts.js";
import { untilAborted } from "../signals.js";
import { OwnerGoneError } from "./children.js";
import type { Definition } from "./definition.js";
import { reconcileKey } from "./reconcile.js";
import { startSlowWarnings, type SlowWarnings } from "./slow.js";
import { keyFor, watchTriggers } from "./triggers.js";
import { beginTurn, hasMissed, type RunningController } from "./turn.js";
import type { Controller } from "./types.js";

/** What a running manager gives each of its controllers. */
export interface ManagerServices {
  client: Client;
  sources: readonly Source[];
  log: Logger;
  recorder: Recorder;
  metrics: Metrics | undefined;
  /** Aborts when leadership is lost, or at the deadline of a shutdown. */
  halt: AbortSignal;
  /** Aborts when the manager begins to stop. */
  stopping: AbortSignal;
}

/** So many conflicts in a row mean only that the cache was behind. */
const routineConflicts = 3;

export function createController(definition: Definition): {
  handle: Controller;
  part(services: ManagerServices): Part;
} {
  const { name, primary, concurrency, backoffMs, warnAfterMs } = definition;
  let queue: WorkQueue | undefined;

  function part(services: ManagerServices): Part {
    const { client, sources, recorder, halt, stopping } = services;
    const log = withFields(services.log, { controller: name });
    const metrics = services.metrics?.controller(name, concurrency);
    const running: RunningController = { definition, client, sources, signal: halt, memories: new Map() };
    let slowWarnings: SlowWarnings;

    async function work(key: string, { attempt }: { attempt: number }): Promise<void> {
      // Reading `halt` checks the clock, which no timer has done if the process has just been frozen.
      if (halt.aborted || stopping.aborted) return;
      const { add, addAfter, cancelDelay } = queue!;
      const turn = beginTurn(running, key);
      const context = { signal: halt, attempt, log: withFields(log, { key }) };
      let result: ReconcileResult = "error";
      metrics?.started(key);
      slowWarnings.started(key);
      try {
        const delayMs = await reconcileKey(turn, { context, recorder, cancelDelay });
        if (delayMs !== undefined) addAfter(key, delayMs);
        result = delayMs === undefined ? "success" : "requeue_after";
      } catch (error) {
        if (!(error instanceof OwnerGoneError)) throw error;
        context.log.debug(error.message);
        result = "success";
      } finally {
        turn.state = result === "error" ? "failed" : "succeeded";
        slowWarnings.finished(key);
        metrics?.finished(key, result);
      }
      if (turn.arrivedLate.some((id) => hasMissed(turn, id))) add(key);
    }

    function onError(error: unknown, key: string, attempt: number): void {
      const isRoutine = isAbortOf(halt, error) || (isConflict(error) && attempt <= routineConflicts);
      log[isRoutine ? "debug" : "error"]("a reconcile failed", { key, attempt, error });
    }

    return {
      name: `the controller "${name}"`,
      async run(signal, ready) {
        const extras = { ...(backoffMs && { backoffMs }), ...(metrics && { onAdd: metrics.added }) };
        queue = createWorkQueue(work, { concurrency, onError, ...extras });
        slowWarnings = startSlowWarnings(log, warnAfterMs);
        halt.addEventListener("abort", () => {
          slowWarnings.stop();
          slowWarnings.warnOfAll("a reconcile is still running, and is told to stop");
        });
        const unwatch = watchTriggers(running, queue.add, log);
        log.info("started a controller");
        ready();
        await untilAborted(signal);
        unwatch();
        // The reconciles have `halt`, not the queue's signal, so they may finish.
        await queue.stop();
        metrics?.stopped();
      },
    };
  }

  const enqueue: Controller["enqueue"] = (target) => {
    const key = keyFor(primary, target);
    if (key) queue?.add(key);
  };
  return { handle: { name, enqueue }, part };
}
