import type { Client, StoredObject } from "kubewire/client";
import { Secret } from "kubewire/core/v1";
import { createInformer, type Informer } from "kubewire/informer";
import { allow, createValidatingWebhook, deny, type Webhook } from "kubewire/webhook";
import { Playlist } from "./generated/media.example.com/v1.js";

/** Which Secrets exist. Annotations go too, since kubectl copies a Secret's data into one. */
export const secretNames = (client: Client): Informer<StoredObject> =>
  createInformer(client.resource(Secret, { allNamespaces: true }).metadataOnly(), {
    transform: ({ apiVersion, kind, metadata: { name, namespace, uid, resourceVersion } }) => ({
      apiVersion,
      kind,
      metadata: { name, namespace, uid, resourceVersion },
    }),
  });

export function validatePlaylists(client: Client, secrets: Informer<StoredObject>): Webhook {
  return createValidatingWebhook(Playlist, async ({ object, oldObject, namespace, signal }) => {
    const name = object?.spec.secretName;
    // An unchanged reference passes, or a lost Secret would block the removal of the finalizer.
    if (!name || name === oldObject?.spec.secretName || secrets.get(name, namespace)) return allow();
    // The cache may not yet have a Secret that was created a moment ago.
    const found = await client.resource(Secret, { namespace }).metadataOnly().getIfExists(name, { signal });
    return found ? allow() : deny(`spec.secretName: there is no Secret "${name}" in the namespace "${namespace}"`);
  });
}
