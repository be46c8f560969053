// A controller sends only what changes something.
import fc from "fast-check";
import { Deployment, StatefulSet } from "kubewire/apps/v1";
import { HorizontalPodAutoscaler } from "kubewire/autoscaling/v2";
import { CronJob } from "kubewire/batch/v1";
import { isInvalid, type Client } from "kubewire/client";
import { generationChanged, type Manager } from "kubewire/controller";
import { ConfigMap, LimitRange, Secret, Service, ServiceAccount } from "kubewire/core/v1";
import { Ingress, NetworkPolicy } from "kubewire/networking/v1";
import { PodDisruptionBudget } from "kubewire/policy/v1";
import { Role, RoleBinding } from "kubewire/rbac/v1";
import { beforeAll, describe, expect, test } from "vitest";
import { ownedPart } from "../../src/client/apply/predict.js";
import { freshClient } from "../client/support.js";
import { seeded } from "../support/awkward.js";
import { patiently } from "../support/patiently.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { crds, Db, firstContext, managerOn, setUpSite, Site, start, until } from "./support.js";

const { seed, numRuns: effort } = seeded(1);

const oneOf = fc.constantFrom;
/** Any of the fields, always with the required ones. */
const some = (fields: Record<string, fc.Arbitrary<unknown>>, ...requiredKeys: string[]) =>
  fc.record(fields, { requiredKeys, noNullPrototype: true });
const anyOrder = (items: unknown[], minLength = 0) => fc.shuffledSubarray(items, { minLength });
const strings = some({ a: oneOf("1", "2", ""), b: oneOf("1", "2") });
const labels = { app: "a" };
const env = anyOrder([
  { name: "A", value: "1" },
  { name: "B", value: "" },
  { name: "C", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
]);
const container = (name: string, port: number) =>
  some(
    {
      name: oneOf(name),
      image: oneOf("a:1", "a:2"),
      args: anyOrder(["x", "y"]),
      env,
      ports: oneOf(
        [],
        [{ containerPort: port }],
        [{ containerPort: port, protocol: "UDP" }],
        [{ containerPort: port + 1 }, { containerPort: port }],
      ),
      resources: some({ requests: some({ cpu: oneOf("0.5", "500m", 1), memory: oneOf("1024Mi") }) }),
      stdin: fc.boolean(),
    },
    "name",
    "image",
  );
const podSpec = (more = {}) =>
  some(
    {
      containers: fc.tuple(container("a", 80), container("b", 90)).chain((both) => anyOrder(both, 1)),
      automountServiceAccountToken: fc.boolean(),
      nodeSelector: strings,
      tolerations: anyOrder([{ key: "a", operator: "Exists" }]),
      securityContext: some({ runAsUser: oneOf(0, 1) }),
      ...more,
    },
    "containers",
    ...Object.keys(more),
  );
const template = (more = {}) => some({ metadata: oneOf({ labels }), spec: podSpec(more) }, "metadata", "spec");
const workload = { selector: oneOf({ matchLabels: labels }), template: template(), replicas: oneOf(0, 1, 2) };
const claim = {
  metadata: { name: "data" },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1024Mi" } } },
};
const spec = (...given: Parameters<typeof some>) => some({ spec: some(...given) }, "spec");
const backend = { service: { name: "a", port: { number: 80 } } };

/** For each kind, the contents that a reconcile or a user may give it. */
const samples: [kind: any, content: fc.Arbitrary<object>][] = [
  [ConfigMap, some({ data: strings, binaryData: some({ c: oneOf("AA==", "AQ==") }) })],
  [Secret, some({ stringData: strings, data: some({ a: oneOf("MQ==", "AQ==") }) })],
  [
    ServiceAccount,
    some({ automountServiceAccountToken: fc.boolean(), imagePullSecrets: anyOrder([{ name: "a" }, { name: "b" }]) }),
  ],
  [Deployment, spec({ ...workload, paused: fc.boolean(), minReadySeconds: oneOf(0, 1) }, "selector", "template")],
  [
    StatefulSet,
    spec({ ...workload, volumeClaimTemplates: oneOf([claim]) }, "selector", "template", "volumeClaimTemplates"),
  ],
  [
    CronJob,
    spec(
      {
        schedule: oneOf("@daily", "@hourly"),
        suspend: fc.boolean(),
        jobTemplate: spec({ template: template({ restartPolicy: oneOf("Never") }) }, "template"),
      },
      "schedule",
      "jobTemplate",
    ),
  ],
  [
    Service,
    spec(
      {
        selector: strings,
        ports: anyOrder(
          [
            { name: "a", port: 80 },
            { name: "b", port: 81, targetPort: "web" },
          ],
          1,
        ),
      },
      "ports",
    ),
  ],
  [
    NetworkPolicy,
    spec(
      {
        podSelector: some({ matchLabels: strings }),
        ingress: oneOf([], [{}], [{ ports: [{ port: 80 }] }], [{ ports: [{ port: 80, protocol: "UDP" }] }]),
      },
      "podSelector",
    ),
  ],
  [
    Ingress,
    spec(
      {
        defaultBackend: oneOf(backend),
        ingressClassName: oneOf("a", "b"),
        tls: anyOrder([{ hosts: ["a.example.com"] }]),
      },
      "defaultBackend",
    ),
  ],
  [
    Role,
    some({
      rules: anyOrder([
        { apiGroups: [""], resources: ["pods"], verbs: ["get"] },
        { apiGroups: [""], resources: ["pods"], verbs: ["get"], resourceNames: ["a"] },
      ]),
    }),
  ],
  [
    RoleBinding,
    some(
      {
        roleRef: oneOf({ kind: "Role", name: "a" }),
        subjects: anyOrder([
          { kind: "User", name: "a" },
          { kind: "ServiceAccount", name: "a" },
        ]),
      },
      "roleRef",
    ),
  ],
  [PodDisruptionBudget, spec({ minAvailable: oneOf(1, "1%"), selector: some({ matchLabels: strings }) })],
  [
    HorizontalPodAutoscaler,
    spec(
      {
        scaleTargetRef: oneOf({ apiVersion: "apps/v1", kind: "Deployment", name: "a" }),
        maxReplicas: oneOf(2, 3),
        minReplicas: oneOf(1, 2),
      },
      "scaleTargetRef",
      "maxReplicas",
    ),
  ],
  [
    LimitRange,
    spec(
      {
        limits: oneOf(
          [{ type: "Container", max: { cpu: "2" } }],
          [{ type: "Container", max: { cpu: "2" }, default: { cpu: "1" } }],
        ),
      },
      "limits",
    ),
  ],
  [
    Db,
    spec({
      text: oneOf("a", ""),
      counts: some({ a: oneOf(0, 1), b: oneOf(1) }),
      parts: anyOrder([
        { name: "p", counts: {} },
        { name: "q", counts: { a: 1 } },
      ]),
    }),
  ],
];

/** Leaves out one of the leaves of a value, so that the next apply differs as little as can be. */
function withoutOne(value: any, pick: number): any {
  const keys = typeof value === "object" && value && !Array.isArray(value) ? Object.keys(value) : [];
  if (keys.length === 0) return undefined;
  const key = keys[pick % keys.length];
  return JSON.parse(JSON.stringify({ ...value, [key]: withoutOne(value[key], Math.floor(pick / keys.length)) }));
}

/** An object without what differs between two namespaces. */
function comparable({ metadata, spec, ...rest }: any) {
  // What each manager owns is compared by value, since owning an empty list that is not stored has no effect.
  const ownedBy = ({ manager, fieldsV1 }: any) => [manager, ownedPart({ metadata, spec, ...rest }, [fieldsV1])];
  const owners = metadata.managedFields.map(ownedBy).sort();
  const shown = { ...rest, spec, labels: metadata.labels, owners };
  return JSON.parse(
    JSON.stringify(shown)
      .replace(/"10\.[\d.]+"/g, '"cluster IP"')
      .replaceAll(metadata.ownerReferences?.[0].uid ?? "owner", "owner"),
  );
}

describe.runIf(has("cluster"))("a controller's apply", () => {
  let cluster: SharedCluster;
  beforeAll(async () => void (cluster = await sharedCluster({ crds })));
  const setUp = () => setUpSite(cluster);
  const template = {
    metadata: { labels },
    spec: { containers: [{ name: "a", image: "a", resources: { requests: { cpu: "0.5" } } }] },
  };

  test("takes three requests for a new object, and none after a restart", async () => {
    const { namespace, expectStatus, sites } = await setUp();
    const { client, requests } = await freshClient(cluster);
    const sent = () =>
      requests.filter(({ url }) => /\/(child|a\/status|a)$/.test(url.pathname)).map(({ method }) => method);
    for (const expected of [["PATCH", "PATCH", "PATCH"], []]) {
      const { manager } = managerOn(client, { namespace });
      let replicas: number | undefined;
      manager.controller(Site, {
        owns: [ConfigMap, Deployment],
        async reconcile(_, { apply, setStatus }) {
          const metadata = { name: "child" };
          await apply(ConfigMap, { metadata, data: { a: "1" } });
          const { spec } = await apply(Deployment, { metadata, spec: { selector: { matchLabels: labels }, template } });
          await setStatus({ url: "u" });
          replicas = spec?.replicas;
        },
      });
      requests.length = 0;
      const { stop } = start(manager);
      await until(() => replicas === 1);
      await expectStatus({ url: "u", observedGeneration: 1 });
      await stop();
      expect(sent()).toEqual(expected);
    }
    await sites.delete("a");
  });

  test.each(["changed", "deleted"])(
    "is sent after all for a child that was %s while the cache was behind",
    async (how) => {
      const { manager, maps, lag, site } = await setUp();
      let runs = 0;
      const controller = manager.controller(Site, {
        filter: generationChanged,
        owns: [{ source: ConfigMap, filter: () => false }],
        reconcile: (_, { apply }) =>
          apply(ConfigMap, { metadata: { name: "child" }, data: { a: "1" } }).then(() => void runs++),
      });
      start(manager);
      await until(() => runs && manager.informer(ConfigMap).size);
      lag.events.close();
      await (how === "changed" ? maps.patch("child", { merge: { data: { a: "2" } } }) : maps.delete("child"));
      controller.enqueue(site);
      await until(() => runs === 2);
      lag.events.open();
      await expect.poll(async () => (await maps.getIfExists("child"))?.data, patiently).toEqual({ a: "1" });
    },
  );

  test.each(["child", "status"])(
    "is sent for a %s that goes back to its cached value, after a change that a filter hides",
    async (target) => {
      const { manager, maps, sites, lag, site, statusOf } = await setUp();
      let [runs, url] = [0, "first"];
      const controller = manager.controller(Site, {
        filter: generationChanged,
        owns: [{ source: ConfigMap, filter: () => false }],
        async reconcile(_, { apply, setStatus }) {
          await (target === "child"
            ? apply(ConfigMap, { metadata: { name: "a" }, data: { url } })
            : setStatus({ url }));
          runs++;
        },
      });
      start(manager);
      await until(() => runs && (manager.informer(ConfigMap).size || manager.informer(Site).get("a")?.status));
      lag.events.close();
      const labelled = { merge: { metadata: { labels: { edited: "yes" } } } };
      await (target === "child" ? maps.patch("a", labelled) : sites.patch("a", labelled));
      for (url of ["second", "first"]) {
        const before = runs;
        controller.enqueue(site);
        await until(() => runs > before);
      }
      lag.events.open();
      const stored = async () => (target === "child" ? (await maps.get("a")).data : await statusOf());
      await expect.poll(stored, patiently).toMatchObject({ url: "first" });
    },
  );

  test("empties a list that a user has filled", async () => {
    const { manager, client } = await setUp();
    const { apply } = await firstContext(manager, { owns: [NetworkPolicy] });
    const denyAll = { metadata: { name: "child" }, spec: { podSelector: {}, ingress: [] } };
    await apply(NetworkPolicy, denyAll);
    await client.resource(NetworkPolicy).patch("child", { merge: { spec: { ingress: [{}] } } });
    await until(() => manager.informer(NetworkPolicy).get("child")?.spec?.ingress);
    expect((await apply(NetworkPolicy, denyAll)).spec?.ingress).toBeUndefined();
  });

  test(`leaves every object as always sending would (seed ${seed})`, { timeout: 60_000 * effort }, async () => {
    const kinds = samples.map(([kind]) => kind);
    const [skipping, sending] = await Promise.all([setUp(), setUp()]);
    // With only the metadata in its cache, a controller cannot compare, and so always sends.
    const cacheOf = (manager: Manager, kind: any) =>
      manager.informer(kind, { metadataOnly: manager === sending.manager });
    const contextOf = (manager: Manager) =>
      firstContext(manager, { owns: kinds.map((kind) => cacheOf(manager, kind)) });
    const sides = await Promise.all(
      [skipping, sending].map(async (side) => ({ ...side, ...(await contextOf(side.manager)) })),
    );
    const counts = { repeats: 0, skipped: 0 };

    const userActions: Record<string, (client: Client, kind: any, content: any) => Promise<unknown>> = {
      merge: (client, kind, content) => client.resource(kind).patch("child", { merge: content }),
      apply: (client, kind, content) => client.resource(kind).apply(content, { fieldManager: "user", force: true }),
      replace: (client, kind, content) =>
        client.resource(kind).update("child", ({ metadata }: any) => ({
          ...content,
          metadata: { ...metadata, labels: content.metadata.labels },
        })),
      delete: (client, kind) => client.resource(kind).delete("child"),
    };

    async function play(kind: any, content: fc.Arbitrary<object>) {
      const metadata = some({ name: oneOf("child"), labels: strings }, "name");
      const step = fc.record({
        action: oneOf("same", "same", "same", "drop", "drop", "other", "other", ...Object.keys(userActions)),
        object: fc
          .tuple(content, metadata)
          .map(([given, metadata]) => JSON.parse(JSON.stringify({ ...given, metadata }))),
        pick: fc.nat(),
      });
      const steps = fc.sample(step, { seed: seed * 100 + kinds.indexOf(kind), numRuns: 14 * effort });
      let wanted = steps[0].object;
      for (const [index, { action, object, pick }] of steps.entries()) {
        const { metadata: kept, ...rest } = wanted;
        const next =
          action === "other" ? object : action === "drop" ? { ...withoutOne(rest, pick), metadata: kept } : wanted;
        const writesTo = () => skipping.lag.writes.filter((write) => write.includes(` ${kind.plural}/`)).length;
        const writes = writesTo();
        const outcomes = await Promise.all(
          sides.map(async ({ client, manager, apply }) => {
            const handle = client.resource(kind);
            if (index > 0 && action in userActions) {
              await userActions[action](client, kind, object).catch((error) => expect(error).toSatisfy(isInvalid));
              const version = (await handle.getIfExists("child"))?.metadata.resourceVersion;
              await expect
                .poll(() => cacheOf(manager, kind).get("child")?.metadata.resourceVersion, {
                  ...patiently,
                  interval: 2,
                })
                .toBe(version);
            }
            const given = await apply(kind, next, { adopt: true }).catch(
              (error) => void expect(error).toSatisfy(isInvalid),
            );
            const stored = await handle.getIfExists("child");
            if (given) expect(given).toEqual(stored);
            return { isAccepted: Boolean(given), stored: stored && comparable(stored) };
          }),
        );
        expect(outcomes[0], `${kind.kind}, step ${index}: ${action} ${JSON.stringify(next)}`).toEqual(outcomes[1]);
        if (!outcomes[0].isAccepted) continue;
        wanted = next;
        if (action === "same" && index > 0) counts.repeats++;
        if (action === "same" && writesTo() === writes) counts.skipped++;
      }
    }

    await Promise.all(samples.map(([kind, content]) => play(kind, content)));
    expect(counts.skipped).toBeGreaterThan(counts.repeats * 0.9);
  });
});
