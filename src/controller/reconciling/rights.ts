// The rights that a controller needs.
import { Event } from "kubewire/core/v1";
import type { Source } from "../caches/source.js";
import { clusterEventsNamespace } from "../events.js";
import type { Right } from "../rbac.js";
import type { Definition } from "./definition.js";

/** A right in each namespace that a source watches. */
export const inNamespacesOf = ({ namespaces }: Pick<Source, "namespaces">, right: Right): Right[] =>
  namespaces?.map((namespace) => ({ ...right, namespace })) ?? [right];

/** What the controller writes. Reading is the informers' right. */
export function rightsOf({ primary, owns, finalizer, setsStatus = true }: Definition): Right[] {
  const { kind } = primary;
  const eventVerbs = ["create", "patch"] as const;
  const onOwnKind: (Right | false | undefined)[] = [
    { kind: Event, verbs: eventVerbs, ...(kind.scope === "Cluster" && { namespace: clusterEventsNamespace }) },
    setsStatus && "status" in kind.subresources && { kind, subresource: "status", verbs: ["patch", "update"] },
    finalizer && { kind, verbs: ["update"] },
    // Where OwnerReferencesPermissionEnforcement is on, as in OpenShift, `blockOwnerDeletion` needs this.
    owns.length > 0 && { kind, subresource: "finalizers", verbs: ["update"] },
  ];
  return [
    ...onOwnKind.flatMap((right) => (right ? inNamespacesOf(primary, right) : [])),
    ...owns.flatMap(({ source }) =>
      inNamespacesOf(source, { kind: source.kind, verbs: ["create", "delete", "patch", "update"] }),
    ),
  ];
}
