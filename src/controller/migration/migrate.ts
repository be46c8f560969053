// Moves a custom kind's stored objects to the version that its CRD now stores.
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { KubewireError } from "kubewire/runtime";
import { requireVersion } from "../../client/apply/apply.js";
import { entriesOf, inVersion } from "../../client/apply/ownership.js";
import type { Client } from "../../client/client.js";
import { isConflict, isNotFound, isTransient } from "../../client/errors.js";
import { retry } from "../../core/async/retry.js";
import { sleep } from "../../core/async/timing.js";
import { checkKeys } from "../../core/input/options.js";
import { keyOf, splitApiVersion, splitKey } from "../../core/objects/names.js";
import type { ResourceWith, Stored, StoredObject, UntypedResource } from "../../core/objects/object-types.js";
import { crdNameOf } from "../serving/names.js";

/** The options of `migrateStorage`. */
export interface MigrationOptions {
  /** Aborting stops the migration. A later call starts it again. */
  signal?: AbortSignal | undefined;
}

/** What `migrateStorage` did. */
export interface Migration {
  /** The version in which every object is now stored. */
  version: string;
  /** The versions that were removed from the CRD's `storedVersions`. */
  dropped: string[];
  /** How many objects were written. */
  written: number;
}

type Crd = Stored<typeof CustomResourceDefinition>;

/** An API server learns of a new storage version from a watch, and until then goes on storing the old one. */
const settleMs = 2000;

/** How many objects are written at once. */
const concurrency = 4;

const storageVersionOf = ({ spec }: Crd): string => spec.versions!.find(({ storage }) => storage)!.name;

const oldStoredVersionsOf = (crd: Crd): string[] =>
  crd.status?.storedVersions?.filter((version) => version !== storageVersionOf(crd)) ?? [];

/**
 * The server converts each entry of `managedFields` on an apply, which fails once the entry's version is gone. This
 * gives the entries with those of outgoing versions moved to the stored one, or undefined if there are none.
 */
function movedEntries(object: StoredObject, crd: Crd): ReturnType<typeof inVersion> {
  const storage = storageVersionOf(crd);
  function isOutgoing(apiVersion: string): boolean {
    const { version } = splitApiVersion(apiVersion);
    const isServed = crd.spec.versions!.some(({ name, served }) => name === version && served);
    return version !== storage && (!isServed || oldStoredVersionsOf(crd).includes(version));
  }
  return inVersion(entriesOf(object), isOutgoing, `${crd.spec.group}/${storage}`);
}

/** Gives the number of objects written. Throws, after trying them all, if the server refused any. */
async function rewriteObjects(client: Client, kind: UntypedResource, crd: Crd, signal?: AbortSignal): Promise<number> {
  const mustWriteAll = oldStoredVersionsOf(crd).length > 0;
  const everywhere = client.resource(kind, (kind.scope === "Cluster" ? {} : { allNamespaces: true }) as {});
  // The list is finished first, since its pages expire while a long migration runs.
  const keys: string[] = [];
  for await (const { items } of everywhere.metadataOnly().pages({ signal })) {
    keys.push(...items.filter((item) => mustWriteAll || movedEntries(item, crd)).map(keyOf));
  }

  async function rewrite(key: string): Promise<void> {
    const { name, namespace } = splitKey(key);
    const objects = client.resource(kind, { namespace });
    const object = await objects.metadataOnly().get(name, { signal });
    const value = movedEntries(object, crd);
    // Even a patch that changes nothing makes the server store the object again, if that gives other bytes.
    if (!value) return void (await objects.patch(name, { merge: {} }, { signal }));
    const setEntries = { op: "replace", path: "/metadata/managedFields", value } as const;
    await objects.patch(name, { json: [requireVersion(object.metadata.resourceVersion), setEntries] }, { signal });
  }

  let written = 0;
  const refused: { key: string; error: Error }[] = [];
  const waiting = keys.values();
  async function work(): Promise<void> {
    for (const key of waiting) {
      try {
        await retry(() => rewrite(key), { attempts: 10, firstDelayMs: 10, shouldRetry: isConflict, signals: [signal] });
        written++;
      } catch (error) {
        // If the server or the webhook is down, the remaining objects would only fail in the same way.
        if (signal?.aborted || isTransient(error)) throw error;
        if (!isGone(error, key)) refused.push({ key, error: error as Error });
      }
    }
  }
  const results = await Promise.allSettled(Array.from({ length: concurrency }, work));
  for (const result of results) if (result.status === "rejected") throw result.reason;
  const [first] = refused;
  if (!first) return written;
  throw new KubewireError(
    `${refused.length} of ${keys.length} ${kind.plural} cannot be migrated, such as ${first.key}: ${first.error.message}`,
    { cause: first.error },
  );
}

/** A 404 that names no object means that the version is not served, and not that the object was deleted. */
const isGone = (error: unknown, key: string): boolean =>
  isNotFound(error) && error.status.details?.name === splitKey(key).name;

/**
 * Stores every object of a custom kind again, in the version that its CRD now stores, and then removes the other
 * versions from `storedVersions`. They can then be dropped from the CRD. It is safe to interrupt and to call again.
 *
 * Give the kind in any served version. If the server refuses an object, as an admission webhook may, the others are
 * still migrated. The error then names that object, and `storedVersions` is left alone.
 *
 * A server-side apply fails on an object whose `managedFields` name a version that is gone. So entries of formerly
 * stored and of unserved versions are moved to the stored version. Their owners keep the fields that have the same path
 * in both versions. A renamed field has no owner until it is next written.
 */
export async function migrateStorage(
  client: Client,
  kind: ResourceWith<"get" | "list" | "patch">,
  options: MigrationOptions = {},
): Promise<Migration> {
  if (!kind?.plural) throw new KubewireError("migrateStorage takes a client and a custom kind, in a served version");
  checkKeys("the options of migrateStorage", options, ["signal"]);
  const { signal } = options;
  const crds = client.resource(CustomResourceDefinition);
  const name = crdNameOf(kind);
  for (let written = 0; ;) {
    const crd = await crds.get(name, { signal });
    const [version, dropped] = [storageVersionOf(crd), oldStoredVersionsOf(crd)];
    if (dropped.length > 0) await sleep(settleMs, signal);
    written += await rewriteObjects(client, kind as UntypedResource, crd, signal);
    if (dropped.length === 0) return { version, dropped, written };

    // If the CRD changed meanwhile, even back and forth, some objects may be in another version again.
    const { uid, generation, resourceVersion } = (await crds.metadataOnly().get(name, { signal })).metadata;
    if (uid !== crd.metadata.uid || generation !== crd.metadata.generation) continue;
    try {
      const trimmed = { metadata: { resourceVersion }, status: { storedVersions: [version] } };
      await crds.status.patch(name, { merge: trimmed }, { signal });
      return { version, dropped, written };
    } catch (error) {
      if (!isConflict(error)) throw error;
    }
  }
}
