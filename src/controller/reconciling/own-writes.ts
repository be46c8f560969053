// What a controller has written to its own objects, until the cache shows it. Each such write names the version that
// it builds on, so the step from that version to the next holds nobody else's change.
import { deepFreeze } from "kubewire/runtime";
import { keyOf } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import type { Informer } from "../../informer/informer.js";

export interface Written {
  /** The version that the write required. */
  base: string;
  result: StoredObject;
}

export interface OwnWrites {
  /** The cached object, or what our writes have made of it since. */
  latest(key: string): StoredObject | undefined;
  track(key: string, write: () => Promise<Written>): Promise<StoredObject>;
  /** Takes each change in the cache, and calls `ifForeign` unless it is our own. */
  sift(object: StoredObject, previous: StoredObject | undefined, ifForeign: () => void): void;
}

/** Versions that follow each other by our writes alone. They are only ever compared for equality. */
interface Trail {
  versions: string[];
  result: StoredObject;
}

const versionOf = ({ metadata }: StoredObject): string => metadata.resourceVersion;

export function createOwnWrites(informer: Pick<Informer<StoredObject>, "getByKey">): OwnWrites {
  const trails = new Map<string, Trail>();
  /** A write's event can come before its reply, so changes wait here while one is under way. */
  const underWay = new Map<string, { writes: number; held: (() => void)[] }>();

  function note(key: string, { base, result }: Written): void {
    // The write that ends a deletion keeps the version, yet must hide the cached finalizer.
    const isUnchanged = versionOf(result) === base && !result.metadata.deletionTimestamp;
    if (isUnchanged || informer.getByKey(key)?.metadata.uid !== result.metadata.uid) return;
    const earlier = trails.get(key)?.versions;
    trails.set(key, { versions: [...(earlier?.at(-1) === base ? earlier : [base]), versionOf(result)], result });
  }

  function isOwn(object: StoredObject, previous: StoredObject | undefined): boolean {
    const key = keyOf(object);
    const versions = trails.get(key)?.versions;
    if (!versions) return false;
    const at = versions.lastIndexOf(versionOf(object));
    const isOurs = previous !== undefined && at > 0 && versions.includes(versionOf(previous));
    if (!previous || at < 0 || at === versions.length - 1) trails.delete(key);
    else versions.splice(0, at);
    return isOurs;
  }

  return {
    latest(key) {
      const [cached, trail] = [informer.getByKey(key), trails.get(key)];
      return cached && trail?.versions.includes(versionOf(cached)) ? trail.result : cached;
    },
    async track(key, write) {
      const state = underWay.get(key) ?? { writes: 0, held: [] };
      underWay.set(key, state);
      state.writes++;
      try {
        const written = await write();
        deepFreeze(written.result);
        note(key, written);
        return written.result;
      } finally {
        if (--state.writes === 0) {
          underWay.delete(key);
          for (const decide of state.held) decide();
        }
      }
    },
    sift(object, previous, ifForeign) {
      const decide = (): void => void (isOwn(object, previous) || ifForeign());
      const state = underWay.get(keyOf(object));
      if (state) state.held.push(decide);
      else decide();
    },
  };
}
