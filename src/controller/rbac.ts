// From the rights that a manager's parts need to the manifests that grant them.
import { ServiceAccount } from "kubewire/core/v1";
import { ClusterRole, ClusterRoleBinding, Role, RoleBinding, type PolicyRule } from "kubewire/rbac/v1";
import { tagged, type Tagged, type Verb } from "kubewire/runtime";
import { isForbidden } from "../client/errors.js";
import type { ResourceWith } from "../core/objects/object-types.js";
import { groupBy } from "../core/objects/values.js";

/** Something that the operator may do. */
export interface Right {
  /** The kind that the right is for. */
  kind: ResourceWith;
  /** What may be done with the kind. */
  verbs: readonly Verb[];
  /** A subresource such as `scale`, in place of the object itself. */
  subresource?: string | undefined;
  /** The one namespace in which the right holds; undefined for the whole cluster. */
  namespace?: string | undefined;
  /** Only the objects with these names. */
  names?: readonly string[] | undefined;
}

/** The options of `manager.rbac`. */
export interface RbacOptions {
  /** Where the operator runs; by default the client's namespace. */
  namespace?: string | undefined;
  /** The service account's name; by default the manager's. */
  serviceAccount?: string | undefined;
}

/** One of the objects that `manager.rbac` gives. */
export type RbacManifest =
  | Tagged<typeof ServiceAccount>
  | Tagged<typeof ClusterRole>
  | Tagged<typeof ClusterRoleBinding>
  | Tagged<typeof Role>
  | Tagged<typeof RoleBinding>;

const resourceOf = ({ kind, subresource }: Right): string =>
  subresource ? `${kind.plural}/${subresource}` : kind.plural;

/** One rule for each resource, in an order that does not depend on the program's. */
function rulesOf(rights: Right[]): PolicyRule[] {
  return groupBy(rights, (right) => `${right.kind.group} ${resourceOf(right)} ${right.names ?? ""}`).map(([, same]) => {
    const first = same[0]!;
    return {
      apiGroups: [first.kind.group],
      resources: [resourceOf(first)],
      ...(first.names && { resourceNames: [...first.names] }),
      verbs: [...new Set(same.flatMap(({ verbs }) => verbs))].sort(),
    };
  });
}

export function rbacManifests(rights: Right[], serviceAccount: string, home: string): RbacManifest[] {
  // With the namespace in it, the name is no other installation's, and none of the built-in roles'.
  const name = `${home}:${serviceAccount}`;
  const subjects = [{ kind: "ServiceAccount", name: serviceAccount, namespace: home }];
  const binding = (kind: string): RoleBinding & ClusterRoleBinding => ({
    roleRef: { apiGroup: Role.group, kind, name },
    subjects: structuredClone(subjects),
  });
  const byNamespace = groupBy(rights, ({ kind, namespace = "" }) => (kind.scope === "Cluster" ? "" : namespace));
  return [
    tagged(ServiceAccount, { metadata: { name: serviceAccount, namespace: home } }),
    ...byNamespace.flatMap(([namespace, granted]): RbacManifest[] =>
      namespace
        ? [
            tagged(Role, { metadata: { name, namespace }, rules: rulesOf(granted) }),
            tagged(RoleBinding, { metadata: { name, namespace }, ...binding(Role.kind) }),
          ]
        : [
            tagged(ClusterRole, { metadata: { name }, rules: rulesOf(granted) }),
            tagged(ClusterRoleBinding, { metadata: { name }, ...binding(ClusterRole.kind) }),
          ],
    ),
  ];
}

/** Throws the error again. A 403 gets the advice to apply the roles, and `otherRemedy` if there is one. */
export function adviseOnRights(error: unknown, otherRemedy?: string): never {
  const alternative = otherRemedy ? `, or ${otherRemedy}` : "";
  if (isForbidden(error)) error.message += `; apply the roles from manager.rbac()${alternative}`;
  throw error;
}
