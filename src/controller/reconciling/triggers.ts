// From changes in the caches to the keys that need a reconcile.
import { isDeepStrictEqual } from "node:util";
import { KubewireError } from "kubewire/runtime";
import { joinKey, keyOf, splitKey } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { hasFinalizer } from "../../informer/reconcile/finalizers.js";
import type { Change } from "../caches/changes.js";
import type { Informers } from "../caches/informers.js";
import { followerOf, type Source } from "../caches/source.js";
import type { Logger } from "../logger.js";
import type { Shards } from "../sharding/shards.js";
import type { Trigger } from "./definition.js";
import { appliedPart } from "./skipping.js";
import { forgetChild, hasMissed, idOf, memoryOf, type RunningController } from "./turn.js";
import type { Filter, Target } from "./types.js";

type Generational = { metadata: { generation?: number | undefined } };

/** A filter that drops updates to the status and the metadata alone. A kind without generations always passes. */
export const generationChanged = (
  { metadata: { generation } }: Generational,
  previous: Generational | undefined,
): boolean => generation === undefined || generation !== previous?.metadata.generation;

/** The key of a target. Undefined for an object in a namespace that the controller does not watch. */
export function keyFor(primary: Source, target: Target): string | undefined {
  const { kind } = primary;
  const { name, namespace } = typeof target === "string" ? splitKey(target) : (target?.metadata ?? {});
  // Two spellings of one key would be reconciled at the same time.
  if (!name || Boolean(namespace) !== (kind.scope === "Namespaced")) {
    const form = kind.scope === "Namespaced" ? "namespace/name" : "its name alone";
    throw new KubewireError(
      `the key of a ${kind.kind} is ${form}, got ${JSON.stringify(joinKey(name ?? "", namespace))}`,
    );
  }
  return followerOf(primary, namespace) ? joinKey(name, namespace) : undefined;
}

/** An object that is new to the cache is news, whatever the write did that brought it there. */
const changedNothing = ({ previous, ownWrites }: Change): boolean =>
  previous !== undefined && ownWrites !== undefined && ownWrites.every((write) => write.changedNothing);

/** Which keys a handler may queue. */
type KeyTest = (key: string) => boolean;

const anyKey: KeyTest = () => true;

/** Queues the keys that the caches call for, now and after each change. Gives a function that ends this. */
export function watchTriggers(
  running: RunningController,
  { informers, shards }: { informers: Informers; shards: Shards | undefined },
  add: (key: string) => void,
  log: Logger,
): () => void {
  const { definition, memories } = running;
  const { primary, unselected, filter, finalizer, owns, watches } = definition;

  /** A filter that throws lets the change through: a reconcile too many is harmless, and one too few is not. */
  function passes(test: Filter<StoredObject> | undefined, { object, previous }: Change): boolean {
    try {
      return !test || test(object, previous);
    } catch (error) {
      log.error("a filter failed", { kind: object.kind, key: keyOf(object), error });
      return true;
    }
  }

  /** Whether this controller made the change while it was reconciling `key`. */
  const isEcho = ({ ownWrites }: Change, key: string): boolean =>
    ownWrites?.every(({ author }) => author.controller === definition.name && author.key === key) ?? false;

  /** Whether an object that should have our finalizer has lost it, as happens when a user replaces the object. */
  function lostFinalizer({ object, previous }: Change): boolean {
    if (!finalizer || hasFinalizer(object, finalizer.name)) return false;
    const memory = memories.get(keyOf(object));
    return Boolean(memory?.toCleanUp ?? (previous && hasFinalizer(previous, finalizer.name) && memory?.acceptedUid));
  }

  function onOwnKind(change: Change, mayQueue: KeyTest): void {
    const { object } = change;
    const key = keyOf(object);
    if (!mayQueue(key)) return;
    if (change.isRemoval) return add(key);
    if (isEcho(change, key) || changedNothing(change)) return;
    const isAccepted = passes(filter, change);
    if (isAccepted && filter && finalizer) memoryOf(running, key).acceptedUid = object.metadata.uid;
    // No filter may hide a deletion or a lost finalizer, or the clean-up would never run.
    if (isAccepted || object.metadata.deletionTimestamp || lostFinalizer(change)) add(key);
  }

  function onUnselected(change: Change, mayQueue: KeyTest): void {
    const { object, isRemoval } = change;
    const key = keyOf(object);
    if (!mayQueue(key) || isEcho(change, key) || primary.changes.latest(key)) return;
    const isDue = !isRemoval && object.metadata.deletionTimestamp && hasFinalizer(object, finalizer!.name);
    if (isDue || lostFinalizer(change) || (isRemoval && memories.has(key))) add(key);
  }

  /** The event of our own write, its echo, wakes nobody, unless a later turn has already read the cache without it. */
  function onEcho(source: Source, { object }: Change, key: string): void {
    const turn = memories.get(key)?.lastTurn;
    const id = idOf(source.kind, keyOf(object));
    if (turn?.state === "running") turn.arrivedLate.push(id);
    else if (turn ? hasMissed(turn, id) : memories.has(key)) add(key);
  }

  /** The cache may have been behind when the apply was skipped, so no filter may hide a change to the applied fields. */
  function undoesSkippedApply(source: Source, { object, previous, isRemoval }: Change, key: string): boolean {
    if (!memories.get(key)?.lastTurn?.skipped.includes(idOf(source.kind, keyOf(object)))) return false;
    const { fieldManager } = definition;
    if (isRemoval || !previous) return Boolean(isRemoval);
    return !isDeepStrictEqual(appliedPart(object, fieldManager), appliedPart(previous, fieldManager));
  }

  function onOtherKind(trigger: Trigger, change: Change, mayQueue: KeyTest): void {
    const { source, filter, keys } = trigger;
    const { object, previous } = change;
    if (changedNothing(change)) return;
    const isWanted = passes(filter, change);
    if (!isWanted && !owns.includes(trigger)) return;
    for (const target of [keys(object, previous), previous && keys(previous, object)].flat()) {
      const key = target === undefined ? undefined : keyFor(primary, target);
      // `onOwnKind` decides for the object itself.
      if (!key || !mayQueue(key) || (source === primary && key === keyOf(object))) continue;
      if (change.isRemoval) forgetChild(memories.get(key), idOf(source.kind, keyOf(object)));
      const isOwn = isEcho(change, key);
      // No filter may hide a child of ours that `prune` has not seen yet.
      if (!isWanted && !(isOwn && definition.prune) && !undoesSkippedApply(source, change, key)) continue;
      if (isOwn) onEcho(source, change, key);
      else add(key);
    }
  }

  const handlers = [
    { source: primary, handle: onOwnKind },
    ...(unselected ? [{ source: unselected, handle: onUnselected }] : []),
    ...[...owns, ...watches].map((trigger) => ({
      source: trigger.source,
      handle: (change: Change, mayQueue: KeyTest) => onOtherKind(trigger, change, mayQueue),
    })),
  ];

  function replayCaches(mayQueue: KeyTest): void {
    for (const { source, handle } of handlers) source.changes.replay((change) => handle(change, mayQueue));
  }

  const removers = [
    ...handlers.map(({ source, handle }) => source.changes.subscribe((change) => handle(change, anyKey))),
    // A kind that has appeared, or a namespace that is back, may let any reconcile do more than it could.
    informers.onAvailability((changed, { outage }, outageBefore) => {
      if (outage || !outageBefore || ![...owns, ...watches].some(({ source }) => source === changed)) return;
      for (const key of memories.keys()) add(key);
    }),
    // A new shard's objects give no event if they were cached already, for a webhook or for another controller.
    shards?.onChange((arrived) => arrived.size > 0 && replayCaches((key) => arrived.has(shards.of(key)))),
  ];
  replayCaches(anyKey);
  return () => removers.forEach((remove) => remove?.());
}
