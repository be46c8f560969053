// A controller's options, checked and tied to the manager's informers.
import { Event } from "kubewire/core/v1";
import { KubewireError } from "kubewire/runtime";
import { isQualifiedName } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { selectsEverything } from "../../core/objects/selectors.js";
import { withoutUndefined } from "../../core/objects/values.js";
import { checkCount, checkKeys } from "../../core/input/options.js";
import { controllerKey } from "../../informer/reconcile/owners.js";
import { clusterEventsNamespace } from "../events.js";
import { isSameKind, type Informers, type Source, type Watchable } from "../informers.js";
import type { Right } from "../rbac.js";
import type { ControllerOptions, Filter, Target } from "./types.js";

/** Another kind whose changes wake the controller. */
export interface Trigger {
  source: Source;
  filter: Filter<StoredObject> | undefined;
  keys(object: StoredObject, other: StoredObject | undefined): Target | undefined | readonly (Target | undefined)[];
}

export interface Definition extends Omit<ControllerOptions<Watchable>, "owns" | "watches" | "filter"> {
  name: string;
  fieldManager: string;
  /**
   * The manager's own name as a field manager, which this controller may inherit fields from. Objects hold it from
   * kubewire 0.2, and from operators that this one has replaced. Undefined if `fieldManager` was given.
   */
  sharedFieldManager: string | undefined;
  isFirstOfKind: boolean;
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

const optionNames: (keyof ControllerOptions<Watchable>)[] = [
  "reconcile",
  "name",
  "owns",
  "watches",
  "filter",
  "finalizer",
  "onGone",
  "namespace",
  "labelSelector",
  "fieldSelector",
  "concurrency",
  "backoffMs",
  "warnAfterMs",
  "fieldManager",
];

/** The server takes 128 characters, and `guestManagerOf` adds six. */
const maxFieldManagerLength = 122;

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== "function") throw new KubewireError(`${name} must be a function`);
}

function checkOptions(options: ControllerOptions<Watchable>): void {
  checkKeys("a controller's options", options, optionNames);
  const { reconcile, finalizer, owns = [], watches = [], concurrency = 1, warnAfterMs = 1 } = options;
  checkFunction("reconcile", reconcile);
  for (const name of ["filter", "onGone", "backoffMs"] as const) {
    if (options[name] !== undefined) checkFunction(name, options[name]);
  }
  checkCount("concurrency", concurrency);
  checkCount("warnAfterMs", warnAfterMs);
  for (const entry of owns) if ("source" in Object(entry)) checkKeys("an entry of owns", entry, ["source", "filter"]);
  for (const watch of watches) {
    checkFunction("keys, in each of watches,", watch?.keys);
    checkKeys("an entry of watches", watch, ["source", "keys", "filter"]);
  }
  checkKeys("finalizer", finalizer, ["name", "cleanUp"]);
  if (finalizer === undefined) return;
  if (typeof finalizer.name !== "string" || !finalizer.name.includes("/") || !isQualifiedName(finalizer.name)) {
    throw new KubewireError(`finalizer.name must be like "example.com/dns", got ${JSON.stringify(finalizer.name)}`);
  }
  checkFunction("finalizer.cleanUp", finalizer.cleanUp);
}

/** Keeps the cache of unselected objects small. */
function keepOnlyLifecycle(object: StoredObject): void {
  const { name, namespace, uid, resourceVersion, deletionTimestamp, finalizers } = object.metadata;
  object.metadata = withoutUndefined({ name, namespace, uid, resourceVersion, deletionTimestamp, finalizers });
}

export function define(
  kind: Watchable,
  options: ControllerOptions<Watchable>,
  informers: Informers,
  managerName: string,
  others: readonly Definition[],
): Definition {
  checkOptions(options);
  const { namespace, labelSelector, fieldSelector, owns = [], watches = [], concurrency = 1 } = options;
  const primary = informers.of(kind, { namespace, labelSelector, fieldSelector });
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
      ? informers.of(kind, { namespace, metadataOnly: true, transform: keepOnlyLifecycle })
      : undefined;

  function triggerOf(entry: object, keys: Trigger["keys"]): Trigger {
    const { source = entry, filter } = Object(entry) as { source?: object; filter?: Trigger["filter"] };
    // What an object owns is in its namespace, so no other needs watching.
    const isNearby = keys === ownerKey && (source as Watchable | undefined)?.scope === "Namespaced";
    return {
      source: isNearby ? informers.of(source as Watchable, { namespace }) : informers.resolve(source),
      filter,
      keys,
    };
  }
  const ownerKey: Trigger["keys"] = (child) => controllerKey(child, kind);
  const owned = owns.map((entry) => triggerOf(entry, ownerKey));
  const stray = kind.scope === "Namespaced" && owned.find(({ source }) => source.kind.scope === "Cluster");
  if (stray) {
    throw new KubewireError(
      `${kind.kind} has a namespace, so it cannot own the cluster-scoped ${stray.source.kind.kind}`,
    );
  }
  return {
    ...options,
    name,
    fieldManager,
    get sharedFieldManager() {
      // `others` comes to hold the controllers that are declared later, too.
      const isInUse = others.some((other) => other.fieldManager === managerName);
      return options.fieldManager || isInUse ? undefined : managerName;
    },
    isFirstOfKind: !others.some((other) => isSameKind(other.primary.kind, kind)),
    concurrency,
    warnAfterMs: options.warnAfterMs ?? 30_000,
    primary,
    unselected,
    filter: options.filter as Definition["filter"],
    owns: owned,
    watches: watches.map((entry) => triggerOf(entry, entry.keys as Trigger["keys"])),
  };
}

/** What the controller writes. Reading is the informers' right. */
export function rightsOf({ primary: { kind, namespace }, owns, finalizer }: Definition): Right[] {
  const rights: (Right | false | undefined)[] = [
    {
      kind: Event,
      namespace: kind.scope === "Cluster" ? clusterEventsNamespace : namespace,
      verbs: ["create", "patch"],
    },
    "status" in kind.subresources && { kind, namespace, subresource: "status", verbs: ["patch", "update"] },
    finalizer && { kind, namespace, verbs: ["update"] },
    // Where OwnerReferencesPermissionEnforcement is on, as in OpenShift, `blockOwnerDeletion` needs this.
    owns.length > 0 && { kind, namespace, subresource: "finalizers", verbs: ["update"] },
    ...owns.map(({ source: { kind, namespace } }): Right => ({
      kind,
      namespace,
      verbs: ["create", "delete", "patch", "update"],
    })),
  ];
  return rights.filter((right) => !!right);
}
