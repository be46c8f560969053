// A controller's options, tied to the manager's informers.
import { KubewireError } from "kubewire/runtime";
import { hasField } from "../../core/objects/fields.js";
import { keyOf } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { selectsEverything } from "../../core/objects/selectors.js";
import { withoutUndefined } from "../../core/objects/values.js";
import { controllerKey, controllerOf } from "../../informer/reconcile/owners.js";
import { sourceOptionNames, type Informers } from "../caches/informers.js";
import { isSameKind, type Source } from "../caches/source.js";
import type { Watchable } from "../caches/types.js";
import { checkControllerOptions } from "./options.js";
import type { ControllerOptions, Filter, Owned, Target } from "./types.js";

/** Another kind whose changes wake the controller. */
export interface Trigger {
  source: Source;
  filter: Filter<StoredObject> | undefined;
  keys(object: StoredObject, other: StoredObject | undefined): Target | undefined | readonly (Target | undefined)[];
  /** For `prune`: the cached objects whose controller has this uid. */
  childrenOf?: ((uid: string) => StoredObject[]) | undefined;
}

export interface Definition extends Omit<ControllerOptions<Watchable>, "owns" | "watches" | "filter"> {
  name: string;
  fieldManager: string;
  /**
   * The manager's own name as a field manager, which this controller may inherit fields from. Objects hold it from
   * kubewire 0.2, and from operators that this one has replaced. Undefined if `fieldManager` was given.
   */
  sharedFieldManager: string | undefined;
  /** No controller of the same kind was declared before this one. */
  isFirstOfKind: boolean;
  /** The manager has no other controller of the same kind. */
  isOnlyOfKind: boolean;
  /** No controller of the same kind, with a finalizer of the same name, was declared before this one. */
  isFirstWithFinalizer: boolean;
  /** The kind declares `status.observedGeneration`. */
  hasObservedGeneration: boolean;
  concurrency: number;
  warnAfterMs: number;
  /** The reconciled kind. */
  primary: Source;
  /** The reconciled kind without its selectors, which finds the objects that left the selection with our finalizer. */
  unselected: Source | undefined;
  filter: Filter<StoredObject> | undefined;
  owns: Trigger[];
  watches: Trigger[];
}

/** The server takes 128 characters, and `guestManagerOf` adds six. */
const maxFieldManagerLength = 122;

/** Keeps the cache of unselected objects small. */
function keepOnlyLifecycle(object: StoredObject): void {
  const { name, namespace, uid, resourceVersion, deletionTimestamp, finalizers } = object.metadata;
  object.metadata = withoutUndefined({ name, namespace, uid, resourceVersion, deletionTimestamp, finalizers });
}

/** Notes that a controller depends on an informer. `shardKey` names the object whose shard each object goes with. */
function use({ usage }: Source, isOptional = false, shardKey?: (object: StoredObject) => string | undefined): void {
  usage[isOptional ? "isOptional" : "isRequired"] = true;
  if (shardKey) usage.shardKeys.push(shardKey);
}

export function define(
  kind: Watchable,
  options: ControllerOptions<Watchable>,
  informers: Informers,
  managerName: string,
  others: readonly Definition[],
): Definition {
  checkControllerOptions(options);
  const { namespace, namespaces, labelSelector, fieldSelector, owns = [], watches = [], concurrency = 1 } = options;
  const primary = informers.of(kind, Object.fromEntries(sourceOptionNames.map((name) => [name, options[name]])));
  const { name = kind.kind.toLowerCase() } = options;
  if (others.some((other) => other.name === name)) {
    throw new KubewireError(`there is already a controller named "${name}"; give this one a name of its own`);
  }
  // Under one field manager, two controllers would remove each other's fields without end.
  const { fieldManager = `${managerName}-${name}` } = options;
  if (fieldManager.length > maxFieldManagerLength) {
    throw new KubewireError(`the field manager "${fieldManager}" is longer than ${maxFieldManagerLength} characters`);
  }
  const hasSelector = !selectsEverything({ labelSelector, fieldSelector });
  const unselected =
    options.finalizer && hasSelector
      ? informers.of(kind, { namespace, namespaces, metadataOnly: true, transform: keepOnlyLifecycle })
      : undefined;

  const ownerKey = (child: StoredObject): string | undefined => controllerKey(child, kind);

  function triggerOf(entry: object, keys: Trigger["keys"]): Trigger {
    const { source: given = entry, filter, optional } = Object(entry) as Partial<Owned<object>>;
    const isOwned = keys === ownerKey;
    // What an object owns is in its namespace, so no other needs watching.
    const source = informers.find(given) ?? informers.of(given as Watchable, isOwned ? { namespace, namespaces } : {});
    // An informer that was declared optional stays so, and an optional controller needs none of its kinds.
    const isOptional = optional ?? (options.optional || (source.informer === given && source.usage.isOptional));
    use(source, isOptional, isOwned ? ownerKey : undefined);
    const childrenOf =
      isOwned && options.prune ? source.informer.addIndex((child) => controllerOf(child)?.uid) : undefined;
    return { source, filter: filter as Trigger["filter"], keys, childrenOf };
  }
  const owned = owns.map((entry) => triggerOf(entry, ownerKey));
  const watched = watches.map((entry) => triggerOf(entry, entry.keys as Trigger["keys"]));
  for (const source of unselected ? [primary, unselected] : [primary]) use(source, options.optional, keyOf);
  // Any object of a watched kind may concern any shard.
  for (const { source } of watched) source.usage.needsAllShards = true;
  const stray = kind.scope === "Namespaced" && owned.find(({ source }) => source.kind.scope === "Cluster");
  if (stray) {
    throw new KubewireError(
      `${kind.kind} has a namespace, so it cannot own the cluster-scoped ${stray.source.kind.kind}`,
    );
  }
  const earlierOfKind = others.filter((other) => isSameKind(other.primary.kind, kind));
  return {
    ...options,
    name,
    fieldManager,
    get sharedFieldManager() {
      // `others` comes to hold the controllers that are declared later, too.
      const isInUse = others.some((other) => other.fieldManager === managerName);
      return options.fieldManager || isInUse ? undefined : managerName;
    },
    get isOnlyOfKind() {
      return others.filter((other) => isSameKind(other.primary.kind, kind)).length === 1;
    },
    isFirstOfKind: earlierOfKind.length === 0,
    isFirstWithFinalizer: !earlierOfKind.some((other) => other.finalizer?.name === options.finalizer?.name),
    hasObservedGeneration: hasField(kind, ["status", "observedGeneration"]),
    concurrency,
    warnAfterMs: options.warnAfterMs ?? 30_000,
    primary,
    unselected,
    filter: options.filter as Definition["filter"],
    owns: owned,
    watches: watched,
  };
}
