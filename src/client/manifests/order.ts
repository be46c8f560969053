// The order in which a manifest's objects are applied, and which of them may not overlap.
import { isRecord } from "kubewire/runtime";
import { definitionKind, identityOf, type Entry } from "./entries.js";

const inGroup = (group: string, ...kinds: string[]): string[] => kinds.map((kind) => `${kind}.${group}`);

/** An object may need those of an earlier tier. Workloads, custom kinds and all the rest come after the last tier. */
const tiers = [
  ["Namespace", definitionKind],
  [
    "ServiceAccount",
    ...inGroup("rbac.authorization.k8s.io", "Role", "ClusterRole"),
    "PriorityClass.scheduling.k8s.io",
    "RuntimeClass.node.k8s.io",
    "StorageClass.storage.k8s.io",
    "IngressClass.networking.k8s.io",
  ],
  [...inGroup("rbac.authorization.k8s.io", "RoleBinding", "ClusterRoleBinding"), "PersistentVolume"],
  ["ConfigMap", "Secret", "PersistentVolumeClaim", "Service", "NetworkPolicy.networking.k8s.io"],
];

const tierByKind = new Map(tiers.flatMap((kinds, tier) => kinds.map((kind) => [kind, tier])));

const tierOf = (groupKind: string): number => tierByKind.get(groupKind) ?? tiers.length;

/** These change how the server treats later requests, so each keeps its exact place in the manifest. */
const barriers = new Set([
  "ResourceQuota",
  "LimitRange",
  "APIService.apiregistration.k8s.io",
  ...inGroup(
    "admissionregistration.k8s.io",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
  ),
]);

/** Whether an entry changes how the server treats later requests. */
export const isBarrier = ({ groupKind }: Entry): boolean => barriers.has(groupKind);

/** Adds the text under every key such as `name` or `secretName`, which is how objects refer to each other. */
function collectNames(value: unknown, names: Set<string>): void {
  if (Array.isArray(value)) for (const item of value) collectNames(item, names);
  if (!isRecord(value)) return;
  for (const [key, inner] of Object.entries(value)) {
    if (typeof inner === "string" && (key === "name" || key.endsWith("Name"))) names.add(inner);
    else collectNames(inner, names);
  }
}

const namesByEntry = new WeakMap<Entry, Set<string>>();

/** The names of the objects that an entry may refer to. */
export function namesUsedBy(entry: Entry): Set<string> {
  let names = namesByEntry.get(entry);
  if (!names) {
    namesByEntry.set(entry, (names = new Set()));
    collectNames({ ...entry.object, metadata: undefined }, names);
  }
  return names;
}

/** Moves each service account, role, class or piece of configuration in front of the first object that names it. */
function withNeededFirst(entries: Entry[]): Entry[] {
  const movable = new Map<string, Entry[]>();
  for (const entry of entries) {
    // Nothing is refused for want of a Service, and it usually has the name of a container.
    if (tierOf(entry.groupKind) === tiers.length || entry.groupKind === "Service") continue;
    const key = identityOf("", entry.namespace, entry.object.metadata.name);
    movable.set(key, [...(movable.get(key) ?? []), entry]);
  }
  if (movable.size === 0) return entries;
  const ordered = new Set<Entry>();
  function add(entry: Entry): void {
    if (ordered.has(entry)) return;
    const keys = [...namesUsedBy(entry)].flatMap((name) => [
      identityOf("", undefined, name),
      identityOf("", entry.namespace, name),
    ]);
    for (const named of keys.flatMap((key) => movable.get(key) ?? []))
      if (tierOf(named.groupKind) < tierOf(entry.groupKind)) add(named);
    ordered.add(entry);
  }
  entries.forEach(add);
  return [...ordered];
}

/** Namespaces and CRDs first, and then the manifest's order, except that what an object names comes before it. */
export function inApplyOrder(entries: Entry[]): Entry[] {
  const first: Entry[] = [];
  const sections: Entry[][] = [[]];
  for (const entry of entries) {
    if (tierOf(entry.groupKind) === 0) first.push(entry);
    else if (isBarrier(entry)) sections.push([entry], []);
    else sections.at(-1)!.push(entry);
  }
  return [...first, ...sections.flatMap(withNeededFirst)];
}

/** Whether `later` may be applied only when `earlier` is stored. */
export function mustApplyAfter(earlier: Entry, later: Entry): boolean {
  if (earlier.identity === later.identity) return true;
  if (isBarrier(earlier) || isBarrier(later)) return true;
  return tierOf(earlier.groupKind) < tierOf(later.groupKind) || namesUsedBy(later).has(earlier.object.metadata.name);
}

/**
 * Lower ranks are deleted first. That is the reverse of the tiers, but a webhook goes before all else, since it would
 * refuse requests once its server is gone.
 */
export const deletionRankOf = (groupKind: string): number =>
  barriers.has(groupKind) ? -1 : tiers.length - tierOf(groupKind);
