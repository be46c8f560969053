import type { Client } from "kubewire/client";
import { createManager, type Manager, type ManagerOptions } from "kubewire/controller";
import { secretNames, validatePlaylists } from "./admission.js";
import { addController } from "./controller.js";
import { convertPlaylists } from "./conversion.js";
import { Playlist } from "./generated/media.example.com/v1.js";

/** The Lease and the index are in the client's namespace, which in a pod is the pod's. */
export function createOperator(client: Client, options: Omit<ManagerOptions, "name"> = {}): Manager {
  const manager = createManager(client, { name: "playlist-operator", ...options });
  manager.webhook("/convert", convertPlaylists);
  manager.webhook("/validate", validatePlaylists(client, secretNames(manager)));
  manager.migrateStorage(Playlist);
  addController(manager, client, client.namespace);
  return manager;
}
