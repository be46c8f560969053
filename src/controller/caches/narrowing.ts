// `select`, `metadataOnly` and `transform` for a manager's informers. None of them may hide what a controller needs.
import { PartialObjectMetadata } from "kubewire/meta/v1";
import { clone, isRecord, KubewireError } from "kubewire/runtime";
import type { ListWatcher, ResourceClient } from "../../client/resources/handle-types.js";
import type { StoredObject, UntypedResource } from "../../core/objects/object-types.js";
import { withoutUndefined } from "../../core/objects/values.js";
import { prepare } from "../../informer/cache.js";
import type { Usage } from "./source.js";

export interface NarrowingOptions {
  select?: unknown;
  metadataOnly?: boolean | undefined;
  transform?: ((object: never) => unknown) | undefined;
}

export type Transform = (object: StoredObject) => StoredObject;

/** A handle that reads part of each object. `project` cuts a whole object down to that part. */
export type Reader = ListWatcher<StoredObject> & { project?(whole: StoredObject): StoredObject };

/** A controller reads these, whatever its reconcile does. */
const lifecycleFields = ["deletionTimestamp", "finalizers", "generation", "ownerReferences"] as const;

/** The handle through which the informer reads. */
export function readerOf(handle: ResourceClient<UntypedResource>, { select, metadataOnly }: NarrowingOptions): Reader {
  if (metadataOnly && select !== undefined) throw new KubewireError("give select or metadataOnly, not both");
  if (metadataOnly) {
    const { apiVersion, kind } = PartialObjectMetadata;
    return { ...(handle.metadataOnly() as Reader), project: ({ metadata }) => ({ apiVersion, kind, metadata }) };
  }
  if (select === undefined) return handle as Reader;
  const selectWith = handle.select as (selection: unknown, alsoPaths: string[]) => Reader;
  return selectWith(
    select,
    lifecycleFields.map((field) => `metadata.${field}`),
  );
}

/** The user's transform, made safe for the controllers that use the informer. */
export function transformOf({ transform }: NarrowingOptions, usage: Usage): Transform | undefined {
  if (!transform) return undefined;
  return (object) => {
    const lifecycle = Object.fromEntries(lifecycleFields.map((field) => [field, object.metadata[field]]));
    const returned = transform(object as never);
    // A transform that edits in place may return something else by chance, as `delete` does.
    const kept = isRecord(returned) && "metadata" in returned ? (returned as unknown as StoredObject) : object;
    if (usage.shardKeys.length === 0) return kept;
    return { ...kept, metadata: { ...kept.metadata, ...withoutUndefined(lifecycle) } };
  };
}

/** Gives what the cache would hold for a whole object. */
export const narrowerOf =
  ({ project = (whole) => whole }: Reader, transform: Transform | undefined): Transform =>
  (whole) =>
    prepare(project(clone(whole)), undefined, undefined, transform);
