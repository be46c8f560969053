// Kubernetes' own groups, generated from a live server's OpenAPI, against the bindings that come from its Go source.
import { join } from "node:path";
import { validate } from "kubewire/schema";
import { beforeAll, describe, expect, test } from "vitest";
import { jsonFields, kindsIn, resolver, withoutNull } from "../../src/generator/model/queries.js";
import type { Field, Model, Module, Struct, Type } from "../../src/generator/model/types.js";
import { clusterModel, groupFilter } from "../../src/generator/openapi/model.js";
import { readClusterOpenApi } from "../../src/inputs/openapi.js";
import { compilerErrors, post } from "../crd/support.js";
import { pinnedModel } from "../support/model.js";
import { has } from "../support/requirements.js";
import { scratchFolders } from "../support/scratch.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { written } from "./support.js";

const inResourceVersions = (...names: string[]) =>
  ["v1", "v1beta1", "v1beta2"].flatMap((version) => names.map((name) => `resource/${version}.${name}`));

/** How the tests' server, 1.34, differs from the pinned release. When either moves, check this against upstream's protos. */
const skew = {
  addedFields: [
    "apiextensions/v1.CustomResourceDefinitionCondition.observedGeneration",
    "apiextensions/v1.CustomResourceDefinitionStatus.observedGeneration",
    "core/v1.NodeStatus.declaredFeatures",
    "core/v1.PodCertificateProjection.userAnnotations",
    "core/v1.PodSpec.schedulingGroup",
    "core/v1.PodStatus.allocatedResources",
    "core/v1.PodStatus.nodeAllocatableResourceClaimStatuses",
    "core/v1.PodStatus.resources",
    "core/v1.ResourceHealth.message",
    "core/v1.VolumeMountStatus.volumeStatus",
    ...inResourceVersions(...["bools", "ints", "strings", "versions"].map((name) => `DeviceAttribute.${name}`)),
    "resource/v1.Device.nodeAllocatableResourceMappings",
    "resource/v1alpha3.DeviceTaintRule.status",
    "resource/v1beta1.BasicDevice.nodeAllocatableResourceMappings",
    "resource/v1beta2.Device.nodeAllocatableResourceMappings",
    "storage/v1.CSIDriverSpec.preventPodSchedulingIfMissing",
    "storage/v1.CSIDriverSpec.serviceAccountTokenInSecrets",
  ],
  removedFields: [
    "resource/v1alpha3.DeviceTaintSelector.deviceClassName",
    "resource/v1alpha3.DeviceTaintSelector.selectors",
  ],
  /** The first gained a status subresource, and the second is no longer served. */
  changedResources: ["resource/v1alpha3.DeviceTaintRule", "storage/v1alpha1.VolumeAttributesClass"],
};

/** A pointer that the server never leaves nil, since it has a default. */
const neverNil = ["core/v1.GRPCAction.service"];

const scratch = scratchFolders();

const apiVersionOf = ({ declarations }: Module) =>
  kindsIn(declarations).find(({ kind }) => !kind!.facts.unversioned)?.kind!.facts.apiVersion;

describe.runIf(has("cluster"))("built-in groups from a server's OpenAPI", () => {
  const ours = pinnedModel();
  const resolve = resolver(ours.modules);
  let cluster: SharedCluster;
  let live: Model;
  /** Each struct from the server, with ours of the same name. */
  let structs: { name: string; live: Struct; ours: Struct }[];
  /** Each field that either has. */
  let fields: { name: string; live?: Field; ours?: Field }[];

  beforeAll(async () => {
    cluster = await sharedCluster();
    const isNotBuiltIn = groupFilter(undefined);
    // Other tests register APIServices for metrics.
    const isWanted = (group: string) => !isNotBuiltIn(group) && !group.includes("metrics");
    const { published, served } = await readClusterOpenApi({ kubeconfig: cluster.kubeconfig }, isWanted);
    live = clusterModel(published, { served });
    structs = live.modules.flatMap((module) => {
      const { path } = ours.modules.find((each) => apiVersionOf(each) === apiVersionOf(module))!;
      return module.declarations.flatMap((struct) => {
        const twin = resolve({ form: "reference", module: path, name: struct.name }) as Struct;
        return struct.form === "struct" ? [{ name: `${path}.${struct.name}`, live: struct, ours: twin }] : [];
      });
    });
    fields = structs.flatMap((struct) => {
      const [liveFields, ourFields] = [struct.live.fields, jsonFields(struct.ours, resolve)];
      return [...new Set([...liveFields, ...ourFields].map(({ name }) => name))].map((key) => ({
        name: `${struct.name}.${key}`,
        live: liveFields.find(({ name }) => name === key),
        ours: ourFields.find(({ name }) => name === key),
      }));
    });
  });

  const namesOf = (items: { name: string }[]) => items.map(({ name }) => name).sort();

  test("are all read", () => {
    expect(live.warnings).toEqual([expect.stringContaining("JSONSchemaProps holds itself")]);
    expect(fields.length).toBeGreaterThan(2000);
  });

  test("have our fields, apart from those that later releases added or removed", () => {
    expect(namesOf(fields.filter((field) => !field.live))).toEqual(skew.addedFields.toSorted());
    expect(namesOf(fields.filter((field) => !field.ours))).toEqual(skew.removedFields);
  });

  test("have our fields' types", () => {
    const resolveLive = resolver([...ours.modules, ...live.modules]);
    const resolveEither = (type: any) => resolveLive(type) ?? resolve(type)!;
    function outline(nullable: Type, find: typeof resolveEither): string {
      const type = withoutNull(nullable);
      if (type.form === "list") return `${outline(type.item, find)}[]`;
      if (type.form === "map") return `map of ${outline(type.value, find)}`;
      if (type.form === "scalar") return type.scalar.replace(/^int\d+$/, "integer").replace("stringList", "string[]");
      if (type.form !== "reference") return "string";
      const declaration = find(type);
      if (declaration.form === "struct") return declaration.name;
      // The document says nothing about JSONSchemaPropsOrArray and its like.
      return declaration.codec ? "json" : outline(declaration.type, find);
    }
    const differing = fields.filter(
      (field) =>
        field.live &&
        field.ours &&
        outline(field.live.type, resolveEither) !== outline(field.ours.type, resolve as never),
    );
    // A document cannot tell a struct without fields from a type with a JSON form of its own, so both are open.
    expect(namesOf(differing)).toEqual([
      "apiextensions/v1.CustomResourceSubresources.status",
      "apiserverinternal/v1alpha1.StorageVersion.spec",
    ]);
  });

  test("allow null wherever the server can send it", () => {
    const isNullable = (field?: Field) => field?.type.form === "nullable";
    expect(namesOf(fields.filter((field) => field.live && isNullable(field.ours) && !isNullable(field.live)))).toEqual(
      neverNil,
    );
  });

  test("have our REST facts, apart from those that later releases changed", () => {
    const kinds = structs.filter((struct) => struct.live.kind);
    expect(kinds.filter((struct) => "plural" in struct.live.kind!.facts).length).toBeGreaterThan(70);
    for (const { name, live, ours } of kinds) {
      if (skew.changedResources.includes(name)) expect(live.kind!.facts, name).not.toEqual(ours.kind!.facts);
      else expect(live.kind!.facts, name).toEqual(ours.kind!.facts);
    }
  });

  test("accept the server's objects, as types and in validate", async () => {
    const metadata = { name: "openapi", labels: { test: "openapi" } };
    const podSpec = {
      containers: [
        { name: "a", image: "a", resources: { limits: { cpu: 0.5 } }, livenessProbe: { grpc: { port: 1 } } },
      ],
      volumes: [{ name: "a", projected: {} }],
    };
    const template = { metadata: { labels: metadata.labels }, spec: podSpec };
    const claim = {
      accessModes: ["ReadWriteOnce"],
      resources: { requests: { storage: "1Gi" } },
      dataSource: { kind: "PersistentVolumeClaim", name: "a" },
    };
    const selector = { matchLabels: metadata.labels };
    // Most of these come back with a null somewhere.
    const objects = {
      "/api/v1/namespaces": {},
      "/api/v1/namespaces/openapi/persistentvolumeclaims": { spec: claim },
      "/api/v1/namespaces/openapi/podtemplates": { template },
      "/api/v1/namespaces/openapi/events": { involvedObject: { namespace: "openapi" } },
      "/api/v1/namespaces/openapi/limitranges": {},
      "/api/v1/namespaces/openapi/secrets": { stringData: { a: "b" } },
      "/apis/apps/v1/namespaces/openapi/statefulsets": {
        spec: { selector, template, volumeClaimTemplates: [{ metadata, spec: claim }] },
      },
      "/apis/apps/v1/namespaces/openapi/controllerrevisions": { revision: 1, data: { a: 1 } },
      "/apis/discovery.k8s.io/v1/namespaces/openapi/endpointslices": { addressType: "IPv4" },
      "/apis/policy/v1/namespaces/openapi/poddisruptionbudgets": { spec: { minAvailable: "50%" } },
      "/apis/rbac.authorization.k8s.io/v1/namespaces/openapi/roles": {},
    };
    for (const [path, object] of Object.entries(objects))
      expect(await post(cluster, path, { metadata, ...object }), path).toMatchObject({ status: 201 });

    const folder = scratch();
    const load = written(folder, live);
    const literals: string[] = [];
    for (const { path } of live.modules) {
      for (const [name, kind] of Object.entries<any>(await load(path))) {
        if (!kind.verbs?.includes("watch")) continue;
        const base = `/${kind.group ? "apis" : "api"}/${kind.apiVersion}`;
        const scopes = kind.scope === "Cluster" ? [""] : ["/namespaces/openapi", "/namespaces/kube-system"];
        for (const scope of scopes) {
          const { items } = kind.list.fromJson((await cluster.request(`${base}${scope}/${kind.plural}?limit=40`)).body);
          // Other tests make cluster-wide objects too. Those that the server made itself are the same in every run.
          const isStable = ({ metadata }: any) => scope || /^(system:|kube|v1\.|openapi$)/.test(metadata.name);
          for (const item of items.filter(isStable)) {
            expect(
              validate(kind, item, { unknownFields: "report", status: "check" }).issues,
              `${name} ${item.metadata.name}`,
            ).toEqual([]);
            literals.push(`(${JSON.stringify(item, null, 1)}) satisfies import("./${path}.js").${name};`);
          }
        }
      }
    }
    expect(literals.length).toBeGreaterThan(100);
    expect(literals.join()).toContain('"apiGroup": null');
    expect(await compilerErrors(join(folder), `${literals.join("\n")}\nexport {};`)).toBe("");
  });
});
