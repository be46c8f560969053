import { isRecord } from "../runtime/objects.js";
import { formatPath } from "../runtime/path.js";
import type { Key, Place } from "./types.js";

/** A value that changed. `undefined` stands for an absent one, which differs from `null` and from `[]`. */
export interface Difference extends Place {
  before: unknown;
  after: unknown;
}

const own = (holder: object, key: Key): unknown => (Object.hasOwn(holder, key) ? Reflect.get(holder, key) : undefined);

function sharedKeys(before: unknown, after: unknown): Key[] | undefined {
  if (isRecord(before) && isRecord(after)) return Object.keys({ ...before, ...after });
  if (Array.isArray(before) && Array.isArray(after)) return [...(before.length > after.length ? before : after).keys()];
  return undefined;
}

export function differencesOf(before: unknown, after: unknown, keys: Key[] = []): Difference[] {
  if (before === after) return [];
  return (
    sharedKeys(before, after)?.flatMap((key) => differencesOf(own(before!, key), own(after!, key), [...keys, key])) ?? [
      { path: formatPath(keys), keys, before, after },
    ]
  );
}
