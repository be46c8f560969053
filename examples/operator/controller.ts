import type { Client } from "kubewire/client";
import { generationChanged, type Manager } from "kubewire/controller";
import { ConfigMap } from "kubewire/core/v1";
import { controllerKey, keyOf, setCondition } from "kubewire/informer";
import { Playlist } from "./generated/media.example.com/v1.js";
import { managedLabels } from "./labels.js";
import { createIndex } from "./playlist-index.js";
import { syncTracks } from "./tracks.js";

/** Someone else's ConfigMaps are not watched, so a taken name is polled. */
const takenRetryMs = 5000;

export function addController(manager: Manager, client: Client, indexNamespace: string): void {
  const maps = manager.informer(ConfigMap, { labelSelector: managedLabels });
  const tracksOf = maps.addIndex((map) => controllerKey(map, Playlist));
  const index = createIndex(client.resource(ConfigMap, { namespace: indexNamespace }), maps);

  manager.controller(Playlist, {
    concurrency: 4,
    filter: generationChanged,
    owns: [maps],
    watches: [{ source: maps, keys: index.changedIn }],
    async reconcile(playlist, context) {
      const { setStatus, event, signal } = context;
      const taken = await syncTracks(client, playlist, tracksOf(keyOf(playlist)), context);
      await index.set(keyOf(playlist), `${playlist.spec.tracks?.length ?? 0}`, signal);

      const problem = taken.length > 0 && `not ours: ${taken.join(", ")}`;
      if (problem) event("Warning", "NameTaken", problem);
      const conditions = setCondition(playlist.status?.conditions, {
        type: "Ready",
        observedGeneration: playlist.metadata.generation,
        ...(problem
          ? { status: "False", reason: "NameTaken", message: problem }
          : { status: "True", reason: "Synced" }),
      });
      await setStatus({ conditions });
      return problem ? { requeueAfterMs: takenRetryMs } : undefined;
    },
    // The garbage collector deletes the tracks.
    finalizer: {
      name: "media.example.com/index",
      cleanUp: (playlist, { signal }) => index.remove(keyOf(playlist), signal),
    },
    // Someone may have removed the finalizer by hand.
    async onGone(key, { signal }) {
      if (index.has(key)) await index.remove(key, signal);
    },
  });
}
