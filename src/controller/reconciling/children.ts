import { KubewireError } from "kubewire/runtime";
import { joinKey, keyOf } from "../../core/objects/names.js";
import type { ApplyConfiguration, ResourceWith, StoredObject, UntypedObject } from "../../core/objects/object-types.js";
import { controllerKey, controllerOf, isOwnedBy, withOwner } from "../../informer/reconcile/owners.js";
import type { ChildOptions } from "./types.js";
import { handleFor, type Writer } from "./writer.js";

/** `apply` met an object of that name that is someone else's. */
export class NameTakenError extends KubewireError {
  override name = "NameTakenError";
}

function isCachedAsOurs(
  { owned }: Writer,
  owner: StoredObject,
  kind: ResourceWith,
  name: string,
  namespace?: string,
): boolean {
  return owned.some((source) => {
    const isCovered =
      source.kind.group === kind.group &&
      source.kind.kind === kind.kind &&
      (source.namespace ?? namespace) === namespace;
    const cached = isCovered && source.informer.get(name, namespace);
    return cached && isOwnedBy(cached, owner);
  });
}

/** A forced apply takes any object, which the garbage collector then deletes with its new owner. */
function whyNotOurs(
  { source, fieldManager }: Writer,
  owner: StoredObject,
  existing: StoredObject,
  adopt = false,
): string | undefined {
  const rival = controllerOf(existing);
  // By name, so that an owner that was deleted and made again gets its predecessor's objects.
  if (rival)
    return controllerKey(existing, source.kind) === keyOf(owner)
      ? undefined
      : `${rival.kind} ${rival.name} controls it`;
  const isOurWork = existing.metadata.managedFields?.some(({ manager }) => manager === fieldManager);
  return adopt || isOurWork || isOwnedBy(existing, owner)
    ? undefined
    : "someone else made it; pass adopt: true to take it over";
}

export async function applyChild(
  writer: Writer,
  owner: StoredObject,
  kind: ResourceWith,
  child: ApplyConfiguration<UntypedObject>,
  { owned = true, adopt }: ChildOptions = {},
): Promise<StoredObject> {
  const { client, fieldManager, signal } = writer;
  if (!kind?.plural || !child?.metadata?.name)
    throw new KubewireError("apply takes a kind, and an object with metadata.name");
  const { name } = child.metadata;
  const namespace = kind.scope === "Cluster" ? undefined : child.metadata.namespace || owner.metadata.namespace;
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
  const handle = handleFor(client, kind, namespace);
  const object = owned ? (withOwner(child as UntypedObject, owner) as typeof child) : child;
  if (owned && !isCachedAsOurs(writer, owner, kind, name, namespace)) {
    const existing = await handle.metadataOnly().getIfExists(name, { signal });
    const reason = existing && whyNotOurs(writer, owner, existing, adopt);
    if (reason) throw new NameTakenError(`${kind.kind} ${joinKey(name, namespace)} exists, and ${reason}`);
  }
  return handle.apply(object, { fieldManager, force: true, signal });
}
