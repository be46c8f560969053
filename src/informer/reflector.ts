// Reads a collection, follows its changes, and starts over whenever it has lost track.
import { ApiError, ConfigError, ConnectionError, isExpired, isTooManyRequests, isTransient } from "../client/errors.js";
import type { ListWatcher } from "../client/handles.js";
import type { StoredObject } from "../client/objects.js";
import type { Selectors, WatchOptions, WatchRetry } from "../client/options.js";
import { backoffMs, sleep } from "../client/timing.js";
import { isInitialEventsEnd } from "../client/watch.js";
import { DecodeError } from "../runtime/errors.js";
import { keyOf } from "./keys.js";

export interface SyncOptions extends Selectors, Pick<WatchOptions, "renewSeconds"> {
  /** `false` always lists in pages. By default a streaming list is tried first. */
  streaming?: boolean;
  /** The most objects in one page of a list; 500 by default. */
  pageSize?: number;
  /** How long a running informer tries again after a refusal such as 403; 30 seconds by default. */
  graceMs?: number;
}

/** Where the objects go. */
export interface Mirror<T, Kept> {
  prepare(key: string, object: T): Kept;
  /** Everything that exists, as of one moment. */
  replace(snapshot: Map<string, Kept>): void;
  change(key: string, object: Kept, isDeleted: boolean): void;
  /** The objects are in, and the server has accepted the watch. */
  following(): void;
  retrying(error: Error): void;
}

/** A watch that fails this often in a row at one version is given up for a new list. */
const maxServerFaults = 5;

/** A watch that lasted this long ends the run of failures. */
const healthyMs = 10_000;

const isRequestFailure = (error: unknown): error is Error =>
  [ApiError, ConnectionError, ConfigError, DecodeError].some((type) => error instanceof type);

/** After a restore from backup, the server has not reached the version yet. */
const isFromTheFuture = ({ status }: ApiError): boolean =>
  status.details?.causes?.some(({ reason }) => reason === "ResourceVersionTooLarge") ?? false;

/** Ends only by throwing: the signal's reason, or an error that waiting did not mend. */
export async function reflect<T extends StoredObject, Kept>(
  source: ListWatcher<T>,
  mirror: Mirror<T, Kept>,
  { labelSelector, fieldSelector, renewSeconds, streaming = true, pageSize, graceMs = 30_000 }: SyncOptions,
  signal: AbortSignal,
): Promise<never> {
  const selection = { labelSelector, fieldSelector, signal };
  let hasFollowed = false;
  let followingSince: number | undefined;
  let refusedSince: number | undefined;

  function following(): void {
    hasFollowed = true;
    followingSince ??= Date.now();
    refusedSince = undefined;
    mirror.following();
  }

  function resumeOrRelist({ error, attempt }: WatchRetry): void {
    const isServerFault = error instanceof ApiError && !isTooManyRequests(error);
    if (isServerFault && (attempt >= maxServerFaults || isFromTheFuture(error))) throw error;
    // One 429 is routine: it is how the server says that it is still filling its cache of a new kind.
    if (attempt > 1 || !isTooManyRequests(error)) mirror.retrying(error);
  }

  function apply(type: string, object: T): void {
    const key = keyOf(object);
    mirror.change(key, mirror.prepare(key, object), type === "DELETED");
  }

  function collect(snapshot: Map<string, Kept>, objects: T[]): void {
    for (const object of objects) {
      const key = keyOf(object);
      snapshot.set(key, mirror.prepare(key, object));
    }
  }

  /** Returns if the server does not stream the list to its end. */
  async function streamAndWatch(): Promise<void> {
    let snapshot: Map<string, Kept> | undefined = new Map();
    const onRetry = (retry: WatchRetry): void => {
      // A list would fare no better against a server that is busy or down.
      const mustWait = isTooManyRequests(retry.error) || (retry.error as ConnectionError).code === "ECONNREFUSED";
      if (snapshot && !mustWait) throw retry.error;
      resumeOrRelist(retry);
    };
    try {
      for await (const event of source.watch({ ...selection, renewSeconds, sendInitialEvents: true, onRetry })) {
        if (event.type !== "BOOKMARK") {
          if (!snapshot) apply(event.type, event.object);
          else if (event.type === "DELETED") snapshot.delete(keyOf(event.object));
          else collect(snapshot, [event.object]);
        } else if (snapshot) {
          // An ordinary bookmark comes first only from a server that ignores the request to stream.
          if (!isInitialEventsEnd(event)) return;
          mirror.replace(snapshot);
          snapshot = undefined;
          following();
        }
      }
    } catch (error) {
      if (!snapshot || !isRequestFailure(error)) throw error;
    }
  }

  /** Gives the list's version. Each page is transformed before the next arrives. */
  async function list(): Promise<string> {
    const snapshot = new Map<string, Kept>();
    let version = "";
    try {
      for await (const { items, metadata } of source.pages({ ...selection, pageSize })) {
        collect(snapshot, items);
        version = metadata.resourceVersion;
      }
    } catch (error) {
      if (!isExpired(error) || !version) throw error;
      // The next attempt in pages could be too slow again; one request cannot expire.
      snapshot.clear();
      const { items, metadata } = await source.list(selection);
      collect(snapshot, items);
      version = metadata.resourceVersion;
    }
    mirror.replace(snapshot);
    return version;
  }

  async function listAndWatch(): Promise<void> {
    const options = { ...selection, renewSeconds, onConnect: following, onRetry: resumeOrRelist };
    const resourceVersion = await list();
    for await (const { type, object } of source.watch({ ...options, resourceVersion })) apply(type, object);
  }

  for (let failures = 0; ;) {
    followingSince = undefined;
    try {
      if (streaming) await streamAndWatch();
      await listAndWatch();
    } catch (error) {
      signal.throwIfAborted();
      if (!isRequestFailure(error)) throw error;
      const followedMs = Date.now() - (followingSince ?? Infinity);
      if (followedMs >= healthyMs) failures = 0;
      if (isExpired(error) || isTransient(error)) refusedSince = undefined;
      // A server that is starting refuses everyone until it has read its roles.
      else if (!hasFollowed || Date.now() - (refusedSince ??= Date.now()) >= graceMs) throw error;
      // Versions expire in the normal run of things.
      if (!isExpired(error) || failures > 0) mirror.retrying(error);
      const askedMs = error instanceof ApiError ? (error.retryAfterSeconds ?? 0) * 1000 : 0;
      await sleep(Math.max(askedMs, backoffMs(++failures)), signal);
    }
  }
}
