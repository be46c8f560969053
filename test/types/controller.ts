import { Deployment } from "kubewire/apps/v1";
import type { Client, ResourceWith } from "kubewire/client";
import { createManager, electLeader, generationChanged, type Context, type Manager } from "kubewire/controller";
import { Binding, ConfigMap, Namespace, Secret, Service } from "kubewire/core/v1";
import { keyOf, setCondition } from "kubewire/informer";
import { Registry } from "prom-client";
import { Playlist } from "../../examples/operator/generated/media.example.com/v1.js";

declare const client: Client;
const manager = createManager(client, { name: "a", logger: console, metrics: { registry: new Registry() } });
const secrets = manager.informer(Secret, {
  metadataOnly: true,
  transform: ({ metadata }) => delete metadata.annotations,
});
const bySecret = manager.informer(Playlist).addIndex(({ spec }) => spec.secretName);

manager.controller(Playlist, {
  filter: generationChanged,
  owns: [
    Service,
    manager.informer(ConfigMap, { labelSelector: "a" }),
    { source: Deployment, filter: (now, before) => now.status?.readyReplicas !== before?.status?.readyReplicas },
  ],
  watches: [
    { source: secrets, keys: ({ metadata }) => bySecret(metadata.name) },
    { source: ConfigMap, filter: ({ data }) => data !== undefined, keys: (map) => [keyOf(map), map.data?.["key"]] },
  ],
  finalizer: { name: "example.com/a", cleanUp: ({ spec }) => (spec.tracks ? { requeueAfterMs: 1 } : undefined) },
  async reconcile(playlist, { apply, setStatus, event }) {
    const { spec } = await apply(Deployment, { metadata: { name: "a" }, spec: { replicas: 1 } });
    spec?.replicas satisfies number | undefined;
    const conditions = setCondition(playlist.status?.conditions, { type: "Ready", status: "True", reason: "Up" });
    await setStatus({ ...playlist.status, conditions });
    event("Normal", "Synced", "done");
    // @ts-expect-error the object is shared
    playlist.spec.secretName = "a";
    // @ts-expect-error a misspelt field
    await apply(Deployment, { metadata: { name: "a" }, spec: { replica: 1 } });
    // @ts-expect-error a child has a name
    await apply(ConfigMap, { data: {} });
    // @ts-expect-error the status has no such field
    await setStatus({ url: "" });
    // @ts-expect-error there are two types
    event("Error", "Failed", "");
    if (spec) return { requeueAfterMs: 1000 };
  },
});

manager.controller(ConfigMap, {
  // @ts-expect-error only the metadata is cached
  watches: [{ source: secrets, keys: ({ data }) => data }],
  // @ts-expect-error a ConfigMap has no status
  reconcile: (_, { setStatus }) => setStatus({}),
});
// @ts-expect-error a watch says what to reconcile
manager.controller(Namespace, { watches: [{ source: Secret }], reconcile() {} });
// @ts-expect-error bindings cannot be watched
manager.controller(Binding, { reconcile() {} });
// @ts-expect-error the unit is in the name
manager.controller(Namespace, { reconcile: () => ({ requeueAfter: 1 }) });
// @ts-expect-error the manager starts and stops it
secrets.stop();

manager.controller(await client.resolve("widgets"), { reconcile: (_, { setStatus }) => setStatus({ any: 1 }) });

export const markReady = ({ setStatus }: Context<typeof Deployment>): Promise<void> => setStatus({ replicas: 1 });

export function logChanges<K extends ResourceWith<"list" | "watch">>(on: Manager, kind: K): void {
  on.controller(kind, { reconcile: ({ metadata }, { log }) => log.info("changed", { uid: metadata.uid }) });
}

await client.applyManifest(manager.rbac(), { fieldManager: "a" });
await electLeader(client, { name: "a", namespace: undefined }, async (signal) => signal.throwIfAborted());

manager.controller(Secret, {
  select: { metadata: { annotations: true } },
  owns: [{ source: Deployment, optional: true }],
  prune: true,
  filter: ({ metadata }) => metadata.annotations !== undefined,
  // @ts-expect-error the data is not selected
  finalizer: { name: "example.com/a", cleanUp: ({ data }) => void data },
  reconcile(secret) {
    secret.metadata.annotations?.["a"] satisfies string | undefined;
    secret.metadata.namespace satisfies string;
    // @ts-expect-error the data is not selected
    void secret.data;
  },
});
// @ts-expect-error a misspelt field
manager.controller(Secret, { select: { dta: true }, reconcile() {} });
// @ts-expect-error only the metadata is cached
manager.controller(Deployment, { metadataOnly: true, reconcile: ({ spec }) => void spec });
manager.controller(Deployment, {
  transform: ({ apiVersion, kind, metadata, spec }) => ({ apiVersion, kind, metadata, size: spec?.replicas ?? 1 }),
  reconcile: ({ size }, { setStatus }) => setStatus({ replicas: size }),
});
const replicas = manager.informer(Deployment, { select: { spec: { replicas: true } }, optional: true });
replicas.get("a")?.spec?.replicas satisfies number | undefined;
// @ts-expect-error the template is not selected
void replicas.get("a")?.spec?.template;
