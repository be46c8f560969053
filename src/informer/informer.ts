import { KubewireError } from "kubewire/runtime";
import type { BookmarkEvent, ChangeEvent, ListWatcher } from "../client/resources/handle-types.js";
import type { SyncOptions } from "../client/resources/options.js";
import { linkedController } from "../core/async/abort.js";
import { joinKey, keyOf, splitKey } from "../core/objects/names.js";
import type { Frozen, StoredObject } from "../core/objects/object-types.js";
import { callSafely, checkDuration } from "../core/input/options.js";
import { sleep, startTimer } from "../core/async/timing.js";
import { createSnapshot, prepare, put, remove, type Snapshot } from "./cache.js";
import { createListeners, type Change, type Handlers } from "./listeners.js";
import { createStore, type IndexFunction, type Query, type Store } from "./store.js";

/** Options of `createInformer`. */
export interface InformerOptions<T, Kept = T, Index extends string = never> extends SyncOptions {
  /**
   * Edits each object, or returns another, before it is cached. The result must keep the `name`, `namespace`, `uid` and
   * `resourceVersion`. If it drops or changes a value other than `managedFields`, it is marked with `$selected`. If
   * this function or an index throws, the informer fails.
   */
  transform?(object: T): Kept | void;
  /** The functions behind `byIndex`. */
  indexes?: Record<Index, IndexFunction<NoInfer<Kept>>> | undefined;
  /** How often every cached object is passed to the handlers again, as an update. By default never. */
  resyncMs?: number | undefined;
  /**
   * Gets the errors that do not stop the informer: a handler's, with its object, and those of requests that will be
   * retried. By default they are printed.
   */
  onError?(error: unknown, object?: NoInfer<Kept>): void;
  /** Aborting does what `stop` does. */
  signal?: AbortSignal | undefined;
}

/** A cache that follows the server. Its objects are shared and frozen: `clone` one to change it. */
export interface Informer<T, Index extends string = never> {
  /**
   * Resolves once the cache is full and the handlers have seen it. Rejects on a permanent error, or if stopped. After
   * its list, it waits up to one second to hear whether the watch is allowed.
   */
  start(): Promise<void>;
  /** Resolves once no request or timer is left. No handler is called after the call. The cache stays readable. */
  stop(): Promise<void>;
  /** Resolves after `stop`. Rejects with a permanent error, which ends the process if nobody handles it. */
  readonly done: Promise<void>;
  /** Whether lookups answer. They throw before the first sync and after a permanent error. */
  readonly hasSynced: boolean;
  /** Adds a handler, which first sees what is cached as additions. Returns a function that removes it. */
  on<Event extends keyof Handlers<Frozen<T>>>(event: Event, handler: Handlers<Frozen<T>>[Event]): () => void;
  /** An informer across all namespaces needs the namespace. */
  get(name: string, namespace?: string): Frozen<T> | undefined;
  /** Takes what `keyOf` gives. */
  getByKey(key: string): Frozen<T> | undefined;
  /**
   * The matching objects, in no particular order. It looks only at the objects that the narrowest part of the query
   * matches, using indexes that are built on first use. A selector with only `!=`, `notin` and `!key` has to scan the
   * cache.
   */
  list(query?: Query): Frozen<T>[];
  /** The objects for which the named function in the `indexes` option gave `value`. */
  byIndex(index: Index, value: string): Frozen<T>[];
  /** Adds an index at any time, and gives its lookup. It needs no name, so those who share an informer cannot clash. */
  addIndex(index: IndexFunction<Frozen<T>>): (value: string) => Frozen<T>[];
  /** How many objects are cached. */
  readonly size: number;
}

/** After its list, `start` waits this long to hear whether the watch is allowed. A proxy may hold the answer back. */
const watchAnswerMs = 1000;

const changesPerBatch = 5000;

function deferred(): { promise: Promise<void>; resolve(): void; reject(error: unknown): void } {
  let settlers!: { resolve(): void; reject(error: unknown): void };
  const promise = new Promise<void>((resolve, reject) => (settlers = { resolve, reject }));
  return { promise, ...settlers };
}

/** An informer on a handle such as `client.resource(Pod)`. It does nothing until `start`. */
export function createInformer<T extends StoredObject, Kept extends StoredObject = T, Index extends string = never>(
  source: ListWatcher<T>,
  options: InformerOptions<T, Kept, Index> = {},
): Informer<Kept, Index> {
  return createInformerWithInlet(source, options).informer;
}

/** An informer, and a way to put events into its cache that do not come from its own watch. */
export function createInformerWithInlet<
  T extends StoredObject,
  Kept extends StoredObject = T,
  Index extends string = never,
>(
  source: ListWatcher<T>,
  options: InformerOptions<T, Kept, Index>,
): { informer: Informer<Kept, Index>; applyEvents(events: ChangeEvent<T>[]): void } {
  if (typeof source?.sync !== "function") throw new KubewireError("expected a handle, such as client.resource(Pod)");
  const { transform, resyncMs = 0, graceMs = 0 } = options;
  checkDuration("resyncMs", resyncMs);
  checkDuration("graceMs", graceMs);
  const name = `the informer on ${source.kind.plural}`;
  const { onError = printError } = options;
  const report = (error: unknown, object?: Kept): void => callSafely(() => onError(error, object));
  const controller = linkedController(options.signal);
  const store = createStore<Kept>(options.indexes ?? {});
  const listeners = createListeners<Kept>(controller.signal, report);
  const [synced, done] = [deferred(), deferred()];
  let running: Promise<void> | undefined;
  let resyncTimer: ReturnType<typeof setTimeout> | undefined;
  let answerTimer: ReturnType<typeof setTimeout> | undefined;
  /** Set while a list is arriving. */
  let snapshot: Snapshot<Kept> | undefined;
  /** The object that came before, with which the next one may share parts. */
  let last: Kept | undefined;
  let hasSynced = false;
  let hasStarted = false;
  let isNotifying = false;
  let failure: ErrorOptions | undefined;

  function printError(error: unknown, object?: Kept): void {
    if (object) console.error(`kubewire: a handler of ${name} failed on ${keyOf(object)}:`, error);
    else console.error(`kubewire: ${name} will try again: ${(error as Error).message}`);
  }

  function scheduleResync(): void {
    if (!resyncMs) return;
    resyncTimer = startTimer(resyncMs, () => {
      scheduleResync();
      if (isNotifying) return;
      listeners.notify([...store.objects.values()].map((object) => ({ type: "update", object, previous: object })));
    });
  }

  /** Lets timers run between batches, or a large list would delay the renewal of a leader's Lease. */
  async function notifyInBatches(changes: Change<Kept>[]): Promise<void> {
    const notify = listeners.notifierForCurrent();
    isNotifying = true;
    for (let start = 0; start < changes.length; start += changesPerBatch) {
      if (changes.length > changesPerBatch) await sleep(0, controller.signal);
      notify(changes.slice(start, start + changesPerBatch));
    }
    isNotifying = false;
  }

  function markStarted(): void {
    if (hasStarted || controller.signal.aborted) return;
    hasStarted = true;
    clearTimeout(answerTimer);
    scheduleResync();
    synced.resolve();
  }

  function applyEvents(events: (ChangeEvent<T> | BookmarkEvent)[]): void {
    for (const { type, object } of events) {
      if (type === "BOOKMARK" || controller.signal.aborted) continue;
      const key = keyOf(object);
      const kept = prepare(object, store.objects.get(key), last, transform);
      last = type === "DELETED" ? undefined : kept;
      if (!snapshot) listeners.notify((type === "DELETED" ? remove : put)(store, key, kept));
      else snapshot.note(key, type === "DELETED" ? undefined : kept);
    }
  }

  async function followServer(): Promise<void> {
    let isConnected = false;
    for await (const progress of source.sync(options, controller.signal)) {
      if (progress.type === "begin") [snapshot, last, isConnected] = [createSnapshot(store), undefined, false];
      else if (progress.type === "connected") isConnected = true;
      else if (progress.type === "retry") {
        if (!progress.isRoutine) report(progress.error);
      } else if (progress.type === "synced") {
        const changes = snapshot!.commit();
        [snapshot, hasSynced] = [undefined, true];
        await notifyInBatches(changes);
        if (!hasStarted) answerTimer ??= startTimer(watchAnswerMs, markStarted);
      } else applyEvents(progress.events);
      if (isConnected && !snapshot) markStarted();
    }
  }

  async function run(): Promise<void> {
    const error = await followServer().catch((error: unknown) => error);
    for (const timer of [resyncTimer, answerTimer]) clearTimeout(timer);
    synced.reject(error);
    if (controller.signal.aborted) return done.resolve();
    controller.abort(error);
    [hasSynced, failure] = [false, { cause: error }];
    // `start` has rejected with this error, so `done` must not also end the process.
    if (!hasStarted) done.promise.catch(() => {});
    done.reject(error);
  }

  /** Throws where "not found" could be false: before the first sync, after a failure, and for another namespace. */
  function storeFor(namespace?: string): Store<Kept> {
    if (failure) throw new KubewireError(`${name} has failed, so its cache is out of date`, failure);
    if (!hasSynced) throw new KubewireError(`${name} has not synced; await start() first`);
    if (namespace === undefined || namespace === source.namespace) return store;
    if (namespace && source.namespace === undefined && source.kind.scope === "Namespaced") return store;
    throw new KubewireError(`${name} does not watch the namespace ${JSON.stringify(namespace)}`);
  }

  function get(objectName: string, namespace = source.namespace): Kept | undefined {
    if (source.kind.scope === "Cluster") return storeFor().objects.get(objectName);
    if (!namespace) throw new KubewireError(`${name} spans all namespaces, so a lookup must name one`);
    return storeFor(namespace).objects.get(joinKey(objectName, namespace));
  }

  const endUnstarted = (): unknown => running ?? done.resolve();
  if (controller.signal.aborted) endUnstarted();
  controller.signal.addEventListener("abort", endUnstarted);

  const informer = {
    start() {
      if (controller.signal.aborted) return Promise.reject(controller.signal.reason);
      running ??= run();
      return synced.promise;
    },
    async stop() {
      controller.abort(new KubewireError(`${name} was stopped`));
      await running;
    },
    done: done.promise,
    get hasSynced() {
      return hasSynced;
    },
    on: (event: keyof Handlers<Kept>, handler: Handlers<Kept>["add"]) =>
      listeners.add(event, handler, store.objects.values()),
    get,
    getByKey(key: string) {
      const parts = splitKey(key);
      return get(parts.name, parts.namespace);
    },
    list(query: Query = {}) {
      if (query.labelSelector && source.lacksLabels) throw new KubewireError(`${name} does not select metadata.labels`);
      return storeFor(query.namespace).list(query);
    },
    byIndex: (index: string, value: string) => storeFor().byIndex(index, value),
    addIndex(index: IndexFunction<Kept>) {
      const lookUp = store.addIndex(index);
      return (value: string) => storeFor() && lookUp(value);
    },
    get size() {
      return store.objects.size;
    },
  };
  // The store holds what `prepare` has frozen.
  return { informer: informer as Informer<Kept, Index>, applyEvents };
}
