import { isDeepStrictEqual } from "node:util";
import { isNotFound, type Client, type Stored } from "kubewire/client";
import { ConfigMap } from "kubewire/core/v1";
import { isOwnedBy, keyOf, matchesLabels, withOwner, type Informer } from "kubewire/informer";
import type { Playlist } from "./generated/media.example.com/v1.js";
import { managedLabels } from "./labels.js";

/** The operator's ConfigMaps, indexed by the key of their Playlist. */
export type ConfigMapCache = Informer<Stored<typeof ConfigMap>, "playlist">;

/** A track's name has no dot, so no two tracks share a ConfigMap's name. */
function wantedData({ metadata, spec }: Stored<typeof Playlist>): Map<string, Record<string, string>> {
  return new Map(
    spec.tracks?.map(({ name, length: { seconds, frames } }, position) => [
      `${metadata.name}.${name}`,
      { position: `${position}`, ...(seconds === undefined ? { frames: `${frames}` } : { seconds: `${seconds}` }) },
    ]),
  );
}

/** Keeps one owned ConfigMap per track. Gives the names that someone else's ConfigMaps have taken. */
export async function syncTracks(
  client: Client,
  cache: ConfigMapCache,
  playlist: Stored<typeof Playlist>,
): Promise<string[]> {
  const { namespace } = playlist.metadata;
  const maps = client.resource(ConfigMap, { namespace });
  const wanted = wantedData(playlist);
  const taken: string[] = [];
  for (const [name, data] of wanted) {
    const existing = cache.get(name, namespace) ?? (await maps.getIfExists(name));
    if (!existing) await maps.create(withOwner({ metadata: { name, labels: managedLabels }, data }, playlist));
    else if (!isOwnedBy(existing, playlist)) taken.push(name);
    else if (!isDeepStrictEqual(existing.data, data) || !matchesLabels(existing, managedLabels)) {
      const labels = { ...existing.metadata.labels, ...managedLabels };
      await maps.replace({ ...existing, metadata: { ...existing.metadata, labels }, data });
    }
  }
  for (const map of cache.byIndex("playlist", keyOf(playlist))) {
    const { name, uid } = map.metadata;
    if (wanted.has(name) || !isOwnedBy(map, playlist)) continue;
    await maps.delete(name, { preconditions: { uid } }).catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
    });
  }
  return taken;
}
