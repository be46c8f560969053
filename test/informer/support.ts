import type { Fetch, FetchReply, ListWatcher, StoredObject } from "kubewire/client";
import { ConfigMap } from "kubewire/core/v1";
import { createInformer, keyOf, type Informer, type InformerOptions } from "kubewire/informer";
import { expect, onTestFinished } from "vitest";
import { freshClient } from "../client/support.js";
import type { Cluster } from "../support/cluster.js";
import { startProxy } from "../support/proxy.js";
import type { SharedCluster } from "../support/shared-cluster.js";

export const namesOf = (objects: StoredObject[]) => objects.map(({ metadata }) => metadata.name).sort();
export const byKey = (objects: StoredObject[]) => Object.fromEntries(objects.map((object) => [keyOf(object), object]));

/** An informer that is stopped after the test, and the errors that it reported. */
export function informerOn(source: ListWatcher<any>, options: InformerOptions<any, any, string> = {}) {
  const errors: any[] = [];
  const informer = createInformer(source, { onError: (error) => errors.push(error), ...options });
  onTestFinished(informer.stop);
  return { informer, errors, ...record(informer) };
}

/** Logs the handlers' events and replays them. `faults` lists those that do not follow from the ones before. */
export function record(informer: Informer<any>) {
  const events: string[] = [];
  const faults: string[] = [];
  const replayed = new Map<string, StoredObject>();
  const note = (type: string, object: StoredObject, isConsistent: (known?: StoredObject) => boolean) => {
    events.push(`${type} ${object.metadata.name}`);
    if (!isConsistent(replayed.get(keyOf(object)))) faults.push(events.at(-1)!);
    if (type.endsWith("delete")) replayed.delete(keyOf(object));
    else replayed.set(keyOf(object), object);
  };
  const follows = (object: StoredObject, known?: StoredObject) =>
    known?.metadata.uid === object.metadata.uid && +known.metadata.resourceVersion <= +object.metadata.resourceVersion;
  informer.on("add", (object) => note("add", object, (known) => !known));
  informer.on("update", (object, previous) =>
    note(object === previous ? "resync" : "update", object, (known) => known === previous && follows(object, known)),
  );
  informer.on("delete", (object, wasMissed) =>
    note(wasMissed ? "missed delete" : "delete", object, (known) => follows(object, known)),
  );
  return { events, faults, replayed };
}

/** `direct` writes ConfigMaps. `faulty` reads them through a proxy, and `tamper.reply` may answer in the server's place. */
export async function setUp(cluster: SharedCluster, encoding?: "json") {
  const proxy = await startProxy(cluster.port);
  onTestFinished(() => proxy.stop());
  const { client, namespace } = await freshClient(cluster);
  const queries: URLSearchParams[] = [];
  const tamper: { reply?(query: URLSearchParams): FetchReply | void | Promise<FetchReply | void> } = {};
  const wrapFetch =
    (next: Fetch): Fetch =>
    async (url, init) => {
      const { pathname, searchParams } = new URL(url);
      if (!pathname.endsWith("/configmaps")) return next(url, init);
      queries.push(searchParams);
      return (await tamper.reply?.(searchParams)) ?? next(`${url.split("?")[0]}?${searchParams}`, init);
    };
  const behind = await freshClient(cluster, { server: proxy.url, wrapFetch, encoding });
  const direct = client.resource(ConfigMap);
  const add = (name: string, labels?: Record<string, string>, text = "") =>
    direct.create({ metadata: { name, labels }, data: { text } });
  const faulty = behind.client.resource(ConfigMap, { namespace });
  return { proxy, client, namespace, direct, add, faulty, faultyClient: behind.client, queries, tamper };
}

export function purposeOf(query: URLSearchParams) {
  if (query.has("watch")) return query.has("sendInitialEvents") ? "stream" : "watch";
  return query.get("limit") === "10000" ? "bulk" : query.has("limit") ? "page" : "list";
}

const statusOf = (code: number, more = {}) => ({ apiVersion: "v1", kind: "Status", status: "Failure", code, ...more });

export const statusReply = (code: number, headers = {}) => Response.json(statusOf(code), { status: code, headers });

/** A watch that ends after one event. Without its newline, the event would count as cut off. */
export const watchOf = (event: object) =>
  new Response(`${JSON.stringify(event)}\n`, { headers: { "content-type": "application/json" } });

export const errorEvent = (code: number, more = {}) => watchOf({ type: "ERROR", object: statusOf(code, more) });

/** After this, the server has no history: every earlier version and continue token is expired. */
export async function forgetHistory(cluster: Cluster) {
  const { metadata } = JSON.parse(await cluster.kubectl("create", "namespace", `marker-${Date.now()}`, "-ojson"));
  const body = JSON.stringify({ revision: metadata.resourceVersion, physical: true });
  expect((await fetch(`${cluster.etcdUrl}/v3/kv/compaction`, { method: "POST", body })).status).toBe(200);
  await cluster.restartApiServer();
}
