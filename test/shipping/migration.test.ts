import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import type { Client, Fetch } from "kubewire/client";
import { createManager, migrateStorage } from "kubewire/controller";
import { startOperator } from "kubewire/testing";
import { allow, createValidatingWebhook, deny } from "kubewire/webhook";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { failure, freshClient } from "../client/support.js";
import { recordLog } from "../controller/support.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { newKind, newName } from "./support.js";

describe.runIf(has("cluster"))("storage migration", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster()));

  /** Twelve boxes that were applied in v1, in two namespaces, and a CRD that now stores v2. */
  async function setUp({ inManager = false } = {}) {
    const { V1, V2, crd, storingV2, onlyV2, conversion } = newKind();
    const { logger, problems } = recordLog();
    const refused = new Set<string>();
    function create(client: Client) {
      const manager = createManager(client, { name: "boxer", logger });
      manager.webhook("/convert", conversion);
      manager.webhook(
        "/validate",
        createValidatingWebhook(V2, ({ name }) => (refused.has(name!) ? deny("not now") : allow())),
      );
      if (inManager) manager.migrateStorage(V2);
      return manager;
    }
    const server = { ...cluster, certFile: cluster.caFile };
    const { client, stop } = await startOperator(create, { server, crds: [crd], namespace: newName() });
    onTestFinished(stop);
    const namespaces = [client.namespace, (await freshClient(cluster)).namespace];
    for (let size = 0; size < 12; size++) {
      const box = { metadata: { name: `box-${size}` }, spec: { size, note: "old" } };
      await client.resource(V1, { namespace: namespaces[size % 2] }).apply(box, { fieldManager: "user" });
    }
    const crds = client.resource(CustomResourceDefinition);
    const store = ({ spec: { versions } }: typeof crd) =>
      crds.patch(crd.metadata.name, { merge: { spec: { versions } } });
    const storedVersions = async () => (await crds.get(crd.metadata.name)).status!.storedVersions;
    await store(storingV2);

    /** The versions of the objects as etcd has them. */
    async function inEtcd() {
      const prefix = `/registry/${V1.group}/boxes`;
      const body = JSON.stringify({ key: btoa(`${prefix}/`), range_end: btoa(`${prefix}0`) });
      const { kvs } = await (await fetch(`${cluster.etcdUrl}/v3/kv/range`, { method: "POST", body })).json();
      return [...new Set(kvs.map(({ value }: any) => JSON.parse(atob(value)).apiVersion))];
    }
    return { client, V2, crd, storingV2, onlyV2, store, storedVersions, inEtcd, refused, problems };
  }

  /** A client that runs `before` ahead of each write to a box. */
  async function interfering(before: (count: number) => unknown) {
    let count = 0;
    const wrapFetch =
      (next: Fetch): Fetch =>
      async (url, init) => {
        if (init.method === "PATCH" && url.includes("/boxes/")) await before(++count);
        return next(url, init);
      };
    return (await freshClient(cluster, { wrapFetch })).client;
  }

  test("can be interrupted and run again, after which the old version can go and applies still work", async () => {
    const { client, V2, onlyV2, storedVersions, inEtcd } = await setUp();
    const interrupt = new AbortController();
    const interrupted = await interfering((count) => count === 7 && interrupt.abort(new Error("interrupted")));
    expect((await failure(migrateStorage(interrupted, V2, { signal: interrupt.signal }))).message).toBe("interrupted");
    expect(await storedVersions()).toEqual(["v1", "v2"]);

    const boxes = client.resource(V2);
    const unkind = await interfering(async (count) => {
      if (count !== 1) return;
      await boxes.delete("box-8");
      await boxes.patch("box-6", { merge: { spec: { replicas: 60 } } });
    });
    expect(await migrateStorage(unkind, V2)).toMatchObject({ version: "v2", dropped: ["v1"] });
    expect(await storedVersions()).toEqual(["v2"]);
    expect(await inEtcd()).toEqual([V2.apiVersion]);
    expect(await migrateStorage(client, V2)).toEqual({ version: "v2", dropped: [], written: 0 });

    await client.applyManifest([onlyV2], { fieldManager: "kubewire-testing", force: true });
    expect((await boxes.get("box-6")).spec).toEqual({ replicas: 60, note: "old" });
    // Not through kubewire's client, which would repair the entries itself.
    const reply = await cluster.request(
      `/apis/${V2.apiVersion}/namespaces/${client.namespace}/boxes/box-2?fieldManager=user`,
      {
        method: "PATCH",
        headers: { "content-type": "application/apply-patch+yaml" },
        body: V2.toJson({ metadata: { name: "box-2" }, spec: { replicas: 2 } }),
      },
    );
    expect(JSON.parse(`${reply.body}`).spec, `${reply.body}`).toEqual({ replicas: 2 });
  });

  test("names an object that is refused, migrates the others, and keeps the old version", async () => {
    const { client, V2, storedVersions, refused } = await setUp();
    refused.add("box-0");
    const { message } = await failure(migrateStorage(client, V2));
    expect(message).toMatch(/^1 of 12 boxes cannot be migrated, such as .*box-0: .*not now/);
    expect(await storedVersions()).toEqual(["v1", "v2"]);
    expect((await client.resource(V2).get("box-2")).metadata.managedFields![0].apiVersion).toBe(V2.apiVersion);
  });

  test("starts over if the storage version is changed back meanwhile", async () => {
    const { V2, crd, store, inEtcd } = await setUp();
    const client = await interfering((count) => count === 7 && store(crd));
    expect(await migrateStorage(client, V2)).toMatchObject({ version: "v1", dropped: ["v2"] });
    expect(await inEtcd()).toEqual([`${V2.group}/v1`]);
  });

  test("runs in a manager, with the manager's rights, when the CRD changes", async () => {
    const { V2, storedVersions, inEtcd, problems } = await setUp({ inManager: true });
    await expect.poll(storedVersions, { ...patiently, interval: 200 }).toEqual(["v2"]);
    expect(await inEtcd()).toEqual([V2.apiVersion]);
    expect(JSON.stringify(problems().map(({ error }) => `${error}`))).not.toMatch(/forbidden/i);
  });
});
