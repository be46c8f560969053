import { clone, select } from "kubewire";
import type { Client } from "kubewire/client";
import { Node, Pod, PodList, Secret } from "kubewire/core/v1";
import { createInformer } from "kubewire/informer";

declare const client: Client;
declare const bytes: Uint8Array;

const pods = client.resource(Pod);
const brief = pods.select({ metadata: { labels: true }, status: { phase: true, containerStatuses: { ready: true } } });
const pod = await brief.get("a");
pod.metadata.name satisfies string;
pod.metadata.namespace satisfies string;
pod.metadata.labels?.["app"] satisfies string | undefined;
pod.status?.containerStatuses?.[0]?.ready satisfies boolean | undefined;
// @ts-expect-error not selected
void pod.spec;
// @ts-expect-error not selected
void pod.metadata.annotations;
// @ts-expect-error not selected
void pod.status?.containerStatuses?.[0]?.name;
// @ts-expect-error it would erase the rest
await pods.replace(pod);
// @ts-expect-error so would a copy
await pods.replace({ ...clone(pod), metadata: { ...pod.metadata } });
// @ts-expect-error the handle only reads
void brief.replace;
await pods.replace(await pods.get("a"));

// @ts-expect-error misspelt
pods.select({ sttus: true });
// @ts-expect-error misspelt beside a right one
pods.select({ status: { phase: true, containerStatuses: { ready: true, redy: true } } });
// @ts-expect-error a string has no fields
pods.select({ spec: { nodeName: { length: true } } });

const lean = await pods.select({ metadata: { managedFields: false } }).get("a");
lean.spec?.containers[0]?.name satisfies string | undefined;
lean.metadata.labels satisfies object | undefined;
// @ts-expect-error left out
void lean.metadata.managedFields;

const informer = createInformer(client.resource(Secret, { allNamespaces: true }).select({ data: false }));
informer.get("a", "b")?.type satisfies string | undefined;
// @ts-expect-error left out
void informer.get("a", "b")?.data;
createInformer(client.resource(Node).select({ metadata: { labels: { zone: true } } })).list()[0]?.metadata.labels
  ?.zone satisfies string | undefined;

const { items } = select(PodList, { items: { spec: { nodeName: true } } }).fromProtobuf(bytes);
items[0]?.spec?.nodeName satisfies string | undefined;
// @ts-expect-error not selected
void items[0]?.metadata;
// @ts-expect-error it would erase the rest
await pods.replace(items[0]!);
// @ts-expect-error misspelt
select(PodList, { items: { spec: { nodeName: true, nodeNam: true } } });
