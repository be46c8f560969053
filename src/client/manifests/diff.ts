// Works out what `applyManifest` would do, from the server's dry runs.
import { fromExact, toExact, type Fields } from "kubewire/runtime";
import { splitApiVersion } from "../../core/objects/names.js";
import type { StoredObject, UntypedResource } from "../../core/objects/object-types.js";
import { differencesOf, withoutUndefined, type Difference } from "../../core/objects/values.js";
import type { TrackedApplyOptions } from "../apply/apply.js";
import { entriesOf } from "../apply/ownership.js";
import { predictApply, ownersFor } from "../apply/predict.js";
import { prepareForApply } from "../apply/prepare.js";
import { mayBeAboutSchema } from "../apply/refusals.js";
import { isForbidden, isNotFound } from "../errors.js";
import { openApplySet } from "./apply-set.js";
import { definitionKind, identityOf, lastOfEach, locatingErrors, readEntries, type Entry } from "./entries.js";
import { inApplyOrder, isBarrier, mustApplyAfter, namesUsedBy } from "./order.js";
import { findDropped, type Dropped } from "./prune.js";
import { startRun, type ManifestContext, type Run } from "./run.js";
import { mapConcurrently } from "./schedule.js";
import type { Manifest, ManifestChange, ManifestObject, ManifestOptions } from "./types.js";

/** How often to compare an object that others keep changing. */
const maxAttempts = 4;

/** Leaves out what names the object, and what the server changes with every write. */
function contentOf(object: object | undefined): unknown {
  const { apiVersion: _apiVersion, kind: _kind, metadata, ...rest } = toExact(object ?? {}) as Fields;
  const ignored = ["name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"];
  const kept = Object.entries(metadata ?? {}).filter(([key]) => !ignored.includes(key));
  return { metadata: Object.fromEntries(kept), ...rest };
}

const differencesBetween = (before: object | undefined, after: object | undefined): Difference[] =>
  differencesOf(contentOf(before), contentOf(after));

function changeTo(object: object, before: StoredObject | undefined, isVerified: boolean): ManifestChange {
  const differences = differencesBetween(before, object);
  return { action: before ? "update" : "create", object: object as ManifestObject, before, differences, isVerified };
}

const isWrite = ({ action, differences }: ManifestChange): boolean => action === "create" || differences.length > 0;

/** The change as far as it can be told without the server. */
function unverifiedChange(run: Run, entry: Entry, resource?: UntypedResource, before?: StoredObject): ManifestChange {
  const prepared = resource ? prepareForApply(resource, entry.object) : entry.object;
  const metadata = withoutUndefined({ ...prepared.metadata, namespace: entry.namespace });
  const wanted = withoutUndefined({ ...prepared, metadata });
  if (!before) return changeTo(wanted, undefined, false);
  const owners = ownersFor(entriesOf(before), run.options.fieldManager);
  return changeTo(fromExact(predictApply(toExact(before), toExact(wanted), owners).value) as object, before, false);
}

/** Compares one object. `planned` has the changes that come before it, by identity. */
async function planEntry(
  run: Run,
  entry: Entry,
  resources: UntypedResource[],
  planned: Map<string, ManifestChange>,
): Promise<ManifestChange> {
  const { object, namespace, definition } = entry;
  const { group, version } = splitApiVersion(object.apiVersion);
  const versions = resources.filter((each) => each.kind === object.kind && each.group === group);
  const isServed = versions.some((each) => each.version === version);
  // If the manifest adds this version to a CRD, the object may exist already in another.
  const resource = isServed ? await run.discovery.find(object, run.call) : versions[0];
  const isNew = (identity: string): boolean => planned.get(identity)?.action === "create";
  if (!resource || (namespace && isNew(identityOf("Namespace", undefined, namespace))))
    return unverifiedChange(run, entry, resource);

  const definitionChange = definition && planned.get(identityOf(definitionKind, undefined, definition.metadata.name));
  const hasNewSchema = definitionChange?.differences.some(({ keys }) => keys[0] === "spec") ?? false;

  /** Admission refuses a Pod whose service account is yet to be created, or a binding whose role is. */
  function lacksNewObject(error: unknown): boolean {
    if (!isForbidden(error) && !isNotFound(error)) return false;
    const message = (error.status.message ?? "").toLowerCase();
    return [...planned.values()].some(
      ({ action, object: { kind, metadata } }) =>
        action === "create" &&
        namesUsedBy(entry).has(metadata.name) &&
        /not found|was found/.test(message) &&
        message.includes(kind.toLowerCase()) &&
        message.includes(metadata.name.toLowerCase()),
    );
  }

  const handle = run.handleFor(resource, namespace);
  for (let attempt = 1; ; attempt++) {
    const before = await handle.getIfExists(object.metadata.name, run.call);
    if (!isServed) return unverifiedChange(run, entry, resource, before);
    try {
      const options: TrackedApplyOptions = { ...run.applyOptions, dryRun: true, known: before ?? null };
      const after = await handle.apply(object, options);
      // Otherwise someone wrote between the two requests, and that write would show as a difference.
      const isSameVersion = (after.metadata.resourceVersion || undefined) === before?.metadata.resourceVersion;
      if (isSameVersion || attempt === maxAttempts) return changeTo(after, before, !hasNewSchema);
    } catch (error) {
      if (!(hasNewSchema && mayBeAboutSchema(error)) && !lacksNewObject(error)) throw error;
      return unverifiedChange(run, entry, resource, before);
    }
  }
}

async function planDeletion(run: Run, { handle, object: listed }: Dropped): Promise<ManifestChange[]> {
  const object = await handle.getIfExists(listed.metadata.name, run.call);
  if (!object) return [];
  return [
    { action: "delete", object, before: object, differences: differencesBetween(object, undefined), isVerified: true },
  ];
}

/** Gives the creates and updates in the manifest's order, and then the deletions. Writes nothing. */
export async function diffManifest(
  context: ManifestContext,
  manifest: Manifest,
  options: ManifestOptions,
): Promise<ManifestChange[]> {
  const run = startRun(context, options);
  const { set, entries } = await openApplySet(run, await readEntries(run, manifest));
  const { concurrency } = run;
  const resources = await run.discovery.resources(run.call);
  const distinct = lastOfEach(entries);
  const planned = new Map<string, ManifestChange>();
  const changedBarriers: Entry[] = [];
  await mapConcurrently(inApplyOrder(distinct), { concurrency, mustWait: mustApplyAfter }, async (entry) => {
    const change = await locatingErrors(entry.document, () => planEntry(run, entry, resources, planned));
    // The dry run met the webhooks, policies and limits as they are now.
    if (changedBarriers.some(({ namespace }) => !namespace || namespace === entry.namespace)) change.isVerified = false;
    if (isBarrier(entry) && isWrite(change)) changedBarriers.push(entry);
    planned.set(entry.identity, change);
  });
  const compared = distinct.map(({ identity }) => planned.get(identity)!);
  const writes = compared.filter(isWrite);
  if (!set) return writes;

  const applied = compared.map(({ object }) => object);
  const { dropped } = await findDropped(run, set, entries, applied);
  const toDelete = dropped.filter(({ keptBecause }) => !keptBecause);
  return [...writes, ...(await mapConcurrently(toDelete, { concurrency }, (each) => planDeletion(run, each))).flat()];
}
