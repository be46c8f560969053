// What an apply removes, and what it leaves, where the server alone would keep a field.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { Deployment } from "kubewire/apps/v1";
import { isConflict, isInvalid, type Client } from "kubewire/client";
import { ConfigMap, Secret } from "kubewire/core/v1";
import { beforeAll, describe, expect, test } from "vitest";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { failure, freshClient } from "./support.js";

const group = "applying.example.com";
const counts = { type: "object", additionalProperties: { type: "integer" } };
const names = { type: "array", items: { type: "string" }, "x-kubernetes-list-type": "set" };
const properties = { counts, names, nullable: { ...counts, nullable: true }, size: { type: "integer", minimum: 0 } };
const crdOf = (kind: string, required?: string[]): CustomResourceDefinition => ({
  apiVersion: CustomResourceDefinition.apiVersion,
  kind: CustomResourceDefinition.kind,
  metadata: { name: `${kind.toLowerCase()}s.${group}` },
  spec: {
    group,
    scope: "Namespaced",
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: "v1",
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object", required, properties: { spec: { type: "object", properties } } } },
      },
    ],
  },
});

describe.runIf(has("cluster"))("an apply", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster({ crds: [crdOf("Bag"), crdOf("Strict", ["spec"])] })));
  const options = { fieldManager: "me" };
  const map = (data: Record<string, string>) => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "a" },
    data,
  });
  const deployment = (container: object) => ({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "a" },
    spec: {
      replicas: 2,
      selector: { matchLabels: { app: "a" } },
      template: { metadata: { labels: { app: "a" } }, spec: { containers: [{ name: "a", image: "a", ...container }] } },
    },
  });

  type Apply = (client: Client, object: any, more?: object) => Promise<any>;

  /** Every apply comes after a dry run, which must give the same content or the same refusal. */
  const afterDryRun =
    (apply: Apply): Apply =>
    async (client, object, more) => {
      const outcomeOf = (work: Promise<any>) =>
        work.then(
          ({ metadata, ...content }) => ({ ...content, annotations: metadata.annotations }),
          (error) => error.code ?? error.message,
        );
      const foreseen = await outcomeOf(apply(client, object, { ...more, dryRun: true }));
      const applying = apply(client, object, more);
      expect(foreseen).toEqual(await outcomeOf(applying));
      return applying;
    };

  const applyManifest = afterDryRun(
    async (client, object, more) => (await client.applyManifest([object], { ...options, ...more }))[0],
  );
  const applies: Record<string, Apply> = {
    "a handle": afterDryRun(async (client, object, more) =>
      client.resource(await client.resolve(object)).apply(object, { ...options, ...more }),
    ),
    "a manifest": applyManifest,
  };

  async function kubectlApply({ namespace }: Client, object: object) {
    const file = join(cluster.folder, `${namespace}.json`);
    writeFileSync(file, JSON.stringify(object));
    await cluster.kubectl("apply", "--validate=false", "-n", namespace, "-f", file);
  }

  describe.each(Object.entries(applies))("through %s", (_, apply) => {
    test("removes a key that a Secret's stringData no longer has", async () => {
      const { client } = await freshClient(cluster);
      const secret = (stringData: object) => ({ ...map({ both: "AA==", bytes: "AA==" }), kind: "Secret", stringData });
      await apply(client, secret({ keep: "é", old: "2" }));
      const { data } = await apply(client, secret({ keep: "é", both: "x", blank: null }));
      expect(data).toEqual({ keep: "w6k=", both: btoa("x"), bytes: "AA==", blank: "" });
      expect((await failure(apply(client, secret({ number: 1 })))).message).toContain("stringData");
    });

    test("removes a key that was applied as stringData before", async () => {
      const { client } = await freshClient(cluster);
      const secret = (stringData: object) => ({
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "a" },
        stringData,
      });
      await cluster.request(`/api/v1/namespaces/${client.namespace}/secrets/a?fieldManager=me`, {
        method: "PATCH",
        headers: { "content-type": "application/apply-patch+yaml" },
        body: JSON.stringify(secret({ keep: "1", old: "2" })),
      });
      await client.resource(Secret).patch("a", { merge: { stringData: { theirs: "3" } } });
      expect((await apply(client, secret({ keep: "1" }))).data).toEqual({ keep: btoa("1"), theirs: btoa("3") });
    });

    test.each(["kubectl", "its own plain write"])("removes what it once shared with %s", async (writer) => {
      const { client, requests } = await freshClient(cluster);
      const both = map({ a: "1", b: "2" });
      await (writer === "kubectl"
        ? kubectlApply(client, both)
        : client.resource(ConfigMap).create(both as {}, options));
      await client.resource(ConfigMap).patch("a", { merge: { data: { theirs: "x" } } });
      await apply(client, both);
      requests.length = 0;
      expect((await apply(client, map({ a: "1" }))).data).toEqual({ a: "1", theirs: "x" });
      expect(requests.filter(({ url }) => !url.searchParams.has("dryRun"))).toHaveLength(1);
    });

    test("leaves the rest alone when it only adds to, or patches, what kubectl applied", async () => {
      const { client } = await freshClient(cluster);
      await kubectlApply(client, map({ a: "1" }));
      expect((await apply(client, map({ b: "2" }))).data).toEqual({ a: "1", b: "2" });
      expect(await failure(apply(client, map({ a: "3" })))).toSatisfy(isConflict);

      const env = [{ name: "A", value: "1" }];
      await kubectlApply(client, deployment({ env }));
      const template = { spec: { containers: [{ name: "a", image: "b" }] } };
      for (const spec of [{ template }, { replicas: 2, template }]) {
        await apply(client, { ...deployment({}), spec }, { force: true });
        const stored = await client.resource(Deployment).get("a");
        expect(stored.spec?.template?.spec?.containers).toMatchObject([{ image: "b", env }]);
      }
    });

    test("does not conflict with its own plain write, and changes nothing in a dry run", async () => {
      const { client } = await freshClient(cluster);
      const created = await client.resource(ConfigMap).create(map({ a: "1" }) as {}, options);
      expect((await apply(client, map({ a: "2" }), { dryRun: true })).data).toEqual({ a: "2" });
      expect(await client.resource(ConfigMap).get("a")).toEqual(created);
      expect((await apply(client, map({ a: "2" }))).data).toEqual({ a: "2" });
    });

    test.each(["Bag", "Strict"])("empties the maps and lists of a %s", async (kind) => {
      const { client } = await freshClient(cluster);
      const bag = (spec: object) => ({ apiVersion: `${group}/v1`, kind, metadata: { name: "a" }, spec });
      const full = { counts: { a: 1 }, names: ["a"], nullable: { a: 1 } };
      for (const spec of [
        full,
        {},
        full,
        { names: [] },
        full,
        { ...full, names: [] },
        full,
        { ...full, nullable: {} },
        { counts: {}, names: [], nullable: {} },
        full,
      ]) {
        expect((await apply(client, bag(spec))).spec).toEqual(spec);
      }
      // A refusal for another reason leaves the object as it was.
      expect(await failure(apply(client, bag({ counts: {}, size: -1 })))).toSatisfy(isInvalid);
      expect((await client.resource(await client.resolve(bag({}))).get("a"))["spec"]).toEqual(full);
    });
  });

  test("of a manifest replaces kubectl's, as kubectl's own server-side apply does", async () => {
    const { client } = await freshClient(cluster);
    await kubectlApply(client, deployment({ env: [{ name: "A", value: "1" }] }));
    const stored = await applyManifest(client, deployment({}));
    expect(stored.spec.template.spec.containers[0].env).toBeUndefined();
    expect(stored.metadata.managedFields).toMatchObject([{ manager: "me", operation: "Apply" }]);
  });

  test("of a manifest replaces a field of its own plain write that cannot stand beside the new one", async () => {
    const { client } = await freshClient(cluster);
    const withEnv = (source: object) => deployment({ env: [{ name: "A", ...source }] });
    const created = await client.resource(Deployment).create(withEnv({ value: "1" }) as {}, options);
    expect(await failure(applyManifest(client, withEnv({ valueFrom: {} })))).toSatisfy(isInvalid);
    expect((await client.resource(Deployment).get("a")).metadata.managedFields).toEqual(created.metadata.managedFields);
    const valueFrom = { secretKeyRef: { name: "a", key: "a" } };
    const stored = await applyManifest(client, withEnv({ valueFrom }));
    expect(stored.spec.template.spec.containers[0].env).toEqual([{ name: "A", valueFrom }]);
  });

  test("of a manifest removes an empty keyed list that it takes over and leaves out", async () => {
    const { client } = await freshClient(cluster);
    const bag = (spec: object) => ({ apiVersion: `${group}/v1`, kind: "Bag", metadata: { name: "a" }, spec });
    await client.resource(await client.resolve(bag({}))).create(bag({ names: [], size: 1 }), options);
    expect((await applyManifest(client, bag({ size: 1 }))).spec).toEqual({ size: 1 });
  });

  test("through a handle takes all of another manager's fields only when told to", async () => {
    const { client } = await freshClient(cluster);
    const maps = client.resource(ConfigMap);
    const metadata = { name: "a", finalizers: ["example.com/kept"] };
    await maps.create({ metadata, data: { a: "1", b: "2" } }, { fieldManager: "helm" });
    const wanted = { metadata: { name: "a" }, data: { a: "1" } };
    expect((await maps.apply(wanted, options)).data).toEqual({ a: "1", b: "2" });
    const stored = await maps.apply(wanted, { ...options, takeOver: ["helm"] });
    expect(stored.data).toEqual({ a: "1" });
    expect(stored.metadata.finalizers).toEqual(metadata.finalizers);
  });
});
