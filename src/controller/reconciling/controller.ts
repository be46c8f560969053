// A controller as a part of the manager: a queue between the triggers and the reconcile.
import type { Client } from "../../client/client.js";
import { isConflict } from "../../client/errors.js";
import { checkDuration } from "../../core/input/options.js";
import { isAbortOf } from "../../informer/reconcile/aborts.js";
import { createWorkQueue, type WorkQueue } from "../../informer/reconcile/queue.js";
import type { Recorder } from "../events.js";
import { withFields, type Logger } from "../logger.js";
import type { Metrics, ReconcileResult } from "../metrics.js";
import type { Part } from "../parts.js";
import { untilAborted } from "../signals.js";
import type { Definition } from "./definition.js";
import { createOwnWrites } from "./own-writes.js";
import { reconcileKey } from "./reconcile.js";
import { hasObservedGeneration } from "./status.js";
import { keyFor, watchTriggers } from "./triggers.js";
import type { Controller } from "./types.js";
import type { Writer } from "./writer.js";

export interface Surroundings {
  client: Client;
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

export function createController(definition: Definition): { handle: Controller; part(around: Surroundings): Part } {
  const { name, primary, fieldManager, concurrency, backoffMs } = definition;
  let queue: WorkQueue | undefined;

  function part({ client, recorder, halt, stopping, ...around }: Surroundings): Part {
    const log = withFields(around.log, { controller: name });
    const metrics = around.metrics?.controller(name, concurrency);
    const ownWrites = createOwnWrites(primary.informer);
    const writer: Writer = {
      client,
      source: primary,
      hasObservedGeneration: hasObservedGeneration(primary.kind),
      owned: definition.owns.map(({ source }) => source),
      fieldManager,
      ownWrites,
      signal: halt,
    };

    async function work(key: string, { attempt }: { attempt: number }): Promise<void> {
      // Reading `halt` checks the clock, which no timer has done if the process has just been frozen.
      if (halt.aborted || stopping.aborted) return;
      let result: ReconcileResult = "error";
      metrics?.started(key);
      try {
        const context = { signal: halt, attempt, log: withFields(log, { key }) };
        const delayMs = (await reconcileKey(definition, writer, recorder, key, context))?.requeueAfterMs;
        if (delayMs !== undefined) {
          checkDuration("requeueAfterMs", delayMs);
          queue!.addAfter(key, delayMs);
        }
        result = delayMs === undefined ? "success" : "requeue_after";
      } finally {
        metrics?.finished(key, result);
      }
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
        const unwatch = watchTriggers(definition, ownWrites, queue.add, log);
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
