import { isNotFound, type Client, type Stored } from "kubewire/client";
import { NameTakenError, type Context } from "kubewire/controller";
import { ConfigMap } from "kubewire/core/v1";
import { isOwnedBy } from "kubewire/informer";
import type { Playlist } from "./generated/media.example.com/v1.js";
import { managedLabels } from "./labels.js";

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
  playlist: Stored<typeof Playlist>,
  cached: Stored<typeof ConfigMap>[],
  { apply, signal }: Context<typeof Playlist>,
): Promise<string[]> {
  const wanted = wantedData(playlist);
  const existing = new Map(cached.filter((map) => isOwnedBy(map, playlist)).map((map) => [map.metadata.name, map]));
  const taken: string[] = [];
  for (const [name, data] of wanted) {
    // A Playlist may have a thousand tracks, and each apply is a request.
    if (Object.entries(data).every(([key, value]) => existing.get(name)?.data?.[key] === value)) continue;
    await apply(ConfigMap, { metadata: { name, labels: managedLabels }, data }).catch((error: unknown) => {
      if (!(error instanceof NameTakenError)) throw error;
      taken.push(name);
    });
  }
  const maps = client.resource(ConfigMap, { namespace: playlist.metadata.namespace });
  for (const [name, { metadata }] of existing) {
    if (wanted.has(name)) continue;
    await maps.delete(name, { preconditions: { uid: metadata.uid }, signal }).catch((error: unknown) => {
      if (!isNotFound(error)) throw error;
    });
  }
  return taken;
}
