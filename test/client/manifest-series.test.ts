// Random series of manifests, with interrupted runs and other writers in between. Each plan must be exactly what the
// next run does, and no run may touch an object that is not the set's.
import fc from "fast-check";
import { isConflict, isNotFound, type Client, type Fetch } from "kubewire/client";
import { expect, test } from "vitest";
import { seeded } from "../support/awkward.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { bagDefinition, clusterRole, configMap, custom, deployment, namespaceOf, secret } from "./manifest-objects.js";
import { createNamespace, failure, freshClient } from "./support.js";

const group = "series.example.com";
const memberLabel = "applyset.kubernetes.io/part-of";

const mapOf = <T>(value: fc.Arbitrary<T>) =>
  fc.dictionary(fc.constantFrom("x", "y", "z"), value, { maxKeys: 3, noNullPrototype: true });
const texts = mapOf(fc.constantFrom("1", "2"));
const someOf = (fields: Record<string, fc.Arbitrary<unknown>>) =>
  fc.record(fields, { requiredKeys: [], noNullPrototype: true });

const containers = fc
  .tuple(
    someOf({
      env: texts.map((map) => Object.entries(map).map(([name, value]) => ({ name, value }))),
      securityContext: someOf({ runAsUser: fc.constantFrom(1, 2) }),
      imagePullPolicy: fc.constant("Never"),
      resources: someOf({ limits: fc.constantFrom({ cpu: "1000m" }, { memory: "1Gi" }) }),
    }),
    fc.boolean(),
  )
  .map(([more, hasSidecar]) => [
    { name: "app", image: "a", ...more },
    ...(hasSidecar ? [{ name: "side", image: "s" }] : []),
  ]);

const bagSpec = someOf({ counts: mapOf(fc.constantFrom(1, 2)), names: fc.subarray(["x", "y"]), size: fc.constant(2) });

/** Each slot is one object, in some form. */
const slots: fc.Arbitrary<any>[] = [
  someOf({ data: texts, metadata: someOf({ labels: texts }) }).map((fields) => configMap("a", fields)),
  texts.map((data) => configMap("b", { data, metadata: { namespace: "other" } })),
  texts.map((data) => configMap("c", { data, metadata: { namespace: "brought" } })),
  someOf({ stringData: texts, data: mapOf(fc.constant("AA==")) }).map((fields) => secret("d", fields)),
  containers.map((containers) => deployment("e", { containers })),
  fc.tuple(fc.constantFrom("v1", "v2"), bagSpec).map(([version, spec]) => custom(`${group}/${version}`, "f", spec)),
  texts.map((labels) => clusterRole("g", { metadata: { labels } })),
];

const manifests = fc
  .tuple(...slots.map((slot) => fc.option(slot, { freq: 3 })))
  .map((objects) => objects.filter(Boolean))
  .filter((objects) => objects.length > 0);

const steps = fc.record({
  meddling: fc.array(
    fc.record({
      how: fc.constantFrom("kubectl", "kubectl", "plain apply", "edit", "delete"),
      object: fc.oneof(...slots),
    }),
    { maxLength: 4 },
  ),
  interrupted: fc.option(fc.record({ objects: manifests, atWrite: fc.nat(9), arrives: fc.boolean() }), { freq: 2 }),
  objects: manifests,
});

const keyOf = ({ kind, metadata }: any) => `${kind} ${metadata.namespace ?? ""}/${metadata.name}`;

function contentOf(object: any) {
  const { apiVersion: _, metadata, ...rest } = object;
  const { managedFields: _a, resourceVersion: _b, generation: _c, uid: _d, creationTimestamp: _e, ...kept } = metadata;
  return { ...rest, metadata: kept };
}

async function setUp(cluster: SharedCluster) {
  const { client, namespace } = await freshClient(cluster);
  const namespaces: Record<string, string> = { other: await createNamespace(cluster), brought: `${namespace}-b` };
  const fault = { writesLeft: Infinity, arrives: false };
  const wrapFetch =
    (next: Fetch): Fetch =>
    async (url, init) => {
      if (init.method === "GET" || fault.writesLeft-- > 0) return next(url, init);
      if (fault.arrives && fault.writesLeft === -1) await next(url, init);
      throw new Error("interrupted");
    };
  const { client: deployer } = await freshClient(cluster, { wrapFetch, onWarning() {} });

  /** Gives an object the names of this series. */
  function placed(object: any) {
    const { name, namespace: alias } = object.metadata;
    const names =
      object.kind === "ClusterRole" ? { name: `${namespace}-${name}` } : { namespace: namespaces[alias] ?? namespace };
    return { ...object, metadata: { ...object.metadata, ...names } };
  }
  const manifestOf = (objects: any[]) => [
    ...objects.map(placed),
    ...(objects.some(({ metadata }) => metadata.namespace === "brought") ? [namespaceOf(namespaces.brought)] : []),
  ];

  async function snapshot() {
    const paths = [
      ...[namespace, ...Object.values(namespaces)].map((each) => `/api/v1/namespaces/${each}/configmaps`),
      `/api/v1/namespaces/${namespace}/secrets?fieldSelector=metadata.name!=set`,
      `/apis/apps/v1/namespaces/${namespace}/deployments`,
      `/apis/${group}/v1/namespaces/${namespace}/bags`,
      `/apis/rbac.authorization.k8s.io/v1/clusterroles?fieldSelector=metadata.name=${namespace}-g`,
      `/api/v1/namespaces?fieldSelector=metadata.name=${namespaces.brought}`,
    ];
    const lists: any[] = await Promise.all(paths.map((path) => client.request(path)));
    const objects = lists.flatMap(({ kind, items }) =>
      items.map((item: any) => ({ kind: kind.slice(0, -4), ...item })),
    );
    return new Map<string, any>(objects.map((object) => [keyOf(object), object]));
  }
  return { client, deployer, namespace, fault, placed, manifestOf, snapshot };
}

/** Another writer, or an earlier tool. */
async function meddle(client: Client, how: string, object: any) {
  const resource = await client.resolve(object);
  const handle = client.resource(resource, { namespace: object.metadata.namespace });
  const { name } = object.metadata;
  if (how === "delete") await handle.delete(name);
  else if (how === "edit") {
    const image = { spec: { template: { spec: { containers: [{ name: "side", image: "edited" }] } } } };
    const patch: any =
      object.kind === "Deployment" ? { strategic: image } : { merge: { metadata: { labels: { theirs: "1" } } } };
    await handle.patch(name, patch, { fieldManager: "someone" });
  } else if (how === "kubectl") {
    const annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify(object) };
    const annotated = { ...object, metadata: { ...object.metadata, annotations } };
    const options = { fieldManager: "kubectl-client-side-apply" };
    await ((await handle.getIfExists(name))
      ? handle.patch(name, { merge: annotated }, options)
      : handle.create(annotated, options));
  } else if (object.kind === "Secret") {
    // As a program would that sends `stringData` as it is.
    await client.request(`/api/v1/namespaces/${object.metadata.namespace}/secrets/${name}`, {
      method: "PATCH",
      query: { fieldManager: "me", force: true },
      contentType: "application/apply-patch+yaml",
      body: JSON.stringify(object),
    });
  } else if (!(await handle.getIfExists(name))) await handle.create(object, { fieldManager: "me" });
}

test.runIf(has("cluster"))(
  "the plan is what then happens, and foreign objects stay as they are",
  { timeout: 900_000 },
  async () => {
    const cluster = await sharedCluster({ crds: [bagDefinition(group, ["v1", "v2"])] });
    const seen = { create: 0, update: 0, delete: 0, interruptions: 0 };

    for (const series of fc.sample(fc.array(steps, { minLength: 6, maxLength: 6 }), seeded(6))) {
      const { client, deployer, namespace, fault, placed, manifestOf, snapshot } = await setUp(cluster);
      const options = { fieldManager: "me", namespace, prune: "set", force: true };
      const [first] = await client.applyManifest([configMap("first")], options);
      const id = first.metadata.labels![memberLabel];
      const copied = { metadata: { labels: { [memberLabel]: id } } };
      await client.applyManifest([configMap("foreign-set"), secret("foreign-set")], { ...options, prune: "another" });
      await client.applyManifest([configMap("foreign-plain"), deployment("foreign-plain")], { fieldManager: "me" });
      await client.applyManifest([configMap("foreign-copy", copied), secret("foreign-copy", copied)], {
        fieldManager: "copier",
      });

      for (const { meddling, interrupted, objects } of series) {
        const manifest = manifestOf(objects);
        const named = new Set([...manifest, ...manifestOf(interrupted?.objects ?? [])].map(keyOf));
        for (const { how, object } of meddling)
          await meddle(client, how, placed(object)).catch((error) =>
            expect(error).toSatisfy((each) => isNotFound(each) || isConflict(each)),
          );
        const isOurs = (object: any) =>
          object.metadata.labels?.[memberLabel] === id && object.metadata.name !== "foreign-copy";
        const foreign = [...(await snapshot())].filter(([key, object]) => !named.has(key) && !isOurs(object));

        if (interrupted) {
          Object.assign(fault, { writesLeft: interrupted.atWrite, arrives: interrupted.arrives });
          const run = deployer.applyManifest(manifestOf(interrupted.objects), options);
          await run.catch(async () => {
            expect((await failure(run)).message).toContain("interrupted");
            seen.interruptions++;
          });
          fault.writesLeft = Infinity;
        }

        const before = await snapshot();
        const plan = await deployer.diffManifest(manifest, options);
        expect(await snapshot(), "a plan writes nothing").toEqual(before);
        await deployer.applyManifest(manifest, options);
        const after = await snapshot();

        const expected = new Map([...before].map(([key, object]) => [key, contentOf(object)]));
        for (const { action, object } of plan) {
          const key = keyOf(object);
          seen[action]++;
          expect(before.has(key), `${action} ${key}`).toBe(action !== "create");
          expect(action === "delete" ? undefined : contentOf(object), `${action} ${key}`).not.toEqual(
            expected.get(key) ?? null,
          );
          if (action === "delete") expected.delete(key);
          else expected.set(key, contentOf(object));
        }
        // The server stores no empty map, which a change that it could not try still shows.
        for (const { object } of plan.filter(({ isVerified }) => !isVerified))
          expected.get(keyOf(object)).data = after.get(keyOf(object)).data && object["data"];
        expect([...after.keys()].sort()).toEqual([...expected.keys()].sort());
        for (const [key, object] of after) {
          const story = JSON.stringify({
            before: before.get(key),
            wanted: manifest.find((each) => keyOf(each) === key),
          });
          expect.soft(contentOf(object), story).toEqual(expected.get(key));
        }
        for (const [key, object] of foreign) expect(after.get(key), key).toEqual(object);
        const members = [...after.values()].filter((object) => isOurs(object) && object.kind !== "Namespace");
        expect(members.map(keyOf).sort(), "nothing is forgotten").toEqual(objects.map(placed).map(keyOf).sort());
      }
    }
    for (const [what, count] of Object.entries(seen)) expect(count, what).toBeGreaterThan(3);
    if (process.env.KUBEWIRE_EFFORT) console.log(seen);
  },
);
