import type { ObjectOf } from "kubewire";
import { defineCrd } from "kubewire/crd";
import { z } from "zod";

const spec = z.object({ image: z.string(), replicas: z.int().min(0).max(100).default(1) });
const status = z.object({ readyReplicas: z.int(), observedGeneration: z.int() });

export const { crd, versions } = defineCrd({
  group: "example.com",
  kind: "Site",
  plural: "sites",
  scope: "Namespaced",
  versions: { v1: { spec, status } },
});

export const Site = versions.v1;
export type Site = ObjectOf<typeof Site>;
