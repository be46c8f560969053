import assert from "node:assert/strict";
import fc from "fast-check";
import { getInt64, setInt64 } from "kubewire";
import { APIGroupDiscoveryList } from "kubewire/apidiscovery/v2";
import { Pod, ResourceQuota } from "kubewire/core/v1";
import { APIGroupList, APIResourceList, Status } from "kubewire/meta/v1";
import * as scheme from "kubewire/scheme";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { startCluster, type Cluster } from "../support/cluster.js";
import { has } from "../support/requirements.js";
import { awkwardObjects } from "./server-objects.js";

const [json, protobuf] = ["application/json", "application/vnd.kubernetes.protobuf"];
const groupPath = (apiVersion: string) => (apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`);
const collectionPath = (kind: any) =>
  `${groupPath(kind.apiVersion)}${kind.scope === "Namespaced" ? "/namespaces/default" : ""}/${kind.plural}`;
const resources: any[] = scheme.kinds.filter((kind) => "plural" in kind);

describe.runIf(has("cluster"))("against a real API server", () => {
  let cluster: Cluster;
  beforeAll(async () => void (cluster = await startCluster()));
  afterAll(() => cluster?.stop());

  async function send(method: string, path: string, body: string | Uint8Array) {
    const headers = { "content-type": typeof body === "string" ? json : protobuf, accept: json };
    const reply = await cluster.request(path, { method, body, headers });
    expect(reply.status, reply.body.toString()).toBeLessThan(300);
    return reply.body;
  }

  /** Both encodings of one state: the JSON is read before and after the protobuf, until the two agree. */
  async function readBoth(path: string, parameters = "") {
    const read = (type: string) => cluster.request(path, { headers: { accept: type + parameters } });
    for (let attempt = 0; attempt < 20; attempt++) {
      const [before, bytes, after] = [await read(json), await read(protobuf), await read(json)];
      expect(bytes.headers["content-type"], path).toContain(protobuf);
      if (before.body.equals(after.body)) return { expected: JSON.parse(after.body.toString()), bytes: bytes.body };
    }
    throw new Error(`${path} keeps changing`);
  }

  it.each(awkwardObjects)("an awkward $kind means the same in both encodings, both ways", async (input) => {
    const kind: any = scheme.findKind(input.apiVersion, input.kind);
    const object = { ...input, metadata: { name: "awkward", ...input.metadata } };
    const collection = collectionPath(kind);

    const tryCreating = async (body: string | Uint8Array) => {
      const created = JSON.parse(
        (await send("POST", `${collection}?dryRun=All&fieldValidation=Strict`, body)).toString(),
      );
      const { uid: _uid, creationTimestamp: _created, managedFields: _managed, ...metadata } = created.metadata;
      return kind.fromProtobuf(kind.toProtobuf({ ...created, metadata }));
    };
    assert.deepEqual(await tryCreating(kind.toProtobuf(object)), await tryCreating(kind.toJson(object)));

    await send("POST", collection, kind.toJson(object));
    const path = `${collection}/${object.metadata.name}`;
    // The server's own controllers may write a CRD's status meanwhile.
    const isStill = kind.kind !== "CustomResourceDefinition";
    // A first update can rewrite what a create stored, even with the server's own JSON.
    if (isStill) await send("PUT", path, (await cluster.request(path)).body.toString());
    const { expected, bytes } = await readBoth(path);
    assert.deepEqual(kind.fromProtobuf(bytes), expected);

    for (const encode of isStill ? [kind.toProtobuf, kind.toJson] : []) {
      const replaced = kind.fromJson(await send("PUT", path, encode(kind.fromProtobuf(bytes))));
      expect(replaced, "a write that changes nothing, not even the resourceVersion").toEqual(expected);
    }
  });

  it("an integer past 2^53 goes there and back", async () => {
    const toleration = { operator: "Exists", effect: "NoExecute", tolerationSeconds: 0 };
    setInt64(toleration, "tolerationSeconds", 2n ** 63n - 1n);
    const pod = {
      metadata: { name: "patient" },
      spec: { containers: [{ name: "a", image: "a" }], tolerations: [toleration] },
    };
    for (const body of [Pod.toProtobuf(pod), Pod.toJson(pod)]) {
      const reply = await send("POST", `${collectionPath(Pod)}?dryRun=All&fieldValidation=Strict`, body);
      expect(reply.toString()).toContain('"tolerationSeconds":9223372036854775807');
      expect(getInt64(Pod.fromJson(reply).spec!.tolerations![0], "tolerationSeconds")).toBe(2n ** 63n - 1n);
    }
  });

  it("quantities are accepted and printed as the server does it", async () => {
    const part = (...options: string[]) => fc.constantFrom(...options);
    const digits = fc.oneof(
      part("", "0", "1", "01", "1000", "1024", "2048", "500", "8"),
      fc.stringMatching(/^\d{1,21}$/),
    );
    const suffix = part(
      "",
      "n",
      "u",
      "m",
      "k",
      "M",
      "G",
      "T",
      "P",
      "E",
      "Ki",
      "Mi",
      "Gi",
      "Ti",
      "Pi",
      "Ei",
      "e3",
      "E-2",
      "e+7",
      "e-12",
      "e0",
      "K",
      "e",
      "i",
    );
    const texts = fc
      .tuple(
        part("", "", "+"),
        digits,
        fc.oneof(
          part(""),
          digits.map((fraction) => `.${fraction}`),
        ),
        suffix,
      )
      .map((parts) => parts.join(""));
    for (const memory of fc.sample(texts, { seed: 7, numRuns: 400 * Number(process.env.KUBEWIRE_EFFORT ?? 1) })) {
      // A field that the server neither rounds nor bounds.
      const pod = {
        metadata: { name: "q" },
        spec: { containers: [{ name: "a", image: "a" }], volumes: [{ name: "a", emptyDir: { sizeLimit: memory } }] },
      };
      const reply = await cluster.request(`${collectionPath(Pod)}?dryRun=All`, {
        method: "POST",
        body: JSON.stringify(pod),
        headers: { "content-type": json },
      });
      const encode = () => Buffer.from(ResourceQuota.toProtobuf({ spec: { hard: { memory } } }));
      if (reply.status === 400) expect(encode, memory).toThrow("expected a quantity");
      else {
        const printed = JSON.parse(reply.body.toString()).spec.volumes[0].emptyDir.sizeLimit;
        expect(encode().toString("latin1"), memory).toContain(`\n${String.fromCharCode(printed.length)}${printed}`);
      }
    }
  });

  it("every list, the discovery documents and an error read the same in both encodings", async () => {
    let compared = 0;
    for (const kind of resources.filter(({ list, kind }) => list && kind !== "ComponentStatus")) {
      const path = `${groupPath(kind.apiVersion)}/${kind.plural}`;
      if ((await cluster.request(path)).status === 404) continue;
      const { expected, bytes } = await readBoth(path);
      assert.deepEqual(kind.list.fromProtobuf(bytes), expected);
      compared += expected.items.length;
    }
    expect(compared).toBeGreaterThan(150);
    for (const [kind, path, parameters] of [
      [APIResourceList, "/api/v1"],
      [APIGroupList, "/apis"],
      [APIGroupDiscoveryList, "/apis", ";g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"],
      [Status, "/api/v1/nodes/missing"],
    ] as const) {
      const { expected, bytes } = await readBoth(path, parameters);
      assert.deepEqual(kind.fromProtobuf(bytes), expected);
    }
  });

  it("the resource table agrees with discovery", async () => {
    const [onlyOurs, onlyTheirs]: string[][] = [[], []];
    const ours = new Map<string, object>(
      resources.flatMap(({ apiVersion, kind, plural, scope, verbs, subresources }) => [
        [`${apiVersion} ${plural}`, { apiVersion, kind, scope, verbs }],
        ...Object.entries<object>(subresources).map(([name, facts]): any => [
          `${apiVersion} ${plural}/${name}`,
          { ...facts, scope },
        ]),
      ]),
    );
    const { groups } = APIGroupList.fromJson((await cluster.request("/apis")).body);
    for (const groupVersion of [
      "v1",
      ...groups!.flatMap(({ versions }) => versions!.map((each) => each.groupVersion)),
    ]) {
      for (const { name, kind, namespaced, verbs, group, version } of APIResourceList.fromJson(
        (await cluster.request(groupPath(groupVersion))).body,
      ).resources!) {
        const key = `${groupVersion} ${name}`;
        const apiVersion = version ? [group, version].filter(Boolean).join("/") : groupVersion;
        if (!ours.has(key)) onlyTheirs.push(key);
        else
          expect(ours.get(key), key).toEqual({
            apiVersion,
            kind,
            scope: namespaced ? "Namespaced" : "Cluster",
            verbs: verbs!.toSorted(),
          });
        ours.delete(key);
      }
    }
    onlyOurs.push(...ours.keys());
    // The server is older than the pin, and has alpha gates off.
    const isStable = (key: string) => !/alpha|beta/.test(key);
    expect(onlyTheirs.filter(isStable)).toEqual([]);
    expect(onlyOurs.filter(isStable).filter((key) => !key.includes("mutatingadmissionpolic"))).toEqual([]);
  });
});
