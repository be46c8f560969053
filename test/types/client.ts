import { Deployment } from "kubewire/apps/v1";
import { SelfSubjectReview } from "kubewire/authentication/v1";
import {
  connect,
  isNotFound,
  isRolledOut,
  type ApiError,
  type Client,
  type ListWatcher,
  type Stored,
  type StoredObject,
} from "kubewire/client";
import { ComponentStatus, ConfigMap, Namespace, Node, Pod, PodList, ServiceAccount } from "kubewire/core/v1";
import type { ObjectMeta } from "kubewire/meta/v1";
import { jsonKind } from "kubewire/runtime";

declare const client: Client;
declare function expectType<T>(value: T): void;

const pods = client.resource(Pod, { namespace: "shop" });
const deployments = client.resource(Deployment);
const everywhere = client.resource(Pod, { allNamespaces: true });

// Results say what they are.
const [item] = (await pods.list()).items;
const { name, uid, resourceVersion, namespace } = item!.metadata;
expectType<["v1", "Pod", ...string[]]>([item!.apiVersion, item!.kind, name, uid, resourceVersion, namespace]);
expectType<Pod>(item!);
await pods.replace(item!);
// @ts-expect-error: a node has no namespace
expectType<string>((await client.resource(Node).get("a")).metadata.namespace);
// @ts-expect-error: a review is not stored
expectType<string>((await client.resource(SelfSubjectReview).create({})).metadata.uid);
// @ts-expect-error: only metadata
expectType((await pods.metadataOnly().get("a")).spec);
for await (const { object } of pods.watch()) expectType<Stored<typeof Pod>>(object);
for await (const event of pods.watch({ bookmarks: true })) {
  // @ts-expect-error: a bookmark has no name
  expectType<string>(event.object.metadata.name);
  if (event.type !== "BOOKMARK") expectType<string>(event.object.metadata.name);
}

// Scope
// @ts-expect-error: cluster-scoped
client.resource(Node, { namespace: "shop" });
// @ts-expect-error: cluster-scoped
client.resource(Node, { allNamespaces: true });
// @ts-expect-error: cluster-scoped
client.resource(Node).inNamespace("shop");
// @ts-expect-error: a name needs a namespace
await everywhere.get("a");
await everywhere.inNamespace("shop").get("a");
// @ts-expect-error: no REST path
client.resource(PodList);

// Verbs and subresources
// @ts-expect-error: namespaces have no deletecollection
await client.resource(Namespace).deleteCollection({ all: true });
// @ts-expect-error: get and list only
client.resource(ComponentStatus).watch();
// @ts-expect-error: create only
await client.resource(SelfSubjectReview).list();
// @ts-expect-error: no status
await client.resource(ConfigMap).status.get("a");
// @ts-expect-error: no scale
await pods.scale.get("a");
// @ts-expect-error: no log
deployments.logs("a");
// @ts-expect-error: no eviction
await deployments.evict("a");
// @ts-expect-error: not an object
pods.subresource("exec");
// @ts-expect-error: update only
await client.resource(Namespace).subresource("finalize").get("a");
await pods.subresource("resize").get("a");
await deployments.scale.update("a", (scale) => {
  scale.spec.replicas = 0;
});
expectType<string>((await client.resource(ServiceAccount).createToken("a")).status.token);

// Into a pod, waiting, tables and raw requests
expectType<{ exitCode: number; stdout: string }>(await pods.run("a", ["true"], { input: new Blob([]).stream() }));
const shell = await pods.exec("a", ["sh"], { stdin: true, tty: true });
await new Blob([]).stream().pipeTo(shell.stdin);
expectType<ReadableStream<string>>(shell.stdout.pipeThrough(new TextDecoderStream()));
// @ts-expect-error: a command is a list of words
await pods.run("a", "ls -l");
// @ts-expect-error: no exec
await deployments.run("a", ["true"]);
// @ts-expect-error: no proxy
await deployments.proxy("a", "/");
expectType<Response>(await client.resource(Node).proxy("a", "/healthz"));
expectType<"Deployment">((await deployments.waitFor("a", isRolledOut)).kind);
await pods.waitFor("a", ({ status }) => status?.podIP);
// @ts-expect-error: a name needs a namespace
await everywhere.waitFor("a", () => true);
// @ts-expect-error: only delete waits
await pods.deleteCollection({ all: true, wait: true });
expectType<string>((await everywhere.table()).rows[0]!.object.metadata.name);
expectType<Uint8Array>(await client.request("/openapi/v2", { as: "bytes" }));
for (const kind of [Namespace, ConfigMap]) await client.resource(kind, { namespace: "shop" }).get("a");

// Patches and applies
await pods.patch("a", { merge: { metadata: { labels: { old: null } } } });
await pods.patch("a", { strategic: { spec: { containers: [{ name: "a", $patch: "delete" }] } } });
await deployments.apply({ metadata: { name: "a" }, spec: { template: { spec: {} } } }, { fieldManager: "me" });
// @ts-expect-error: a JSON Patch is an array
await pods.patch("a", { json: { metadata: {} } });
// @ts-expect-error: a merge patch is not
await pods.patch("a", { merge: [{ op: "remove", path: "/a" }] });
// @ts-expect-error: one kind at a time
await pods.patch("a", { json: [], merge: {} });
// @ts-expect-error: a typo
await pods.patch("a", { merge: { spec: { nodeNam: "a" } } });
// @ts-expect-error: a typo
await deployments.apply({ metadata: { name: "a" }, spec: { replica: 1 } }, { fieldManager: "me" });
// @ts-expect-error: no name
await deployments.apply({ metadata: {} }, { fieldManager: "me" });
// @ts-expect-error: no manager
await deployments.apply({ metadata: { name: "a" } }, {});

// A custom kind
type Widget = { apiVersion?: "example.com/v1"; kind?: "Widget"; metadata?: ObjectMeta; spec: { size: number } };
const facts = {
  apiVersion: "example.com/v1",
  group: "example.com",
  version: "v1",
  kind: "Widget",
  plural: "widgets",
  scope: "Namespaced",
  verbs: ["get", "list", "patch", "watch"],
  allNamespacesVerbs: ["list", "watch"],
  contentTypes: ["application/json"],
  subresources: {},
} as const;
const widgets = client.resource(jsonKind<Widget, typeof facts>(facts));
expectType<number>((await widgets.patch("a", { merge: { spec: { size: 1 } } })).spec.size);
// @ts-expect-error: the server has no strategic patch for custom resources
await widgets.patch("a", { strategic: { spec: { size: 1 } } });

// A discovered kind
const untyped = client.resource(await client.resolve("deploy"), { namespace: "shop" });
expectType<string>((await untyped.create({ metadata: { name: "a" }, spec: { any: ["thing"] } })).metadata.uid);
await untyped.apply({ metadata: { name: "a" }, spec: { replicas: 1 } }, { fieldManager: "me" });
await untyped.patch("a", { merge: { spec: { replicas: 1 } } });
await untyped.scale.get("a");
await untyped.waitFor("a", isRolledOut);

// Generic code can take any handle that lists and watches.
declare function first<T extends StoredObject>(source: ListWatcher<T>): T;
expectType<"Pod">(first(everywhere).kind);
expectType<"PartialObjectMetadata">(first(pods.metadataOnly()).kind);
expectType<number>(first(widgets).spec.size);

// A failed check leaves the error's type alone.
declare const error: ApiError;
if (!isNotFound(error)) expectType<string>(error.reason);

// @ts-expect-error: a token needs a server
await connect({ token: "a" });
