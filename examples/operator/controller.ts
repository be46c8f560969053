import { isAlreadyExists, isConflict, type Client, type Stored } from "kubewire/client";
import { ConfigMap } from "kubewire/core/v1";
import {
  addFinalizer,
  controllerKey,
  createInformer,
  createWorkQueue,
  hasFinalizer,
  keyOf,
  removeFinalizer,
  setCondition,
  type ConditionChange,
} from "kubewire/informer";
import { Playlist } from "./generated/media.example.com/v1.js";
import { managedLabels } from "./labels.js";
import { entryOf, indexName, playlistKeyOf, writeEntry } from "./playlist-index.js";
import { syncTracks } from "./tracks.js";

export const finalizer = "media.example.com/index";

/** Someone else's ConfigMaps are not watched, so a taken name is polled. */
const takenRetryMs = 5000;

/** Resolves once the controller runs, with the function that stops it. */
export async function startController(client: Client, indexNamespace: string): Promise<() => Promise<void>> {
  const playlistApi = client.resource(Playlist, { allNamespaces: true });
  const indexApi = client.resource(ConfigMap, { namespace: indexNamespace });
  const playlists = createInformer(playlistApi);
  const maps = createInformer(client.resource(ConfigMap, { allNamespaces: true }), {
    labelSelector: managedLabels,
    indexes: { playlist: (map) => controllerKey(map, Playlist) },
  });

  /** The write carries the version that was read, so a stale status is refused. */
  async function writeStatus(playlist: Stored<typeof Playlist>, ready: Omit<ConditionChange, "type">): Promise<void> {
    const { generation: observedGeneration, namespace } = playlist.metadata;
    const conditions = setCondition(playlist.status?.conditions, { type: "Ready", observedGeneration, ...ready });
    if (conditions === playlist.status?.conditions) return;
    await playlistApi
      .inNamespace(namespace)
      .status.replace({ ...playlist, status: { observedGeneration, conditions } });
  }

  async function reconcile(key: string): Promise<void> {
    const playlist = playlists.getByKey(key);
    const entry = entryOf(key);
    const listed = maps.get(indexName, indexNamespace)?.data?.[entry];
    if (!playlist) {
      // Someone may have removed the finalizer by hand.
      if (listed !== undefined) await writeEntry(indexApi, entry, null);
    } else if (playlist.metadata.deletionTimestamp) {
      if (!hasFinalizer(playlist, finalizer)) return;
      // In this order, a crash between the two loses nothing. The garbage collector deletes the tracks.
      await writeEntry(indexApi, entry, null);
      await removeFinalizer(playlistApi, playlist, finalizer);
    } else if (!hasFinalizer(playlist, finalizer)) {
      // The change comes back as an event, and the work goes on from there.
      await addFinalizer(playlistApi, playlist, finalizer);
    } else {
      const taken = await syncTracks(client, maps, playlist);
      const count = `${playlist.spec.tracks?.length ?? 0}`;
      if (listed !== count) await writeEntry(indexApi, entry, count);
      if (taken.length === 0) return writeStatus(playlist, { status: "True", reason: "Synced" });
      queue.addAfter(key, takenRetryMs);
      await writeStatus(playlist, { status: "False", reason: "NameTaken", message: `not ours: ${taken.join(", ")}` });
    }
  }

  await Promise.all([playlists.start(), maps.start()]);
  const queue = createWorkQueue(reconcile, {
    concurrency: 4,
    onError(error, key) {
      // Those two mean only that a cache was behind; the queue tries again.
      if (!isConflict(error) && !isAlreadyExists(error)) console.error(`${key}:`, error);
    },
  });
  playlists.on("change", (playlist) => queue.add(keyOf(playlist)));
  maps.on("change", (map, previous) => {
    for (const owner of [map, previous].map((each) => each && controllerKey(each, Playlist))) {
      if (owner) queue.add(owner);
    }
    if (map.metadata.name !== indexName || map.metadata.namespace !== indexNamespace) return;
    for (const entry of Object.keys({ ...map.data, ...previous?.data })) {
      if (entry.includes(".") && map.data?.[entry] !== previous?.data?.[entry]) queue.add(playlistKeyOf(entry));
    }
  });

  return async () => {
    await queue.stop();
    await Promise.all([playlists.stop(), maps.stop()]);
  };
}
