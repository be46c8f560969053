// The changes in one informer's cache, with the manager's own writes among them recognised. Each such write required
// the version that it built on, so the step from that version to the next holds nobody else's change.
import { callSafely } from "../../core/input/options.js";
import { keyOf, splitKey } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import type { Follower } from "./follower.js";

/** The reconcile that made a write. */
export interface Author {
  /** The controller's name. */
  controller: string;
  /** The key of the object that was being reconciled. */
  key: string;
}

/** A write that a reconcile made. */
export interface OwnWrite {
  author: Author;
  /** The version that the write required. */
  from: string;
  /** The object afterwards, as the cache would hold it. */
  result: StoredObject;
  /** False if the cache holds another version of the kind, so that `result` cannot stand in for the cached object. */
  fitsCache: boolean;
  /** The write deleted the object, and `result` is its last state. */
  isDeletion: boolean;
  /** The server sometimes stores a new version though no value has changed. */
  changedNothing: boolean;
}

/** One change in the cache. */
export interface Change {
  object: StoredObject;
  /** Only an update has it. */
  previous?: StoredObject | undefined;
  /** The object was deleted, or no longer matches the informer's selectors. */
  isRemoval?: boolean | undefined;
  /** The writes that made the change, if all of it is the manager's own doing. */
  ownWrites?: OwnWrite[] | undefined;
}

export interface Changes {
  /** The cached object, or what the manager's writes have made of it since. */
  latest(key: string): StoredObject | undefined;
  /** Holds back the key's changes until the returned function is called, since an event can beat its write's reply. */
  hold(key: string): () => void;
  /** Call it while the key is held. */
  record(write: OwnWrite): void;
  /** Adds a handler. Gives a function that removes it. */
  subscribe(handler: (change: Change) => void): () => void;
  /** Passes each cached object to the handler, as if it had just been added. */
  replay(handler: (change: Change) => void): void;
}

/** A watch that was down may never show a write, so a write is remembered only this long. */
const rememberMs = 300_000;

const versionOf = ({ metadata }: StoredObject): string => metadata.resourceVersion;

/** The writes that lead from one version to that of `writes[last]`, if they do so without a gap. */
function writesBetween(writes: OwnWrite[], from: string, last: number): OwnWrite[] | undefined {
  for (let first = last; first >= 0; first--) {
    if (writes[first]!.from === from) return writes.slice(first, last + 1);
    if (first > 0 && writes[first]!.from !== versionOf(writes[first - 1]!.result)) break;
  }
  return undefined;
}

/** The last of the writes, if the cached object is older than it. */
function writeAheadOf(cached: StoredObject, writes: OwnWrite[]): OwnWrite | undefined {
  const last = writes.at(-1)!;
  if (writesBetween(writes, versionOf(cached), writes.length - 1)) return last;
  // The cache also lacks someone else's change. Versions are numbers, except perhaps on an aggregated server.
  const isOlder = Number(versionOf(cached)) < Number(last.from);
  return isOlder && cached.metadata.uid === last.result.metadata.uid ? last : undefined;
}

export function createChanges(followers: Follower[], onError: (error: unknown, object: StoredObject) => void): Changes {
  /** By key, the writes that the cache does not show yet. The key that was written longest ago comes first. */
  const unseen = new Map<string, { writes: OwnWrite[]; writtenAt: number }>();
  const held = new Map<string, { holders: number; changes: Change[] }>();
  const handlers = new Set<(change: Change) => void>();

  /** Forgets the writes that the cache has now caught up with, and gives them if they are all that has changed. */
  function takeOwnWrites({ object, previous, isRemoval }: Change): OwnWrite[] | undefined {
    const pending = unseen.get(keyOf(object));
    if (!pending) return undefined;
    const { writes } = pending;
    const last = writes.findLastIndex(({ result, isDeletion }) =>
      isRemoval ? result.metadata.uid === object.metadata.uid : !isDeletion && versionOf(result) === versionOf(object),
    );
    pending.writes = writes.slice(last + 1);
    if (pending.writes.length === 0) unseen.delete(keyOf(object));
    if (last < 0 || (isRemoval && !writes[last]!.isDeletion)) return undefined;
    return previous ? writesBetween(writes, versionOf(previous), last) : [writes[last]!];
  }

  const tell = (handler: (change: Change) => void, change: Change): void =>
    callSafely(
      () => handler(change),
      (error) => onError(error, change.object),
    );

  function publish(change: Change): void {
    const holding = held.size > 0 && held.get(keyOf(change.object));
    if (holding) return void holding.changes.push(change);
    if (unseen.size > 0) change.ownWrites = takeOwnWrites(change);
    for (const handler of handlers) tell(handler, change);
  }

  for (const { informer } of followers) {
    informer.on("add", (object) => publish({ object }));
    informer.on("update", (object, previous) => publish({ object, previous }));
    informer.on("delete", (object) => publish({ object, isRemoval: true }));
  }

  return {
    latest(key) {
      const follower =
        followers.length === 1
          ? followers[0]
          : followers.find(({ namespace }) => namespace === splitKey(key).namespace);
      const cached = follower?.informer.getByKey(key);
      const writes = unseen.get(key)?.writes;
      const last = cached && writes && writeAheadOf(cached, writes);
      if (last?.isDeletion) return undefined;
      return last?.fitsCache ? last.result : cached;
    },
    hold(key) {
      const holding = held.get(key) ?? { holders: 0, changes: [] };
      held.set(key, holding);
      holding.holders++;
      return () => {
        if (--holding.holders > 0) return;
        held.delete(key);
        holding.changes.forEach(publish);
      };
    },
    record(write) {
      const [key, now] = [keyOf(write.result), performance.now()];
      const writes = [...(unseen.get(key)?.writes ?? []), write];
      unseen.delete(key);
      unseen.set(key, { writes, writtenAt: now });
      for (const [oldest, { writtenAt }] of unseen) {
        if (now - writtenAt < rememberMs) break;
        unseen.delete(oldest);
      }
    },
    subscribe(handler) {
      handlers.add(handler);
      return () => void handlers.delete(handler);
    },
    replay(handler) {
      for (const { informer } of followers) for (const object of informer.list()) tell(handler, { object });
    },
  };
}
