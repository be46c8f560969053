import type { Client, StoredObject } from "kubewire/client";
import type { Manager, SharedInformer } from "kubewire/controller";
import { Secret } from "kubewire/core/v1";
import { allow, createValidatingWebhook, deny, type Webhook } from "kubewire/webhook";
import { Playlist } from "./generated/media.example.com/v1.js";

/** Which Secrets exist. Annotations go too, since kubectl copies a Secret's data into one. */
export const secretNames = (manager: Manager): SharedInformer<StoredObject> =>
  manager.informer(Secret, {
    metadataOnly: true,
    transform({ metadata }) {
      delete metadata.annotations;
      delete metadata.managedFields;
    },
  });

export function validatePlaylists(client: Client, secrets: SharedInformer<StoredObject>): Webhook {
  return createValidatingWebhook(Playlist, async ({ object, oldObject, namespace, signal }) => {
    const name = object?.spec.secretName;
    // An unchanged reference passes, or a lost Secret would block the removal of the finalizer.
    if (!name || name === oldObject?.spec.secretName || secrets.get(name, namespace)) return allow();
    // The cache may not yet have a Secret that was created a moment ago.
    const found = await client.resource(Secret, { namespace }).metadataOnly().getIfExists(name, { signal });
    return found ? allow() : deny(`spec.secretName: there is no Secret "${name}" in the namespace "${namespace}"`);
  });
}
