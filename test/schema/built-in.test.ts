import { readFileSync } from "node:fs";
import { Deployment, StatefulSet } from "kubewire/apps/v1";
import { ClusterTrustBundle } from "kubewire/certificates/v1beta1";
import { Pod, PodList, Secret } from "kubewire/core/v1";
import { validate } from "kubewire/schema";
import { schemas } from "kubewire/schemas";
import { findKind, kinds } from "kubewire/scheme";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { catalogOf } from "../../src/definitions/catalog.js";
import { optionalFields, typeRules, unjudgedFields } from "../../src/schema/built-in/rules.js";
import { objectsUnder, post } from "../crd/support.js";
import { startCluster } from "../support/cluster.js";
import { has } from "../support/requirements.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { readShared } from "../support/shared.js";
import { slipsOf } from "./slips.js";

const samples = objectsUnder("test/schema/manifests.yaml");
const metadata = { name: "a" };
const lines = (issues: any[] = []) => issues.map(({ path, message }) => `${path}: ${message}`);

test("names each fault of a Deployment", () => {
  const container = {
    name: "A",
    ports: [{ containerPort: 70_000, protocol: "tcp" }],
    resources: { limits: { cpu: "1 core" } },
  };
  const template = { metadata: { labels: { app: "b" } }, spec: { containers: [container] } };
  const spec = { replcas: 1, replicas: -1, selector: { matchLabels: { app: "a" } }, template };
  expect(lines(validate(Deployment, { metadata, spec }, { unknownFields: "report" }).issues)).toEqual([
    "spec.replcas: is not a known field, and the server drops it",
    "spec.replicas: must be >= 0",
    expect.stringMatching(/^spec.template.spec.containers\[0\].name: must be at most 63 lower-case/),
    "spec.template.spec.containers[0].ports[0].containerPort: must be <= 65535",
    'spec.template.spec.containers[0].ports[0].protocol: must be one of "TCP", "UDP", "SCTP"',
    "spec.template.spec.containers[0].resources.limits.cpu: must be a quantity, such as 250m or 1.5Gi",
    "spec.template.spec.containers[0].image: is required",
    "spec.template.metadata.labels: must match the selector",
  ]);
});

test("a repeat that the server takes is a warning, and so is a template that an older one does not check", () => {
  const env = [{ name: "A" }, { name: "A" }];
  const { issues, warnings } = validate(Pod, { metadata, spec: { containers: [{ name: "a", image: "a", env }] } });
  expect(issues).toEqual([]);
  expect(lines(warnings)).toEqual(["spec.containers[0].env[1]: has the same name as item 0"]);
  const set = structuredClone(samples.find((each) => StatefulSet.is(each)));
  delete set.spec.template.spec.containers[0].image;
  expect(validate(StatefulSet, set, { kubernetes: "1.33" }).issues).toHaveLength(0);
  expect(validate(StatefulSet, set, { kubernetes: "1.34" }).issues).toHaveLength(1);
});

test.each([
  ["extensions/v1beta1 Ingress", "1.36", "issues", "was removed in Kubernetes 1.22; use networking.k8s.io/v1 Ingress"],
  [
    "flowcontrol.apiserver.k8s.io/v1beta1 FlowSchema",
    "1.36",
    "issues",
    "1.26; use flowcontrol.apiserver.k8s.io/v1 Flow",
  ],
  [
    "flowcontrol.apiserver.k8s.io/v1beta3 FlowSchema",
    "1.31",
    "warnings",
    "is deprecated, and is removed in Kubernetes 1.32",
  ],
  [
    "networking.k8s.io/v1 ServiceCIDR",
    "1.32",
    "issues",
    "before Kubernetes 1.33; use networking.k8s.io/v1beta1 Service",
  ],
] as const)("%s on %s", (name, kubernetes, list, message) => {
  const [apiVersion, kind] = name.split(" ");
  expect(lines(validate({ apiVersion, kind }, { metadata }, { kubernetes })[list])).toEqual([
    expect.stringContaining(message),
  ]);
});

test("takes other schemas, and refuses a kind that has none", () => {
  const other = { release: "1.36.0", json: schemas.json.replace('"stringData"', '"textData"') };
  const report = { unknownFields: "report", schemas: other } as const;
  expect(validate(Secret, { metadata, textData: {}, stringData: {} }, report).issues).toMatchObject([
    { path: "stringData" },
  ]);
  expect(() => validate({ apiVersion: "v1", kind: "Pud" }, {})).toThrow("v1 Pud has no schema");
});

test("every rule and exception names a field that exists", () => {
  const { definitions } = catalogOf(schemas);
  const named = Object.entries(typeRules).flatMap(([type, { fields = {}, required = [] }]) =>
    [...Object.keys(fields), ...required].map((key) => `${type}.${key}`),
  );
  const known = new Set(
    Object.entries(definitions).flatMap(([type, { properties }]) =>
      Object.keys(properties!).map((key) => `${type}.${key}`),
    ),
  );
  expect([...named, ...optionalFields, ...unjudgedFields].filter((name) => !known.has(name))).toEqual([]);
  expect(Object.keys(typeRules).filter((type) => !definitions[type])).toEqual([]);
});

test.runIf(has("shared"))("objects that a server stored are valid, whatever the codec kept in them", () => {
  const { items } = PodList.fromProtobuf(readShared("captured/PodList.pb.gz"));
  const issues = items.flatMap((pod) => validate(Pod, { ...pod, $unknown: "" }, { unknownFields: "report" }).issues);
  expect(items).not.toHaveLength(0);
  expect(issues).toEqual([]);
});

describe.runIf(has("cluster"))("against the API server's strict dry run", () => {
  // KUBEWIRE_MANIFESTS names a folder of other manifests, which need a more lenient server.
  const folder = process.env.KUBEWIRE_MANIFESTS;
  const namespace = "validate-built-in";
  let cluster: SharedCluster & { stop?(): Promise<void> };
  beforeAll(async () => {
    const apiServerArgs = ["--allow-privileged", "--disable-admission-plugins=Priority,RuntimeClass"];
    cluster = await (folder ? startCluster({ apiServerArgs }) : sharedCluster());
    await post(cluster, "/api/v1/namespaces", { metadata: { name: namespace } });
  });
  afterAll(() => cluster?.stop?.());

  function dryRun(kind: any, object: object) {
    const place = `${kind.group ? "/apis" : "/api"}/${kind.apiVersion}${kind.scope === "Namespaced" ? `/namespaces/${namespace}` : ""}`;
    return post(cluster, `${place}/${kind.plural}?dryRun=All&fieldValidation=Strict`, object);
  }

  test("we refuse no name that the server takes, of any kind", async () => {
    const names = ["A", "a_b", "a.b", "1a", "a:b", "a".repeat(64)];
    for (const kind of kinds.filter((each: any) => each.verbs?.includes("update") && each.verbs.includes("create"))) {
      for (const name of names) {
        const object = { metadata: { name } };
        if (!validate(kind, object).issues.some(({ path }) => path === "metadata.name")) continue;
        const { status, text } = await dryRun(kind, object);
        expect.soft(status === 404 || text.includes("metadata.name"), `${kind.kind} ${name}: ${text}`).toBe(true);
      }
    }
  });

  test.each([
    ["example.com:foo:abc", true],
    ["example.com:foo:Abc", false],
  ])("a ClusterTrustBundle named %s", async (name, isValid) => {
    const [trustBundle] = readFileSync(cluster.caFile, "utf8")
      .match(/-----BEGIN[^]+?END CERTIFICATE-----/g)!
      .slice(-1);
    const bundle = { metadata: { name }, spec: { signerName: "example.com/foo", trustBundle } };
    expect((await dryRun(ClusterTrustBundle, bundle)).status).toBe(isValid ? 201 : 422);
    expect(validate(ClusterTrustBundle, bundle).issues).toHaveLength(isValid ? 0 : 1);
  });

  test.each([
    ["repeated", true, (name: string) => [{ name }, { name }]],
    ["incomplete", true, (name: string) => [{ name, configMap: {} }]],
    ["of two sources", true, (name: string) => [{ name, emptyDir: {}, hostPath: {} }]],
    ["mistyped", false, (name: string) => [{ name, emptyDir: { sizeLimit: "much" } }]],
    ["beside an incomplete one", false, (name: string) => [{ name }, { name: "other", configMap: {} }]],
  ])("a StatefulSet's volume with a claim template's name, %s", async (_, isValid, volumesNamed) => {
    const set = structuredClone(samples.find((each) => StatefulSet.is(each)));
    const { spec } = set.spec.template;
    spec.volumes = [...(spec.volumes ?? []), ...volumesNamed(set.spec.volumeClaimTemplates[0].metadata.name)];
    expect((await dryRun(StatefulSet, set)).status === 201).toBe(isValid);
    expect(validate(StatefulSet, set).issues).toHaveLength(isValid ? 0 : 1);
  });

  test("catches nine in ten slips, and refuses nothing that is accepted", { timeout: 3_600_000 }, async () => {
    const counts = { objects: 0, tried: 0, refused: 0, caught: 0 };
    for (const original of folder ? objectsUnder(folder) : samples) {
      const kind: any = findKind(original?.apiVersion, original?.kind);
      if (!kind?.verbs?.includes("update") || kind.kind === "CustomResourceDefinition") continue;
      delete original.metadata.namespace;
      const isAccepted = async (object: object) => (await dryRun(kind, object)).status === 201;
      if (!(await isAccepted(original))) continue;
      counts.objects++;
      for (const { name, path, slipped } of [{ name: "none", path: "", slipped: original }, ...slipsOf(original)]) {
        const { issues } = validate(kind, slipped, { unknownFields: "report", kubernetes: "1.34" });
        counts.tried++;
        if (await isAccepted(slipped)) expect.soft(issues, `${kind.kind} ${path} ${name}`).toEqual([]);
        else Object.assign(counts, { refused: counts.refused + 1, caught: counts.caught + Math.min(1, issues.length) });
      }
    }
    if (folder) console.log(counts);
    else expect(counts.objects).toBe(samples.length);
    expect(counts.caught / counts.refused).toBeGreaterThan(0.9);
  });
});
