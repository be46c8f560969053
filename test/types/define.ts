import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
import type { ObjectOf, Quantity } from "kubewire";
import type { Client } from "kubewire/client";
import type { PodTemplateSpec } from "kubewire/core/v1";
import { builtIn, defineCrd } from "kubewire/crd";
import { createInformer } from "kubewire/informer";
import type { Condition } from "kubewire/meta/v1";
import { applyDefaults, validate } from "kubewire/schema";
import { allow, createConversionWebhook, createMutatingWebhook, createValidatingWebhook } from "kubewire/webhook";
import * as v from "valibot";
import * as z from "zod";

declare const client: Client;

const {
  crd,
  versions: { v1: Site, v1alpha1: OldSite },
} = defineCrd({
  group: "example.com",
  kind: "Site",
  plural: "sites",
  scope: "Namespaced",
  storage: "v1",
  conversion: { service: { name: "sites", namespace: "shop" } },
  versions: {
    v1: {
      spec: z.object({
        replicas: z.int().default(1),
        template: z.literal(builtIn("PodTemplateSpec")).optional(),
        disk: z.literal(builtIn("Quantity")).optional(),
      }),
      status: z.object({ conditions: z.array(z.literal(builtIn("Condition"))) }),
    },
    v1alpha1: { spec: z.object({ count: z.int() }).optional() },
  },
});

await client.applyManifest([crd], { fieldManager: "me" });
const sites = client.resource(Site, { namespace: "a" });
const site = await sites.create({ metadata: { name: "a" }, spec: {} });
site.spec.replicas satisfies number;
site.apiVersion satisfies "example.com/v1";
site.spec.template satisfies PodTemplateSpec | undefined;
site.spec.disk satisfies Quantity | undefined;
site.status?.conditions satisfies Condition[] | undefined;
await sites.status.replace(site);
// @ts-expect-error a misspelt field
await sites.create({ spec: { replcas: 1 } });
// @ts-expect-error a template has no such field
await sites.create({ spec: { template: { containers: [] } } });
// @ts-expect-error this version has no scale
await sites.scale.get("a");
// @ts-expect-error nor this one a status
await client.resource(OldSite).status.get("a");
// @ts-expect-error custom kinds take no strategic patch
await sites.patch("a", { strategic: {} });
// @ts-expect-error there is no such type
builtIn("Pud");

createInformer(client.resource(Site, { allNamespaces: true })).on("add", ({ spec }) => spec.replicas + 1);
createValidatingWebhook(Site, ({ object }) => allow({ warnings: [`${object?.spec.replicas}`] }));
createMutatingWebhook(Site, (request) => {
  if (request.operation !== "UPDATE") return allow();
  const { object, oldObject } = request;
  // @ts-expect-error the server has not yet checked that there is a spec
  void object.spec.replicas;
  // @ts-expect-error nor that a template has containers
  void object.spec?.template?.spec?.containers.length;
  // @ts-expect-error nor that a condition has a type
  void object.status?.conditions?.map(({ type }) => type.length);
  object.kind satisfies "Site";
  object.metadata.labels = { replicas: `${oldObject.spec.replicas}` };
  object.spec ??= {};
  object.spec.replicas ??= 2;
  return allow({ object: { ...object, spec: { ...object.spec, disk: "1Gi" } } });
});
// @ts-expect-error a field keeps its type
createMutatingWebhook(Site, ({ object }) => allow({ object: { ...object, spec: { replicas: "2" } } }));
createConversionWebhook({
  hub: Site,
  versions: [Site, OldSite],
  converters: {
    v1alpha1: {
      toHub: ({ spec }) => ({ spec: { replicas: spec?.count } }),
      fromHub: ({ spec }) => ({ spec: { count: spec.replicas ?? 1 } }),
    },
  },
});
validate(Site, applyDefaults(Site, {}) satisfies ObjectOf<typeof Site>);

const names = { group: "example.com", kind: "Box", plural: "boxes", scope: "Cluster" } as const;
const { versions } = defineCrd({
  ...names,
  storage: "v1",
  conversion: "None",
  versions: {
    v1: { spec: toStandardJsonSchema(v.object({ size: v.optional(v.number(), 1) })) },
    v2: { spec: type({ size: "number", "name?": "string" }) },
  },
});
(await client.resource(versions.v1).create({ spec: {} })).spec.size satisfies number;
(await client.resource(versions.v2).create({ spec: { size: 1 } })).spec.name satisfies string | undefined;
// @ts-expect-error the size is required
await client.resource(versions.v2).create({ spec: {} });
