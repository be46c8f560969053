import fc from "fast-check";
import { applyDefaults, prune, validate } from "kubewire/schema";
import { beforeAll, describe, expect, test } from "vitest";
import { parseJson } from "kubewire/runtime";
import { objectsOf } from "../../src/schema/round-trip/arbitrary.js";
import { crd, crdsPath, install, kindsOf, object, objectsUnder, post, string } from "../crd/support.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { sharedPath } from "../support/shared.js";
import { invalidMetadata, keywordCases, keywordsCrd, validMetadata } from "./keywords.js";
import { mutationsOf } from "./mutate.js";
import { expectAgreementOnUpdates, pathOf, verdictsOnUpdates } from "./updates.js";

// To search further: KUBEWIRE_SEED=2 KUBEWIRE_EFFORT=25, and KUBEWIRE_CRDS for another folder of CRDs and examples.
const seed = Number(process.env.KUBEWIRE_SEED ?? 1);
const mutations = 20 * Number(process.env.KUBEWIRE_EFFORT ?? 1);

type Kind = ReturnType<typeof kindsOf>[number];

let cluster: SharedCluster;
let kubernetes: string;

function dryRun(kind: Kind, object: any, fieldValidation = "Ignore") {
  const namespace = kind.scope === "Namespaced" ? "/namespaces/default" : "";
  return post(
    cluster,
    `/apis/${kind.apiVersion}${namespace}/${kind.plural}?dryRun=All&fieldValidation=${fieldValidation}`,
    object,
  );
}

function withoutServerFields({ metadata, ...rest }: any) {
  const {
    uid: _uid,
    creationTimestamp: _created,
    generation: _generation,
    managedFields: _managed,
    namespace: _namespace,
    ...kept
  } = metadata;
  return { ...rest, metadata: kept.generateName ? { ...kept, name: undefined } : kept };
}

/** Asks the server and us about an object, expects the same answer, and says whether it is valid. */
async function expectAgreement(kind: Kind, object: any) {
  const { status, text } = await dryRun(kind, object);
  const { issues, unchecked } = validate(kind, object, { kubernetes });
  expect.soft(unchecked).toEqual([]);
  const context = JSON.stringify({ issues, server: text.slice(0, 700), object }).slice(0, 4000);
  expect.soft(issues.length === 0, context).toBe(status === 201);
  if (status !== 201 || issues.length > 0) return false;
  const sent = kind.subresources.status ? { ...object, status: undefined } : object;
  expect
    .soft(withoutServerFields(parseJson(kind.toJson(applyDefaults(kind, prune(kind, sent))))), context)
    .toEqual(withoutServerFields(parseJson(text)));
  const strict = await dryRun(kind, object, "Strict");
  expect
    .soft(validate(kind, object, { kubernetes, unknownFields: "report" }).issues.length === 0, context)
    .toBe(strict.status === 201);
  return true;
}

describe.runIf(has("cluster"))("the API server", () => {
  beforeAll(async () => {
    cluster = await sharedCluster();
    kubernetes = JSON.parse((await cluster.request("/version")).body.toString()).gitVersion;
  });

  describe("agrees on each keyword", () => {
    const [kind] = kindsOf(keywordsCrd);
    const base = { apiVersion: kind.apiVersion, kind: kind.kind, metadata: { name: "a" } };
    beforeAll(() => install(cluster, [keywordsCrd]));

    test.each(Object.keys(keywordCases))("%s", async (name) => {
      const [, valid, invalid] = keywordCases[name];
      // Through text, so that integers past 2^53 get the digits that the codec asks for.
      for (const value of [...valid, ...invalid])
        await expectAgreement(kind, { ...base, spec: parseJson(JSON.stringify({ [name]: value })) });
    });

    test("metadata", async () => {
      const names = [{ name: "" }, { name: "A" }, { name: "a".repeat(21) }];
      const prefixes = ["a-", "a.", "-", "A", "a".repeat(15), "a".repeat(16)].map((generateName) => ({
        name: undefined,
        generateName,
      }));
      for (const metadata of [...validMetadata, ...invalidMetadata, ...names, ...prefixes]) {
        await expectAgreement(kind, { ...base, metadata: { name: "a", ...metadata } });
      }
    });

    test("a status that a create drops", async () => {
      for (const status of [{ replicas: "x" }, { surprise: 1 }, null])
        expect(await expectAgreement(kind, { ...base, status })).toBe(true);
    });

    test("integers at the ends of int64", async () => {
      const verdicts = [];
      for (const digits of ["9223372036854775807", "-9223372036854775808", "9223372036854775808"]) {
        verdicts.push(await expectAgreement(kind, { ...base, spec: parseJson(`{"integer": ${digits}}`) }));
      }
      expect(verdicts).toEqual([true, true, false]);
    });

    test("generated objects and mutations of them", async () => {
      for (const [index, object] of fc.sample(objectsOf(kind), { seed, numRuns: mutations * 2 }).entries()) {
        expect(await expectAgreement(kind, object)).toBe(true);
        for (const mutated of mutationsOf(object, kind.schema, seed + index, 5)) await expectAgreement(kind, mutated);
      }
    }, 600_000);
  });

  test("lets an unchanged value outlive a stricter schema, also under a field called metadata", async () => {
    const crdWith = (text: object) => {
      const labels = { type: "object", additionalProperties: text };
      const typeMeta = { apiVersion: string, kind: string };
      const template = object(
        { ...typeMeta, metadata: object({ labels }) },
        { "x-kubernetes-embedded-resource": true },
      );
      return crd(object({ note: string, metadata: object({ team: text }), template }), { group: "ratchet.example" });
    };
    const strict = crdWith({ ...string, maxLength: 3 });
    const [kind] = kindsOf(strict);
    const template = (team: string) => ({ apiVersion: "v1", kind: "Pod", metadata: { labels: { team } } });
    const spec = { metadata: { team: "payments" }, template: template("payments") };
    const stored = { apiVersion: kind.apiVersion, kind: kind.kind, metadata: { name: "a" }, spec };
    await install(cluster, [crdWith(string)]);
    expect((await post(cluster, pathOf(kind), stored)).status).toBe(201);
    const headers = { "content-type": "application/merge-patch+json" };
    await cluster.request(`${crdsPath}/${strict.metadata.name}`, {
      method: "PATCH",
      headers,
      body: JSON.stringify(strict),
    });
    await expect.poll(async () => (await dryRun(kind, stored)).status, { timeout: 30_000 }).toBe(422);

    const changes = [{ note: "new" }, { metadata: { team: "billing" } }, { template: template("billing") }];
    const updates = changes.map((change) => ({ ...stored, spec: { ...spec, ...change } }));
    expect(await verdictsOnUpdates(cluster, kind, "a", updates)).toEqual([true, false, false]);
    expect(validate(kind, updates[0], { oldObject: stored }).warnings).toMatchObject([
      { path: "spec.metadata.team" },
      { path: "spec.template.metadata.labels.team" },
    ]);
  });

  describe.runIf(has("shared"))("agrees on real CRDs", () => {
    const objects = has("shared") ? objectsUnder(process.env.KUBEWIRE_CRDS ?? sharedPath("crds")) : [];
    const crds = objects.filter((each) => each.kind === "CustomResourceDefinition");
    const cases = kindsOf(...crds).flatMap((kind) => {
      const examples = objects
        .filter((each) => kind.is(each))
        .map((each) => ({ ...each, metadata: { ...each.metadata, namespace: undefined } }));
      return examples.length > 0 ? [{ title: `${kind.apiVersion} ${kind.kind}`, kind, examples }] : [];
    });

    /** The version alone, in another group, so that the storage version's defaults do not come into the reply. */
    function twinOf(kind: Kind) {
      const { spec } = crds.find((each) => each.spec.group === kind.group && each.spec.names.kind === kind.kind);
      const group = `${kind.version}.${kind.group}.example`;
      const versions = [{ ...spec.versions.find(({ name }: any) => name === kind.version), storage: true }];
      return { ...crds[0], metadata: { name: `${kind.plural}.${group}` }, spec: { ...spec, group, versions } };
    }

    beforeAll(
      () =>
        install(
          cluster,
          cases.map(({ kind }) => twinOf(kind)),
        ),
      300_000,
    );

    test("there are examples", () => expect(cases.length).toBeGreaterThan(0));

    test.each(cases)("$title", { timeout: 600_000 }, async (original) => {
      const [kind] = kindsOf(twinOf(original.kind));
      const examples = original.examples.map((each) => ({ ...each, apiVersion: kind.apiVersion }));
      const verdicts = new Set<boolean>();
      const generated = fc.sample(objectsOf(kind), { seed, numRuns: Math.ceil(mutations / 10) });
      for (const [index, start] of [...examples, ...generated].entries()) {
        const isValid = await expectAgreement(kind, start);
        if (!process.env.KUBEWIRE_CRDS) expect(isValid).toBe(true);
        const mutated = mutationsOf(start, kind.schema, seed + index, index < examples.length ? mutations : 3);
        for (const object of mutated) verdicts.add(await expectAgreement(kind, object));
        if (isValid) await expectAgreementOnUpdates(cluster, kind, start, mutated);
      }
      expect(verdicts.size).toBe(2);
    });
  });
});
