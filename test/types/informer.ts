import type { Client, Stored } from "kubewire/client";
import { Binding, ConfigMap, Node, Pod } from "kubewire/core/v1";
import {
  addFinalizer,
  createInformer,
  createWorkQueue,
  setCondition,
  withOwner,
  type Informer,
} from "kubewire/informer";
import type { Condition } from "kubewire/meta/v1";

declare const client: Client;
declare const pod: Stored<typeof Pod>;
const pods = client.resource(Pod, { allNamespaces: true });

export const informer: Informer<Stored<typeof Pod>, "node"> = createInformer(pods, {
  indexes: { node: ({ spec }) => spec?.nodeName },
  transform: ({ metadata }) => void delete metadata.managedFields,
});
informer.on("update", (now, before) => now.spec?.containers[0]?.image === before.metadata.namespace);
informer.on("delete", (_, wasMissed) => wasMissed satisfies boolean);
informer.byIndex("node", "worker-1");
// @ts-expect-error there is no such index
informer.byIndex("zone", "a");
// @ts-expect-error there is no such event
informer.on("added", () => {});
// @ts-expect-error a pod has no data
informer.on("add", ({ data }) => data);
// @ts-expect-error only an update is sure to have a previous object
informer.on("change", (_, previous) => previous.metadata);
// @ts-expect-error the object may be missing
export const found: Pod = informer.get("a", "shop");

const slim = createInformer(pods, {
  transform: ({ apiVersion, kind, metadata, spec }) => ({ apiVersion, kind, metadata, node: spec?.nodeName }),
  indexes: { node: ({ node }) => node },
});
export const nodes: (string | undefined)[] = slim.byIndex("node", "a").map(({ node }) => node);
// @ts-expect-error the transform dropped the spec
slim.list().map(({ spec }) => spec);
// @ts-expect-error a transform must keep the metadata
createInformer(pods, { transform: ({ spec }) => ({ spec }) });
// @ts-expect-error an index gives strings
createInformer(pods, { indexes: { count: ({ spec }) => spec?.containers.length } });
// @ts-expect-error bindings cannot be watched
createInformer(client.resource(Binding));
// @ts-expect-error only the metadata is cached
createInformer(pods.metadataOnly()).on("add", ({ spec }) => spec);

// @ts-expect-error the queue takes keys
createWorkQueue(() => {}).add(pod);

await addFinalizer(pods, pod, "example.com/a");
await addFinalizer(client.resource(Node), await client.resource(Node).get("a"), "example.com/a");
// @ts-expect-error that handle cannot write
await addFinalizer(pods.metadataOnly(), pod, "example.com/a");

await client.resource(ConfigMap).create(withOwner({ metadata: { name: "a" }, data: {} }, pod));
// @ts-expect-error an owner has a uid
withOwner({}, { apiVersion: "v1", kind: "Pod", metadata: { name: "a" } });

const ready = { type: "Ready", status: "True", reason: "Up" } as const;
export const conditions: Condition[] = setCondition(undefined, ready);
pod.status = { conditions: setCondition(pod.status?.conditions, ready) };
// @ts-expect-error a status is a word
setCondition(conditions, { ...ready, status: true });
