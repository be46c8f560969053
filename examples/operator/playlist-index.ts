// One ConfigMap lists every Playlist. An owner reference cannot cross namespaces, so a finalizer removes the entries.
import { isNotFound, type ResourceClient, type Stored } from "kubewire/client";
import type { SharedInformer } from "kubewire/controller";
import type { ConfigMap } from "kubewire/core/v1";
import { managedLabels } from "./labels.js";

export interface PlaylistIndex {
  has(playlistKey: string): boolean;
  set(playlistKey: string, value: string, signal: AbortSignal): Promise<void>;
  remove(playlistKey: string, signal: AbortSignal): Promise<void>;
  /** The keys whose entries differ from those in its other state, if the ConfigMap is the index. */
  changedIn(map: Stored<typeof ConfigMap>, other: ConfigMap | undefined): string[];
}

const name = "playlists";

/** A ConfigMap's key cannot hold a slash, and a namespace cannot hold a dot. */
const entryOf = (playlistKey: string): string => playlistKey.replace("/", ".");

export function createIndex(
  maps: ResourceClient<typeof ConfigMap>,
  cache: SharedInformer<Stored<typeof ConfigMap>>,
): PlaylistIndex {
  const cached = (key: string): string | undefined => cache.get(name, maps.namespace)?.data?.[entryOf(key)];

  /** A merge patch touches only one entry, so concurrent reconciles do not conflict. */
  async function write(key: string, value: string | null, signal: AbortSignal): Promise<void> {
    const metadata = { name, labels: managedLabels };
    try {
      await maps.patch(name, { merge: { metadata, data: { [entryOf(key)]: value } } }, { signal });
    } catch (error) {
      if (!isNotFound(error)) throw error;
      if (value !== null) await maps.create({ metadata, data: { [entryOf(key)]: value } }, { signal });
    }
  }

  return {
    has: (key) => cached(key) !== undefined,
    async set(key, value, signal) {
      if (cached(key) !== value) await write(key, value, signal);
    },
    remove: (key, signal) => write(key, null, signal),
    changedIn({ metadata, data = {} }, other) {
      if (metadata.name !== name || metadata.namespace !== maps.namespace) return [];
      const changed = Object.keys(data).filter(
        (entry) => /^[^.]+\../.test(entry) && data[entry] !== other?.data?.[entry],
      );
      return changed.map((entry) => entry.replace(".", "/"));
    },
  };
}
