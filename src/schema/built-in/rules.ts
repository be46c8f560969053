// What the server checks by hand-written code, for the commonest slips only. Each rule is one of
// kubernetes/kubernetes' pkg/apis/*/validation, and holds wherever its type is used.
import type { EnvVar, ServiceSpec } from "kubewire/core/v1";
import type { LabelSelectorRequirement } from "kubewire/meta/v1";
import type { PolicyRule, Subject } from "kubewire/rbac/v1";
import type { Fields } from "kubewire/runtime";
import { isDnsSubdomain, isQualifiedName } from "../../core/objects/names.js";
import type { Declared } from "../../definitions/catalog.js";
import type { Findings } from "../findings.js";
import { checkLabels, checkTemplateMetadata } from "../metadata/check.js";
import { dnsLabel, pathSegment, qualifiedName, subdomain, type TextRule } from "../metadata/names.js";
import type { TypeCheck, CheckedSchema } from "../validate/node.js";
import { amountOf, keys, oneField, satisfying, text } from "./checks.js";
import {
  checkContainerNames,
  checkJob,
  checkPod,
  checkReplicationController,
  checkResources,
  checkWorkload,
} from "./pods.js";

type FieldRule = Declared & Pick<CheckedSchema, "checks">;

interface TypeRules {
  required?: string[];
  fields?: Record<string, FieldRule>;
  checks?: TypeCheck[];
}

const each = (names: string, rule: FieldRule): Record<string, FieldRule> =>
  Object.fromEntries(names.split(" ").map((name) => [name, rule]));

const matching = (pattern: RegExp, message: string): TextRule => ({ test: (value) => pattern.test(value), message });

const count = { minimum: 0 };
const port = { minimum: 1, maximum: 65_535 };
const fileMode = { minimum: 0, maximum: 0o777 };
const labels = { checks: [checkLabels] };
const byName = { unique: ["name"] };
const dataKey = matching(/^(?!\.$|\.\.)[-\w.]{1,253}$/, 'must be at most 253 letters, digits, "-", "_" and "."');
const dataKeys = { checks: [keys(dataKey)] };
const portName = matching(
  /^(?=.{1,15}$)(?=.*[a-z])[a-z\d]+(-[a-z\d]+)*$/,
  'must be at most 15 lower-case letters, digits and "-", with a letter',
);
const portOrName = {
  checks: [
    satisfying<number | string>(
      (value) => (typeof value === "string" ? !value || portName.test(value) : value > 0 && value <= 65_535),
      "must be a port from 1 to 65535, or a port's name; a number takes no quotes",
    ),
  ],
};
const countOrPercent = {
  checks: [
    satisfying(
      (value) => (typeof value === "string" ? /^\d+%$/ : /^\d+$/).test(`${value}`),
      "must be a count, or a percentage such as 25%",
    ),
  ],
};
const amounts: TypeCheck = (map: Fields, findings) => {
  for (const key in map) if (amountOf(map[key])! < 0n) findings.add("bounds", "must be >= 0", key);
};
const resourceName: TextRule = {
  test: (name) =>
    name.includes("/") ? isQualifiedName(name) : /^(cpu|memory|ephemeral-storage|hugepages-.+)$/.test(name),
  message: "must be cpu, memory, ephemeral-storage, hugepages-<size>, or a name with a domain",
};
const podField = matching(
  /^(metadata\.(name|namespace|uid|(labels|annotations)(\['.*'\])?)|spec\.(nodeName|host|serviceAccountName)|status\.(host|pod)IPs?)$/,
  "must be a field that a pod can read of itself, such as metadata.name",
);
const schedule = matching(
  /^(@|(CRON_)?TZ=|\s*(\S+\s+){4}\S+\s*$)/,
  "must have five fields, or be a word such as @daily",
);

function checkService(
  { ports = [], type = "ClusterIP", clusterIP, clusterIPs }: ServiceSpec,
  findings: Findings,
): void {
  if (ports.length === 0 && type !== "ExternalName" && (clusterIP ?? clusterIPs?.[0]) !== "None")
    findings.add("required", "is required, unless the service is headless", "ports");
  ports.forEach(({ name, nodePort }, index) => {
    if (!name && ports.length > 1) findings.add("required", "is required with several ports", "ports", index, "name");
    if (nodePort && type === "ClusterIP")
      findings.add("invalid", "needs the type NodePort", "ports", index, "nodePort");
  });
}

function checkSubject({ kind, name = "", apiGroup }: Subject, findings: Findings): void {
  const group = kind === "ServiceAccount" ? "" : "rbac.authorization.k8s.io";
  if (apiGroup && apiGroup !== group) findings.add("enum", `must be "${group}"`, "apiGroup");
  if (name && !group && !isDnsSubdomain(name)) findings.add("invalid", subdomain.message, "name");
}

const needs = <T>(test: (value: T) => unknown, message: string): TypeCheck[] => [
  satisfying<T>((value) => Boolean(test(value)), message, "required"),
];

const workload: TypeRules = {
  fields: each("replicas minReadySeconds", count),
  checks: [checkWorkload],
};
const keySelector = { required: ["name"], fields: { name: text(subdomain), key: text(dataKey) } };
const identities = each("runAsUser runAsGroup", { minimum: 0, maximum: 2 ** 31 - 1 });

/** By the name of a definition. */
export const typeRules: Record<string, TypeRules> = {
  "meta/v1.LabelSelector": { fields: { matchLabels: labels } },
  "meta/v1.LabelSelectorRequirement": {
    fields: { key: text(qualifiedName), operator: { enum: ["In", "NotIn", "Exists", "DoesNotExist"] } },
    checks: needs<LabelSelectorRequirement>(
      ({ operator = "", values }) => operator.endsWith("In") === Boolean(values?.length),
      "must have values for In and NotIn, and only for those",
    ),
  },
  "core/v1.Pod": { checks: [checkPod] },
  "core/v1.PodTemplateSpec": { fields: { metadata: { checks: [checkTemplateMetadata] } } },
  "core/v1.PodSpec": {
    fields: {
      ...each("containers initContainers volumes", byName),
      ...each("serviceAccountName priorityClassName nodeName", text(subdomain)),
      nodeSelector: labels,
      activeDeadlineSeconds: { minimum: 1 },
    },
    checks: [checkContainerNames],
  },
  "core/v1.Container": {
    required: ["image"],
    fields: { name: text(dnsLabel), volumeMounts: { unique: ["mountPath"] } },
  },
  "core/v1.ContainerPort": {
    required: ["containerPort"],
    fields: { ...each("containerPort hostPort", port), name: text(portName) },
  },
  "core/v1.EnvVar": {
    fields: { name: text(matching(/^[ -<>-~]+$/, 'must be printable ASCII without "="')) },
    checks: [
      satisfying<EnvVar>(({ value, valueFrom }) => !(value && valueFrom), "must not have both value and valueFrom"),
    ],
  },
  "core/v1.EnvVarSource": { checks: [oneField("source", 1)] },
  "core/v1.EnvFromSource": { checks: [oneField("source", 1, /^prefix$/)] },
  "core/v1.ObjectFieldSelector": { fields: { fieldPath: text(podField) } },
  "core/v1.ConfigMapKeySelector": keySelector,
  "core/v1.SecretKeySelector": keySelector,
  "core/v1.ResourceRequirements": {
    fields: each("limits requests", { checks: [amounts, keys(resourceName)] }),
    checks: [checkResources],
  },
  "core/v1.Probe": {
    fields: each("initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold", count),
    checks: [oneField("handler", 1, /(Seconds|Threshold)$/)],
  },
  "core/v1.ExecAction": { required: ["command"] },
  "core/v1.HTTPGetAction": { fields: { port: portOrName } },
  "core/v1.TCPSocketAction": { fields: { port: portOrName } },
  "core/v1.SecurityContext": { fields: identities },
  "core/v1.PodSecurityContext": { fields: { ...identities, fsGroup: count } },
  "core/v1.Volume": { fields: { name: text(dnsLabel) }, checks: [oneField("source", 0, /^(name|image)$/)] },
  "core/v1.ConfigMapVolumeSource": { required: ["name"], fields: { defaultMode: fileMode } },
  "core/v1.SecretVolumeSource": { required: ["secretName"], fields: { defaultMode: fileMode } },
  "core/v1.ConfigMap": { fields: each("data binaryData", dataKeys) },
  "core/v1.Secret": { fields: each("data stringData", dataKeys) },
  "core/v1.ServiceSpec": {
    fields: { selector: labels, ports: { unique: ["port", "protocol"] } },
    checks: [checkService],
  },
  "core/v1.ServicePort": {
    required: ["port"],
    fields: { port, name: text(dnsLabel), targetPort: portOrName },
  },
  "core/v1.PersistentVolumeClaimSpec": { required: ["accessModes", "resources"] },
  "core/v1.VolumeResourceRequirements": {
    checks: needs<{ requests?: Fields }>(
      // What is not a quantity has an issue of its own.
      ({ requests }) => requests?.["storage"] != null && (amountOf(requests["storage"]) ?? 1n) > 0n,
      "must have a requests.storage above 0",
    ),
  },
  "core/v1.PersistentVolumeSpec": {
    required: ["accessModes", "capacity"],
    fields: { capacity: { checks: [amounts] } },
  },
  "core/v1.EndpointPort": { required: ["port"], fields: { port } },
  "core/v1.ReplicationControllerSpec": { required: ["template"], checks: [checkReplicationController] },
  "apps/v1.DeploymentSpec": workload,
  "apps/v1.ReplicaSetSpec": workload,
  "apps/v1.StatefulSetSpec": workload,
  "apps/v1.DaemonSetSpec": { checks: [checkWorkload] },
  "apps/v1.RollingUpdateDeployment": { fields: each("maxUnavailable maxSurge", countOrPercent) },
  "batch/v1.JobSpec": {
    fields: each("parallelism completions backoffLimit activeDeadlineSeconds ttlSecondsAfterFinished", count),
    checks: [checkJob],
  },
  "batch/v1.CronJobSpec": { fields: { schedule: text(schedule) } },
  "policy/v1.PodDisruptionBudgetSpec": {
    fields: each("minAvailable maxUnavailable", countOrPercent),
    checks: [oneField("limit", 0, /^(selector|unhealthy)/)],
  },
  "autoscaling/v2.HorizontalPodAutoscalerSpec": { required: ["maxReplicas"], fields: { maxReplicas: { minimum: 1 } } },
  "networking/v1.NetworkPolicyPort": { fields: { port: portOrName } },
  "networking/v1.HTTPIngressPath": { required: ["backend"] },
  "networking/v1.ServiceBackendPort": {
    fields: { number: port, name: text(portName) },
    checks: [oneField("name or number", 1)],
  },
  "rbac/v1.PolicyRule": {
    checks: needs<PolicyRule>(
      ({ apiGroups, resources, nonResourceURLs }) =>
        nonResourceURLs?.length || (apiGroups?.length && resources?.length),
      "must have apiGroups and resources, or nonResourceURLs",
    ),
  },
  "rbac/v1.RoleRef": {
    fields: { apiGroup: { enum: ["rbac.authorization.k8s.io"] }, kind: { enum: ["Role", "ClusterRole"] } },
  },
  "rbac/v1.Subject": { fields: { kind: { enum: ["ServiceAccount", "User", "Group"] } }, checks: [checkSubject] },
};

/** Fields that upstream's marks would have us judge, but of which a server may check only the type. */
export const unjudgedFields: Set<string> = new Set([
  "autoscaling/v2.MetricIdentifier.selector",
  "batch/v1.JobSpec.successPolicy",
  "core/v1.ImageVolumeSource.pullPolicy",
  "core/v1.Lifecycle.stopSignal",
  "core/v1.NodeSpec.configSource",
  "core/v1.PersistentVolumeClaimSpec.dataSource",
  "core/v1.PodSpec.ephemeralContainers",
  "core/v1.SecurityContext.procMount",
  "discovery/v1.Endpoint.hints",
  "storage/v1.VolumeAttachmentSource.inlineVolumeSpec",
]);

/** Fields that upstream calls required, and that the server does without. */
export const optionalFields: Set<string> = new Set([
  "batch/v1.PodFailurePolicy.rules",
  "core/v1.HTTPHeader.value",
  "core/v1.LimitRangeSpec.limits",
  "core/v1.ScaleIOPersistentVolumeSource.secretRef",
  "core/v1.ScaleIOVolumeSource.secretRef",
  "core/v1.Sysctl.value",
  "rbac/v1.RoleRef.apiGroup",
  "resource/v1.DeviceCapacity.value",
  "storage/v1.CSINodeSpec.drivers",
  "storage/v1.TokenRequest.audience",
]);

const cronJobName: TextRule = {
  test: (name) => name.length <= 52 && isDnsSubdomain(name),
  message: subdomain.message.replace("253", "52"),
};

/** A signer's bundle has the signer's name, with ":" for "/", before its own. */
const trustBundleName: TextRule = {
  test: (name) => pathSegment.test(name) && isDnsSubdomain(name.slice(name.lastIndexOf(":") + 1)),
  message: `${subdomain.message}, perhaps after a signer's name and ":"`,
};

/** How a kind's objects may be named. */
export function nameRuleOf(kind: string): TextRule {
  if (/^(Namespace|Service|StatefulSet)$/.test(kind)) return dnsLabel;
  if (kind === "ClusterTrustBundle") return trustBundleName;
  if (kind === "CronJob") return cronJobName;
  return /^((Cluster)?Role(Binding)?|APIService|CertificateSigningRequest|CSIDriver|Event|IPAddress|LeaseCandidate|PodDisruptionBudget)$/.test(
    kind,
  )
    ? pathSegment
    : subdomain;
}
