// While the operator is down, its webhooks refuse whatever they match. So they must not match what it needs to start.
import type { MatchCondition, RuleWithOperations } from "kubewire/admissionregistration/v1";
import type { LabelSelector } from "kubewire/meta/v1";
import { serviceName, type Installation } from "../serving/names.js";

export interface GroupResource {
  group: string;
  plural: string;
}

/** An object that the operator needs in order to start, and whose name is known. */
export interface NeededObject extends GroupResource {
  namespace?: string | undefined;
  name: string;
}

/** In the operator's namespace, the objects of these kinds that it needs are named after it. */
const workloadKinds: GroupResource[] = Object.entries({
  "": ["endpoints", "pods", "secrets", "serviceaccounts", "services"],
  apps: ["deployments", "replicasets"],
  "cert-manager.io": ["certificaterequests", "certificates", "issuers"],
  "coordination.k8s.io": ["leases"],
  "discovery.k8s.io": ["endpointslices"],
}).flatMap(([group, plurals]) => plurals.map((plural) => ({ group, plural })));

/** They hold the network's pods, and the Leases of the scheduler and the nodes. No pod starts without those. */
const systemNamespaces = ["kube-system", "kube-node-lease"];

/** The server cuts a `generateName` to this length. */
const longestGeneratedPrefix = 58;

const isMatched = (rules: readonly RuleWithOperations[], { group, plural }: GroupResource): boolean =>
  rules.some(
    ({ apiGroups, resources }) =>
      apiGroups?.some((each) => each === "*" || each === group) &&
      resources?.some((each) => ["*", plural].includes(each.split("/")[0]!)),
  );

// CEL expressions. JSON's strings and lists are valid in CEL.
const resource = "request.resource.group + '/' + request.resource.resource";
const namespace = "request.?namespace.orValue('')";
const name = "request.?name.orValue('')";
/** A mutating webhook sees a pod before it has its name. */
const nameOrPrefix =
  "(has(request.name) || object == null ? request.?name : object.?metadata.?generateName).orValue('')";

function notWorkload(kinds: GroupResource[], installation: Installation): MatchCondition {
  const resources = JSON.stringify(kinds.map(({ group, plural }) => `${group}/${plural}`));
  const names = new Set([installation.name, serviceName(installation)]);
  const prefixes = JSON.stringify([...names].map((each) => `${each}-`.slice(0, longestGeneratedPrefix)));
  const tests = [
    `${namespace} == ${JSON.stringify(installation.namespace)}`,
    `${resource} in ${resources}`,
    `${prefixes}.exists(prefix, (${nameOrPrefix} + '-').startsWith(prefix))`,
  ];
  return { name: "not-the-operator", expression: `!(${tests.join(" && ")})` };
}

function notAmong(objects: NeededObject[]): MatchCondition {
  const keys = objects.map(({ group, plural, namespace = "", name }) => `${group}/${plural}/${namespace}/${name}`);
  const key = `${resource} + '/' + ${namespace} + '/' + ${name}`;
  return { name: "not-needed-by-the-operator", expression: `!(${key} in ${JSON.stringify(keys)})` };
}

/** The conditions that keep the operator's own objects away from a webhook with these rules. Most need none. */
export function exemptions(
  rules: readonly RuleWithOperations[],
  installation: Installation,
  needed: readonly NeededObject[],
): MatchCondition[] {
  const home = installation.namespace;
  const kinds = workloadKinds.filter((kind) => isMatched(rules, kind));
  const objects = [
    ...needed,
    // Each pod mounts it.
    { group: "", plural: "configmaps", namespace: home, name: "kube-root-ca.crt" },
    // A request for a namespace may or may not count as being inside it.
    { group: "", plural: "namespaces", name: home },
    { group: "", plural: "namespaces", namespace: home, name: home },
  ].filter((object) => isMatched(rules, object));
  return [
    ...(kinds.length > 0 ? [notWorkload(kinds, installation)] : []),
    ...(objects.length > 0 ? [notAmong(objects)] : []),
  ];
}

/** The kinds on which the operator keeps a finalizer, and the user that it acts as. */
export interface Finalizing {
  kinds: readonly GroupResource[];
  username: string;
}

/** An object from before a rule may break that rule. If our finalizer could not be removed, it would never be deleted. */
export function finalizerExemptions(
  rules: readonly RuleWithOperations[],
  { kinds, username }: Finalizing,
): MatchCondition[] {
  if (!kinds.some((kind) => isMatched(rules, kind))) return [];
  const tests = [
    "request.operation == 'UPDATE'",
    `request.userInfo.username == ${JSON.stringify(username)}`,
    "object.metadata.?finalizers.orValue([]) != oldObject.metadata.?finalizers.orValue([])",
  ];
  return [{ name: "not-the-operators-finalizer", expression: `!(${tests.join(" && ")})` }];
}

/** Selects the namespaces that the manager watches, or else all that a webhook with these rules can safely guard. */
export function defaultNamespaceSelector(
  rules: readonly RuleWithOperations[],
  watched: readonly string[] | undefined,
): LabelSelector | undefined {
  const key = "kubernetes.io/metadata.name";
  if (watched) return { matchExpressions: [{ key, operator: "In", values: [...watched] }] };
  if (!workloadKinds.some((kind) => isMatched(rules, kind))) return undefined;
  return { matchExpressions: [{ key, operator: "NotIn", values: systemNamespaces }] };
}
