// The arguments of a reconcile's `apply`, checked.
import { KubewireError } from "kubewire/runtime";
import { checkKeys } from "../../core/input/options.js";
import { joinKey, keyOf } from "../../core/objects/names.js";
import type { ApplyConfiguration, ResourceWith, StoredObject, UntypedObject } from "../../core/objects/object-types.js";
import type { Turn } from "./turn.js";
import type { ChildOptions } from "./types.js";

/** The object that is being reconciled or cleaned up. */
export interface Owner {
  turn: Turn;
  object: StoredObject;
  isCleaningUp: boolean;
}

/** An object to apply, with the options of `apply`. */
export interface Child {
  kind: ResourceWith;
  key: string;
  /** With its namespace, but without the reference to its owner. */
  object: ApplyConfiguration<UntypedObject>;
  owned: boolean;
  adopt: boolean;
}

/** Fills in the namespace and the default options. Throws for a child that the owner cannot have. */
export function checkedChild(
  owner: StoredObject,
  kind: ResourceWith,
  given: Child["object"],
  options: ChildOptions,
): Child {
  if (!kind?.plural || !given?.metadata?.name) {
    throw new KubewireError("apply takes a kind, and an object with metadata.name");
  }
  checkKeys("the options of apply", options, ["owned", "adopt"]);
  const { owned = true, adopt = false } = options;
  const { name } = given.metadata;
  const namespace = kind.scope === "Cluster" ? undefined : given.metadata.namespace || owner.metadata.namespace;
  if (kind.scope === "Namespaced" && !namespace) {
    throw new KubewireError(
      `${owner.kind} ${owner.metadata.name} is cluster-scoped, so ${kind.kind} ${name} needs metadata.namespace`,
    );
  }
  if (owned && kind.scope === "Cluster" && owner.metadata.namespace) {
    throw new KubewireError(
      `${owner.kind} ${keyOf(owner)} cannot own the cluster-scoped ${kind.kind} ${name}; pass owned: false`,
    );
  }
  const object = { ...given, metadata: { ...given.metadata, namespace } };
  return { kind, key: joinKey(name, namespace), object, owned, adopt };
}
