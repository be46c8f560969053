import { KubewireError, typeName } from "kubewire/runtime";
import { linkedController } from "../../core/async/abort.js";
import { callSafely, checkCount, checkDuration } from "../../core/input/options.js";
import { backoffMs, startTimer } from "../../core/async/timing.js";
import { isAbortOf } from "./aborts.js";

/**
 * Does the work for one key. If it throws, it is called again after a backoff.
 */
export type Reconcile = (key: string, context: ReconcileContext) => unknown;

/** The second argument of a work queue's function. */
export interface ReconcileContext {
  /** 1 plus the number of failures in a row. */
  attempt: number;
  /** Aborts when the queue stops. */
  signal: AbortSignal;
  /**
   * Keeps the key from running again until `work` has settled, and gives `work` back. A function that stops waiting for
   * slow work can then return, and free its worker.
   */
  holdKey<T>(work: Promise<T>): Promise<T>;
}

/** Options of `createWorkQueue`. */
export interface WorkQueueOptions {
  /** How many different keys are worked on at once; 1 by default. */
  concurrency?: number | undefined;
  /** The wait after a key's `attempt`th failure in a row. By default it doubles from 50 ms to 30 seconds. */
  backoffMs?(attempt: number): number;
  /** Gets each failure. By default it is printed. */
  onError?(error: unknown, key: string, attempt: number): void;
  /** Called when a key starts to wait for its turn, for metrics. */
  onAdd?(key: string): void;
  /** Stops the queue when it aborts. */
  signal?: AbortSignal | undefined;
}

/** Keys that wait to be reconciled. `createWorkQueue` makes one. */
export interface WorkQueue {
  /**
   * Queues the key, unless it is already waiting. A key that is being worked on runs once more afterwards. A key in
   * backoff runs at once.
   */
  add(key: string): void;
  /** Adds the key later. Of several delays for one key, the one that ends first counts. */
  addAfter(key: string, delayMs: number): void;
  /** Cancels the key's delay, if it has one. Call it when the object is gone, or the delay holds memory until it ends. */
  cancelDelay(key: string): void;
  /** How many keys wait for their turn, not counting delayed ones. */
  readonly size: number;
  /**
   * Drops the waiting keys, aborts the reconciles' signal, and resolves once the running reconciles have returned.
   * Called from inside a reconcile, it resolves at once. A browser cannot tell that case, so there a reconcile must not
   * await it.
   */
  stop(): Promise<void>;
}

const printError = (error: unknown, key: string): void => console.error(`kubewire: reconciling ${key} failed:`, error);

/** Reconciles that do no I/O never leave the microtask queue, so timers and sockets get a turn after this long. */
const sliceMs = 4;

const nextTurn = (run: () => void): unknown => (globalThis.setImmediate ?? setTimeout)(run);

/** A queue that calls `reconcile` for each added key, never twice at once for the same key. */
export function createWorkQueue(reconcile: Reconcile, options: WorkQueueOptions = {}): WorkQueue {
  const { concurrency = 1, onAdd, onError = printError, backoffMs: delayAfter = (n) => backoffMs(n, 50) } = options;
  checkCount("concurrency", concurrency);
  const waiting = new Set<string>();
  // A Set's iterator sees later additions. A new one would have to step over every removed key.
  const turns = waiting.values();
  const running = new Map<string, Promise<void>>();
  /** How many of the running keys have returned, and are only held. */
  let heldOnly = 0;
  const addedWhileRunning = new Set<string>();
  const delayed = new Map<string, { dueAt: number; timer: ReturnType<typeof setTimeout> }>();
  const failures = new Map<string, number>();
  // Tells `stop` whether a reconcile is calling it. Browsers have no AsyncLocalStorage.
  const Context = globalThis.process?.getBuiltinModule?.("node:async_hooks").AsyncLocalStorage;
  const caller = Context && new Context<{ isRunning: boolean }>();
  /** When work began in this turn of the event loop. */
  let busySince: number | undefined;
  const controller = linkedController(options.signal);
  const { signal } = controller;
  signal.addEventListener("abort", () => {
    for (const { timer } of delayed.values()) clearTimeout(timer);
    for (const keys of [waiting, addedWhileRunning, delayed, failures]) keys.clear();
  });

  function accepts(key: string): boolean {
    if (typeof key !== "string") throw new KubewireError(`a key must be a string, got ${typeName(key)}; see keyOf`);
    return !signal.aborted;
  }

  function add(key: string): void {
    if (!accepts(key)) return;
    const keys = running.has(key) ? addedWhileRunning : waiting;
    if (keys.has(key)) return;
    keys.add(key);
    if (onAdd) callSafely(() => onAdd(key));
    // Not at once, so that a burst of events for one key gives one reconcile.
    queueMicrotask(startWork);
  }

  function addAfter(key: string, delayMs: number): void {
    checkDuration("a delay", delayMs);
    const dueAt = performance.now() + delayMs;
    const earlier = delayed.get(key);
    if (!accepts(key) || (earlier && earlier.dueAt <= dueAt)) return;
    clearTimeout(earlier?.timer);
    const timer = startTimer(delayMs, () => {
      delayed.delete(key);
      add(key);
    });
    delayed.set(key, { dueAt, timer });
  }

  function startWork(): void {
    while (waiting.size > 0 && running.size - heldOnly < concurrency) {
      if (busySince === undefined) {
        busySince = performance.now();
        nextTurn(() => {
          busySince = undefined;
          startWork();
        });
      } else if (performance.now() - busySince > sliceMs) return;
      const key = turns.next().value!;
      waiting.delete(key);
      running.set(key, Promise.resolve(key).then(work));
    }
  }

  async function work(key: string): Promise<void> {
    const attempt = (failures.get(key) ?? 0) + 1;
    const call = { isRunning: true };
    let held: Promise<unknown> | undefined;
    function holdKey<T>(work: Promise<T>): Promise<T> {
      held = Promise.allSettled([held, work]);
      return work;
    }
    const context = { attempt, signal, holdKey };
    try {
      // A leader election's signal aborts when it is read after the Lease ran out, even if its timer is late.
      options.signal?.throwIfAborted();
      signal.throwIfAborted();
      await (caller ? caller.run(call, reconcile, key, context) : reconcile(key, context));
      failures.delete(key);
    } catch (error) {
      if (isAbortOf(signal, error)) return;
      failures.set(key, attempt);
      callSafely(() => onError(error, key, attempt));
      addAfter(key, delayAfter(attempt));
    } finally {
      if (held) {
        heldOnly++;
        startWork();
        await held;
        heldOnly--;
      }
      call.isRunning = false;
      running.delete(key);
      if (addedWhileRunning.delete(key)) waiting.add(key);
      startWork();
    }
  }

  return {
    add,
    addAfter,
    cancelDelay(key) {
      clearTimeout(delayed.get(key)?.timer);
      delayed.delete(key);
    },
    get size() {
      return waiting.size + addedWhileRunning.size;
    },
    async stop() {
      controller.abort(new KubewireError("the work queue was stopped"));
      // A reconcile cannot wait for itself, nor two for each other.
      if (!caller?.getStore()?.isRunning) await Promise.all(running.values());
    },
  };
}
