// Finds and deletes the members of a set that its manifest no longer has.
import { KubewireError } from "kubewire/runtime";
import { joinKey } from "../../core/objects/names.js";
import type { StoredObject, UntypedObject, UntypedResource } from "../../core/objects/object-types.js";
import { isConflict, isNotFound } from "../errors.js";
import {
  extentOf,
  isMember,
  memberLabel,
  readParent,
  recordedExtent,
  recordExtent,
  unionOf,
  widenExtent,
  type ApplySet,
  type Extent,
} from "./apply-set.js";
import { definitionKind, groupKindOf, identityOf, type Entry } from "./entries.js";
import { deletionRankOf } from "./order.js";
import type { Run, UntypedHandle } from "./run.js";
import { mapConcurrently } from "./schedule.js";

/** A member that the manifest no longer has. */
export interface Dropped {
  /** Has only `apiVersion`, `kind` and `metadata`. */
  object: StoredObject;
  groupKind: string;
  namespace: string | undefined;
  handle: UntypedHandle;
  /** Why it may not be deleted, if so. */
  keptBecause: string | undefined;
}

/** How often to try to delete an object that others keep changing. */
const maxAttempts = 10;

/** Deleting a Namespace or a CRD deletes other objects too. */
function reasonToKeep(
  run: Run,
  entries: Entry[],
  object: StoredObject,
  resources: UntypedResource[],
): string | undefined {
  const { name } = object.metadata;
  const groupKind = groupKindOf(object);
  if (groupKind === "Namespace") {
    if (name === run.namespace) return "it holds the record of the set";
    if (entries.some(({ namespace }) => namespace === name)) return "the manifest still has objects in it";
  } else if (groupKind === definitionKind) {
    const defined = resources.filter(({ plural, group }) => `${plural}.${group}` === name).map(groupKindOf);
    if (entries.some((entry) => defined.includes(entry.groupKind))) return "the manifest still has objects of its kind";
  } else return undefined;
  const isAllowed = run.options.alsoPrune?.some((kind) => kind === object.kind);
  return isAllowed
    ? undefined
    : `deleting it deletes other objects too; pass alsoPrune: ["${object.kind}"] to allow that`;
}

/** The garbage collector deletes an object that has lost all its owners. So this keeps the owners of what must stay. */
function keepOwners(dropped: Dropped[], applied: UntypedObject[]): void {
  const byUid = new Map(dropped.map((each) => [each.object.metadata.uid, each]));
  const staying = [...applied, ...dropped.filter(({ keptBecause }) => keptBecause).map(({ object }) => object)];
  function keep(member: Dropped, reason: string): void {
    if (member.keptBecause) return;
    member.keptBecause = reason;
    staying.push(member.object);
    const { plural, group } = member.handle.kind;
    const definition = dropped.find(
      ({ groupKind, object }) => groupKind === definitionKind && object.metadata.name === `${plural}.${group}`,
    );
    if (definition) keep(definition, "an object of its kind is kept");
  }
  // The loop also reaches what `keep` adds, and so the owners of owners.
  for (const { kind, metadata } of staying) {
    const owners = (metadata?.ownerReferences ?? []).map(({ uid }) => byUid.get(uid!));
    if (owners.some((owner) => !owner || owner.keptBecause)) continue;
    for (const owner of owners) {
      const dependent = `${kind} ${joinKey(metadata!.name!, metadata!.namespace)}`;
      keep(owner!, `it owns ${dependent}, which would be deleted too; remove that ownerReference first`);
    }
  }
}

/**
 * Lists the set's members, and gives those that are not among the entries, in the order in which to delete them.
 * `applied` has the entries' objects as they are stored after the apply. `unlisted` is where members may be that cannot
 * be listed now, as when an aggregated API is down.
 */
export async function findDropped(
  run: Run,
  set: ApplySet,
  entries: Entry[],
  applied: UntypedObject[],
): Promise<{ dropped: Dropped[]; unlisted: Extent }> {
  // A plan has not widened the record, and must look in the same places as the run.
  const { groupKinds, namespaces } = unionOf(recordedExtent(set), extentOf(entries));
  const resources = await run.discovery.resources(run.call);
  const wanted = new Set(entries.map(({ identity }) => identity));
  // A few kinds are served in two groups, and so have two identities.
  const liveUids = new Set(applied.map(({ metadata }) => metadata?.uid));
  const unlistedKinds: string[] = [];
  const handles = groupKinds.flatMap((groupKind) => {
    const resource = resources.find((each) => groupKindOf(each) === groupKind && each.verbs.includes("list"));
    if (!resource) unlistedKinds.push(groupKind);
    if (resource?.scope === "Cluster") return [run.handleFor(resource, undefined)];
    return resource ? namespaces.map((namespace) => run.handleFor(resource, namespace)) : [];
  });

  async function droppedIn(handle: UntypedHandle): Promise<Dropped[]> {
    const { kind: resource, namespace } = handle;
    const groupKind = groupKindOf(resource);
    const isWanted = ({ metadata }: StoredObject): boolean =>
      liveUids.has(metadata.uid) || wanted.has(identityOf(groupKind, namespace, metadata.name));
    try {
      const { items } = await handle.metadataOnly().list({ ...run.call, labelSelector: { [memberLabel]: set.id } });
      return items
        .filter((item) => !isWanted(item) && !item.metadata.deletionTimestamp && isMember(run, set, item))
        .map(({ metadata }) => ({ apiVersion: resource.apiVersion, kind: resource.kind, metadata }))
        .map((object) => {
          return { object, groupKind, namespace, handle, keptBecause: reasonToKeep(run, entries, object, resources) };
        });
    } catch (error) {
      // Discovery is a moment behind a CRD that was deleted, or that stopped serving this version.
      if (!isNotFound(error)) throw error;
      unlistedKinds.push(groupKind);
      return [];
    }
  }

  const found = (await mapConcurrently(handles, { concurrency: run.concurrency }, droppedIn)).flat();
  const dropped = [...new Map(found.map((each) => [each.object.metadata.uid, each])).values()];
  keepOwners(dropped, applied);
  dropped.sort((one, other) => deletionRankOf(one.groupKind) - deletionRankOf(other.groupKind));
  return { dropped, unlisted: { groupKinds: unlistedKinds, namespaces: unlistedKinds.length > 0 ? namespaces : [] } };
}

/** The preconditions keep an object that was replaced, or that left the set, after it was listed. */
async function deleteIfMember(run: Run, set: ApplySet, { object, handle }: Dropped): Promise<void> {
  const { name, uid } = object.metadata;
  const options = { ...run.call, dryRun: run.options.dryRun, propagationPolicy: "Background" } as const;
  let { resourceVersion } = object.metadata;
  for (let attempt = 1; ; attempt++) {
    try {
      await handle.delete(name, { ...options, preconditions: { uid, resourceVersion } });
      return run.report({ type: "deleted", object });
    } catch (error) {
      if (isNotFound(error) && error.status.details?.name) return;
      if (!isConflict(error) || attempt === maxAttempts) throw error;
    }
    const latest = await handle.metadataOnly().getIfExists(name, run.call);
    if (latest?.metadata.uid !== uid || !isMember(run, set, latest)) return;
    resourceVersion = latest.metadata.resourceVersion;
  }
}

/** Two runs with different manifests would delete each other's objects. */
async function refuseIfOvertaken(run: Run, set: ApplySet, entries: Entry[]): Promise<void> {
  const before = JSON.stringify(recordedExtent(set));
  await readParent(run, set);
  if (JSON.stringify(recordedExtent(set)) === before) return;
  await widenExtent(run, set, extentOf(entries));
  throw new KubewireError(`someone else changed the set "${set.name}" during this run, so nothing was pruned`);
}

/** Deletes the dropped members. Only then does the parent stop listing their kinds and namespaces. */
export async function prune(run: Run, set: ApplySet, entries: Entry[], applied: UntypedObject[]): Promise<void> {
  const { dropped, unlisted } = await findDropped(run, set, entries, applied);
  if (!run.options.dryRun) await refuseIfOvertaken(run, set, entries);
  const kept = dropped.filter(({ keptBecause }) => keptBecause);
  for (const { object, namespace, keptBecause: reason } of kept) {
    run.warn(`${object.kind} ${joinKey(object.metadata.name, namespace)} is not pruned: ${reason}`);
    run.report({ type: "kept", object, reason });
  }
  const mustWait = (earlier: Dropped, later: Dropped): boolean =>
    deletionRankOf(earlier.groupKind) < deletionRankOf(later.groupKind);
  const toDelete = dropped.filter(({ keptBecause }) => !keptBecause);
  await mapConcurrently(toDelete, { concurrency: run.concurrency, mustWait }, (each) => deleteIfMember(run, set, each));
  if (run.options.dryRun) return;
  const remaining = unionOf(extentOf([...entries, ...kept]), unlisted);
  await recordExtent(run, set, remaining).catch((error) => {
    if (!isConflict(error)) throw error;
    return readParent(run, set).then(() => widenExtent(run, set, remaining));
  });
}
