// One ConfigMap lists every Playlist. An owner reference cannot cross namespaces, so a finalizer removes the entries.
import { isNotFound, type ResourceClient } from "kubewire/client";
import type { ConfigMap } from "kubewire/core/v1";
import { managedLabels } from "./labels.js";

export const indexName = "playlists";

/** A ConfigMap's key cannot hold a slash, and a namespace cannot hold a dot. */
export const entryOf = (playlistKey: string): string => playlistKey.replace("/", ".");
export const playlistKeyOf = (entry: string): string => entry.replace(".", "/");

/** `null` removes the entry. A merge patch touches only that entry, so concurrent reconciles do not conflict. */
export async function writeEntry(
  maps: ResourceClient<typeof ConfigMap>,
  entry: string,
  value: string | null,
): Promise<void> {
  const metadata = { name: indexName, labels: managedLabels };
  try {
    await maps.patch(indexName, { merge: { metadata, data: { [entry]: value } } });
  } catch (error) {
    if (!isNotFound(error)) throw error;
    if (value !== null) await maps.create({ metadata, data: { [entry]: value } });
  }
}
