// Generic code, frozen objects and the helpers' inference. The package's tests also compile this file with the oldest
// TypeScript, and with exactOptionalPropertyTypes.
import { clone, tagged, type ObjectOf } from "kubewire";
import { Deployment, StatefulSet } from "kubewire/apps/v1";
import type { Client, ResourceWith, Stored } from "kubewire/client";
import { Binding, ConfigMap, Node, Pod, Secret, Service } from "kubewire/core/v1";
import { createInformer, keyOf, setCondition, withOwner } from "kubewire/informer";
import { NodeMetrics, PodMetrics } from "kubewire/metrics/v1beta1";

declare const client: Client;
declare const owner: Stored<typeof Deployment>;
const options = { fieldManager: "me" };

const getEither = <K extends typeof Service | typeof Secret>(kind: K) =>
  client.resource(kind, { namespace: "a" }).get("a");

const scale = <K extends typeof Deployment | typeof StatefulSet>(kind: K) =>
  client.resource(kind).scale.patch("a", { merge: { spec: { replicas: 1 } } });

async function namesOf<K extends ResourceWith<"list" | "watch">>(kind: K) {
  // @ts-expect-error the constraint does not promise this verb
  await client.resource(kind).delete("a");
  // @ts-expect-error nor this subresource
  await client.resource(kind).status.get("a");
  createInformer(client.resource(kind)).on("add", (object) => keyOf(object));
  return (await client.resource(kind).list()).items.map(({ metadata }) => metadata.name);
}

async function recreate<K extends ResourceWith<"get" | "create" | "update" | "list", "Namespaced">>(
  kind: K,
  object: ObjectOf<K>,
) {
  const handle = client.resource(kind, { namespace: "a" });
  await client.resource(kind, { allNamespaces: true }).list();
  await handle.replace(await handle.get("a"));
  return (await handle.create(object)).metadata.uid;
}

export async function genericCode() {
  (await getEither(Secret)).data satisfies Record<string, string> | undefined;
  (await scale(Deployment)).spec.replicas satisfies number | undefined;
  const resolved = await client.resolve("deploy");
  await Promise.all([namesOf(Pod), namesOf(Node), namesOf(resolved), recreate(ConfigMap, {})]);
  // @ts-expect-error bindings cannot be listed
  await namesOf(Binding);
  // @ts-expect-error nodes have no namespace
  await recreate(Node, {});
  // @ts-expect-error a Secret has no status
  await client.resource(Secret).status.get("a");
}

export async function owners() {
  const [deployments, metadata] = [client.resource(Deployment), { name: "a" }];
  await deployments.apply(withOwner({ metadata, spec: { replicas: 1 } }, owner), options);
  // @ts-expect-error a misspelt field
  await deployments.apply(withOwner({ metadata, spec: { paused: true, replcas: 1 } }, owner), options);
  // @ts-expect-error a misspelt field
  await client.resource(ConfigMap).create(withOwner({ metadata, dta: {} }, owner));
  const free = withOwner({ metadata, data: { a: "b" } }, owner);
  await client.resource(ConfigMap).create({ ...withOwner({ metadata }, owner), data: free.data });
}

export async function manifests(untagged: ConfigMap) {
  await client.applyManifest(
    [tagged(ConfigMap, untagged), owner, { apiVersion: "v1", kind: "Secret", data: {} }],
    options,
  );
  // @ts-expect-error its type does not say what it is
  await client.applyManifest([untagged], options);
  // @ts-expect-error a misspelt field
  tagged(ConfigMap, { dta: {} });
  await client.resource(ConfigMap).apply(tagged(ConfigMap, { metadata: { name: "a", labels: { a: "b" } } }), options);
  // @ts-expect-error an applied object has a name
  await client.resource(ConfigMap).apply(tagged(ConfigMap, { metadata: {} }), options);
  // @ts-expect-error a misspelt field
  tagged(ConfigMap, { metadata: { name: "a", lables: {} } });
  return tagged(ConfigMap, {}).kind satisfies "ConfigMap";
}

export function optionalFields(): Deployment {
  const observedGeneration = owner.metadata.generation;
  const conditions = setCondition(owner.status?.conditions, {
    type: "A",
    status: "True",
    reason: "B",
    observedGeneration,
  });
  void client.resource(Pod).list({ labelSelector: owner.spec?.selector?.matchLabels });
  void client.resource(Deployment).status.apply({ metadata: { name: "a" }, status: { observedGeneration } }, options);
  return { status: { observedGeneration, conditions } };
}

export async function cachedObjects() {
  const pods = client.resource(Pod);
  const pod = createInformer(pods).get("a")!;
  // @ts-expect-error it is frozen
  pod.metadata.name = "b";
  // @ts-expect-error at every depth
  pod.spec!.containers[0]!.image = "b";
  // @ts-expect-error in maps
  pod.metadata.labels!["a"] = "b";
  // @ts-expect-error and in arrays
  pod.spec!.containers.push({ name: "b" });
  const passes: [Pod, Stored<typeof Pod>] = [pod, pod];
  await pods.replace({ ...pod, metadata: { ...pod.metadata, finalizers: pod.metadata.finalizers?.toSorted() } });
  const copy = clone(pod);
  copy.metadata.labels = { a: "b" };
  copy.spec!.containers.push({ name: "b" });
  copy.spec!.containers.forEach((container) => (container.image = "b"));
  return [passes, await pods.replace(copy), <T>(value: T): T => clone(value)];
}

export async function metrics() {
  (await client.resource(PodMetrics, { allNamespaces: true }).list()).items satisfies PodMetrics[];
  (await client.resource(NodeMetrics).get("a")).window satisfies string;
  // @ts-expect-error metrics cannot be watched
  client.resource(NodeMetrics).watch();
}
