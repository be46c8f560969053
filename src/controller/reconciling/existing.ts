// Finds out what already has the name of a child that is to be applied.
import { isForbidden } from "../../client/errors.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { cachesWhole, covers, followerOf } from "../caches/source.js";
import type { Child, Owner } from "./child.js";
import { isControlledBy } from "./ownership.js";
import { handleFor, type Turn } from "./turn.js";

/** What is known of an object: the object, that there is none, or nothing because we may not read it. */
export type Existing = StoredObject | "absent" | "unknown";

export interface Found {
  existing: Existing;
  /** Whether `existing` is whole, and either was just read or wakes its owner if it turns out to be outdated. */
  maySkip: boolean;
}

/** What the caches say of the child. Undefined if the server must be asked. */
export function fromCache({ turn, object: owner }: Owner, { kind, key, object, owned }: Child): Found | undefined {
  const { namespace, resourceVersion } = object.metadata;
  const { sources: all, definition } = turn.running;
  const sources = all.filter((source) => covers(source, kind, namespace) && !followerOf(source, namespace)!.outage);
  if (sources.length === 0 || resourceVersion) return undefined;
  const holders = sources.filter(({ changes }) => changes.latest(key));
  if (holders.length === 0) return { existing: "absent", maySkip: false };
  const whole = holders.filter((holder) => cachesWhole(holder, kind));
  const owning = whole.find((holder) => definition.owns.some(({ source }) => source === holder));
  const existing = (owning ?? whole[0] ?? holders[0]!).changes.latest(key)!;
  if (owned ? !isControlledBy(existing, owner) : !existing.metadata.managedFields) return undefined;
  return { existing, maySkip: owned && owning !== undefined };
}

/** Without an owner, an object may be applied with no right to read it. */
export async function fromServer({ running, signal }: Turn, { kind, object, owned }: Child): Promise<Existing> {
  const { name, namespace } = object.metadata;
  try {
    return (await handleFor(running, kind, namespace).getIfExists(name, { signal })) ?? "absent";
  } catch (error) {
    if (owned || !isForbidden(error)) throw error;
    return "unknown";
  }
}
