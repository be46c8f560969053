import { setTimeout as sleep } from "node:timers/promises";
import { isForbidden, type Client } from "kubewire/client";
import { ConfigMap, Secret } from "kubewire/core/v1";
import { isConditionTrue } from "kubewire/informer";
import { Playlist } from "./generated/media.example.com/v1.js";
import { Playlist as AlphaPlaylist } from "./generated/media.example.com/v1alpha1.js";
import { managedLabels } from "./labels.js";

async function until(what: string, isDone: () => Promise<unknown>): Promise<void> {
  for (const deadline = Date.now() + 60_000; !(await isDone()); await sleep(100)) {
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
  }
}

/** Takes one Playlist through its life against a running operator, and prints what happens. */
export async function tour(client: Client): Promise<void> {
  const [playlists, alphaPlaylists] = [client.resource(Playlist), client.resource(AlphaPlaylist)];
  const maps = client.resource(ConfigMap, { allNamespaces: true });
  async function showConfigMaps(): Promise<void> {
    for (const { metadata, data = {} } of (await maps.list({ labelSelector: managedLabels })).items) {
      console.log(`  ConfigMap ${metadata.namespace}/${metadata.name} ${JSON.stringify(data)}`);
    }
  }
  const playlist: AlphaPlaylist = {
    metadata: { name: "morning" },
    spec: {
      secretName: "licence",
      tracks: [
        { name: "intro", length: { value: 90, unit: "seconds" } },
        { name: "jingle", length: { value: 240, unit: "frames" } },
      ],
    },
  };

  console.log("Creating a v1alpha1 Playlist that names a missing Secret:");
  await alphaPlaylists.create(playlist).catch((error: unknown) => {
    if (!isForbidden(error)) throw error;
    console.log(`  ${error.status.message}`);
  });

  console.log("Creating the Secret and the Playlist, and reading it as v1:");
  await client.resource(Secret).create({ metadata: { name: "licence" } });
  await alphaPlaylists.create(playlist);
  await until("it is ready", async () => isConditionTrue((await playlists.get("morning")).status?.conditions, "Ready"));
  const { spec, status } = await playlists.get("morning");
  console.log(`  tracks ${JSON.stringify(spec.tracks)}\n  Ready at generation ${status?.observedGeneration}`);
  await showConfigMaps();

  console.log("Deleting it:");
  await playlists.delete("morning");
  await until("it is gone", async () => !(await playlists.getIfExists("morning")));
  const tracks = maps.inNamespace(client.namespace);
  await until(
    "its tracks are gone",
    async () => (await tracks.list({ labelSelector: managedLabels })).items.length === 0,
  );
  await showConfigMaps();
}
