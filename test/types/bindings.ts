import { getInt64, type JsonValue, type ObjectOf } from "kubewire";
import { Deployment } from "kubewire/apps/v1";
import { Pod, type List, type PodCondition, type PodList, type ResourceRequirements } from "kubewire/core/v1";
import type { Role } from "kubewire/rbac/v1";
import { fromJson } from "kubewire/scheme";

// Checked by the compiler; never run.

export const facts: ["apps/v1", "deployments", "Namespaced", "Scale"] = [
  Deployment.apiVersion,
  Deployment.plural,
  Deployment.scope,
  Deployment.subresources.scale.kind,
];

export const read: { apiVersion: "v1"; kind: "Pod" } = Pod.fromJson("{}");
export const pod: ObjectOf<typeof Pod> = { spec: { containers: [{ name: "a", livenessProbe: { exec: {} } }] } };
export const embedded: List = { items: [pod satisfies JsonValue] };
export const pasted: ResourceRequirements = { limits: { cpu: 1, memory: "1Gi" } };

export const plainArrays = (list: PodList): string[] =>
  list.items.flatMap((item) => item.spec?.containers.map(({ name }) => name) ?? []);

// @ts-expect-error the server can show null here
export const rules = (role: Role): unknown[] | undefined => role.rules;
// @ts-expect-error and here
export const probed = (condition: PodCondition): string | undefined => condition.lastProbeTime;
// @ts-expect-error a container needs a name
export const nameless: Pod = { spec: { containers: [{}] } };
// @ts-expect-error another kind
export const mislabelled: Pod = { kind: "Node" };
// @ts-expect-error not an integer field
getInt64(pod.metadata!, "name");

const any = fromJson("{}");
export const narrowed: string | undefined = any.kind === "Pod" ? any.spec?.nodeName : undefined;
export const guarded = (value: unknown): number | undefined =>
  Deployment.is(value) ? value.spec?.replicas : undefined;
