// A controller as a part of the manager: a queue between the triggers and the reconcile.
import type { Client } from "../../client/client.js";
import { isConflict } from "../../client/errors.js";
import { isAbortOf } from "../../informer/reconcile/aborts.js";
import { createWorkQueue, type ReconcileContext, type WorkQueue } from "../../informer/reconcile/queue.js";
import type { Informers } from "../caches/informers.js";
import type { Recorder } from "../events.js";
import { withFields, type Logger } from "../logger.js";
import type { Metrics } from "../metrics.js";
import type { Part } from "../parts.js";
import type { Shards } from "../sharding/shards.js";
import { untilAborted } from "../signals.js";
import { OwnerGoneError } from "./apply-child.js";
import { retryOf, type Retry } from "./call.js";
import type { Definition } from "./definition.js";
import { createGate } from "./gate.js";
import { reconcileKey } from "./reconcile.js";
import { startSlowWarnings } from "./slow.js";
import { withTimeout } from "./timeout.js";
import { keyFor, watchTriggers } from "./triggers.js";
import { beginTurn, hasMissed, logOf, markSucceeded, type RunningController } from "./turn.js";
import type { Controller } from "./types.js";

/** What a running manager gives each of its controllers. */
export interface ManagerServices {
  client: Client;
  informers: Informers;
  shards: Shards | undefined;
  log: Logger;
  recorder: Recorder;
  metrics: Metrics | undefined;
  /** Aborts when leadership is lost, or at the deadline of a shutdown. */
  halt: AbortSignal;
  /** Aborts when the manager begins to stop. */
  stopping: AbortSignal;
}

/** Up to this many conflicts in a row mean only that the cache was behind. */
const routineConflicts = 3;

/** Starts the queue and the triggers. Gives the queue, and a function that stops both. */
function startController(definition: Definition, services: ManagerServices): [WorkQueue, () => Promise<void>] {
  const { name, concurrency, backoffMs, warnAfterMs, timeoutMs } = definition;
  const { client, informers, shards, recorder, halt, stopping } = services;
  const log = withFields(services.log, { controller: name });
  const metrics = services.metrics?.controller(name, concurrency);
  const extras = { ...(backoffMs && { backoffMs }), ...(metrics && { onAdd: metrics.added }) };
  const queue = createWorkQueue(work, { concurrency, onError, ...extras });
  const { add, addAfter, cancelDelay } = queue;
  const { sources } = informers;
  const running: RunningController = { definition, client, sources, memories: new Map(), recorder, log, cancelDelay };
  const gate = createGate(definition, shards, add);
  const slowWarnings = startSlowWarnings(log, warnAfterMs);

  async function runTurn(key: string, attempt: number, signal: AbortSignal): Promise<void> {
    const turn = beginTurn(running, key, attempt, signal);
    const leaveShard = shards?.enter(shards.of(key));
    const stopWarning = slowWarnings.watch(key);
    let retry: Retry;
    try {
      retry = retryOf(await reconcileKey(turn));
      markSucceeded(turn);
    } catch (error) {
      turn.state = "failed";
      if (!(error instanceof OwnerGoneError)) throw error;
      logOf(turn).debug(error.message);
    } finally {
      stopWarning();
      leaveShard?.();
    }
    // A turn that ran out of time has already counted as failed, and its backoff repeats it.
    if (timeoutMs !== undefined) signal.throwIfAborted();
    if (turn.arrivedLate.some((id) => hasMissed(turn, id))) add(key);
    if (retry) addAfter(key, retry.requeueAfterMs);
    metrics?.finished(key, retry ? "requeue_after" : "success");
  }

  function work(key: string, { attempt, holdKey }: ReconcileContext): Promise<void> | void {
    // Reading `halt` checks the clock, which no timer has done if the process has just been frozen.
    if (halt.aborted || stopping.aborted) return;
    const state = gate.check(key);
    if (state === "elsewhere") {
      cancelDelay(key);
      running.memories.delete(key);
    }
    if (state !== "open") return metrics?.skipped(key);
    metrics?.started(key);
    if (timeoutMs === undefined) return runTurn(key, attempt, halt);
    return withTimeout(timeoutMs, halt, (signal) => holdKey(runTurn(key, attempt, signal)));
  }

  function onError(error: unknown, key: string, attempt: number): void {
    metrics?.finished(key, "error");
    const isRoutine = isAbortOf(halt, error) || (isConflict(error) && attempt <= routineConflicts);
    log[isRoutine ? "debug" : "error"]("a reconcile failed", { key, attempt, error });
  }

  halt.addEventListener("abort", () => {
    slowWarnings.stop();
    slowWarnings.warnOfAll("a reconcile is still running, and is told to stop");
  });
  const removers = [
    watchTriggers(running, services, add, log),
    informers.onAvailability(gate.retry),
    shards?.onChange(gate.retry),
  ];
  log.info("started a controller");

  async function stop(): Promise<void> {
    for (const remove of removers) remove?.();
    // The reconciles have `halt`, not the queue's signal, so they may finish.
    await queue.stop();
    metrics?.stopped();
  }
  return [queue, stop];
}

export function createController(definition: Definition): {
  handle: Controller;
  part(services: ManagerServices): Part;
} {
  const { name, primary } = definition;
  let queue: WorkQueue | undefined;

  const part = (services: ManagerServices): Part => ({
    name: `the controller "${name}"`,
    async run(signal, ready) {
      const [started, stop] = startController(definition, services);
      queue = started;
      ready();
      await untilAborted(signal);
      await stop();
    },
  });

  const enqueue: Controller["enqueue"] = (target) => {
    const key = keyFor(primary, target);
    if (key) queue?.add(key);
  };
  return { handle: { name, enqueue }, part };
}
