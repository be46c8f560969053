// Follows the conventions of kstatus, in kubernetes-sigs/cli-utils' pkg/kstatus/status. Each rule gives the reason why
// an object is not ready, or undefined if it is, and throws for a failure.
import type { DaemonSet, Deployment, ReplicaSet, StatefulSet } from "kubewire/apps/v1";
import type { Job } from "kubewire/batch/v1";
import type { PersistentVolumeClaim, Pod, Service } from "kubewire/core/v1";
import { isRecord, KubewireError, type Fields } from "kubewire/runtime";
import { splitApiVersion } from "../../core/objects/names.js";
import type { StoredObject } from "../../core/objects/object-types.js";
import { RolloutError } from "../errors.js";
import { recordsIn, withReason } from "../watch/wait.js";
import { labelOf, tooFew, tooMany, whyNotRolledOut, whyUnobserved } from "./rollout.js";

type Reason = string | undefined;

/** How long after its creation a pod may be unschedulable before that counts as a failure. */
const schedulingMs = 15_000;

/** As `progressDeadlineSeconds`, this turns the condition Progressing off. */
const noDeadline = 2 ** 31 - 1;

/** A custom kind's status may have any shape. */
function statusOf(object: object): Fields {
  const { status } = object as Fields;
  return isRecord(status) ? status : {};
}

const conditionOf = (object: object, type: string, status?: string): Fields | undefined =>
  recordsIn(statusOf(object)["conditions"]).find(
    (each) => each["type"] === type && (!status || each["status"] === status),
  );

const describe = (condition: Fields | undefined): Reason =>
  condition && withReason(`${condition["type"]}=${condition["status"]}`, condition);

function failIf(object: object, reason: Reason): void {
  if (reason) throw new RolloutError(`${labelOf(object)} has failed: ${reason}`);
}

function whyDeployment(deployment: Deployment): Reason {
  const { replicas = 1, progressDeadlineSeconds = noDeadline } = deployment.spec ?? {};
  const isComplete =
    progressDeadlineSeconds === noDeadline ||
    conditionOf(deployment, "Progressing", "True")?.["reason"] === "NewReplicaSetAvailable";
  const reason =
    whyNotRolledOut(deployment) ??
    tooMany(deployment.status?.replicas, replicas) ??
    tooFew("ready", deployment.status?.readyReplicas, replicas) ??
    (isComplete ? undefined : "its new ReplicaSet is not available") ??
    (conditionOf(deployment, "Available", "True") ? undefined : "it is not available");
  // This condition says why pods are missing, such as a full quota.
  return reason && [reason, describe(conditionOf(deployment, "ReplicaFailure", "True"))].filter(Boolean).join(", ");
}

function whyStatefulSet(set: StatefulSet): Reason {
  const { replicas = 1, updateStrategy } = set.spec ?? {};
  if (updateStrategy?.type === "OnDelete") return undefined;
  return (
    whyNotRolledOut(set) ??
    tooFew("ready", set.status?.readyReplicas, replicas) ??
    tooMany(set.status?.replicas, replicas) ??
    (updateStrategy?.rollingUpdate ? undefined : tooFew("current", set.status?.currentReplicas, replicas))
  );
}

function whyDaemonSet(set: DaemonSet): Reason {
  const { desiredNumberScheduled: wanted, currentNumberScheduled, numberReady } = set.status ?? {};
  if (wanted === undefined) return "its controller has not counted the nodes yet";
  return (
    whyNotRolledOut(set) ?? tooFew("scheduled", currentNumberScheduled, wanted) ?? tooFew("ready", numberReady, wanted)
  );
}

function whyReplicaSet(set: ReplicaSet): Reason {
  const wanted = set.spec?.replicas ?? 1;
  return (
    describe(conditionOf(set, "ReplicaFailure", "True")) ??
    tooFew("labelled", set.status?.fullyLabeledReplicas, wanted) ??
    tooFew("available", set.status?.availableReplicas, wanted) ??
    tooFew("ready", set.status?.readyReplicas, wanted) ??
    tooMany(set.status?.replicas, wanted)
  );
}

/** kstatus calls a failed pod "current", since nothing more will happen to it. Whoever waits must hear of the failure. */
function whyPod(pod: Pod): Reason {
  const { phase = "Pending", initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  if (phase === "Succeeded" || (phase === "Running" && conditionOf(pod, "Ready", "True"))) return undefined;
  if (phase === "Failed") failIf(pod, withReason("phase Failed", statusOf(pod)));
  const details: string[] = [];
  for (const { name, state } of [...initContainerStatuses, ...containerStatuses]) {
    if (!state?.waiting) continue;
    details.push(withReason(`container ${name} waiting`, { ...state.waiting }));
    if (phase === "Running" && state.waiting.reason === "CrashLoopBackOff") failIf(pod, details.at(-1));
  }
  const unscheduled = conditionOf(pod, "PodScheduled", "False");
  const isNew = Date.now() - Date.parse(pod.metadata?.creationTimestamp ?? "") < schedulingMs;
  if (phase === "Pending" && unscheduled?.["reason"] === "Unschedulable" && !isNew) failIf(pod, describe(unscheduled));
  return [`phase ${phase}`, describe(unscheduled ?? conditionOf(pod, "Ready")), ...details].filter(Boolean).join(", ");
}

/** kstatus calls a Job "current" once it has started. Whoever waits for a migration needs it to have finished. */
function whyJob(job: Job): Reason {
  if (conditionOf(job, "Complete", "True")) return undefined;
  failIf(job, describe(conditionOf(job, "Failed", "True")));
  if (job.spec?.suspend && conditionOf(job, "Suspended", "True")) return undefined;
  const { startTime, active = 0, succeeded = 0, failed = 0 } = job.status ?? {};
  return startTime
    ? `it is running: ${active} pods active, ${succeeded} succeeded, ${failed} failed`
    : "it has not started";
}

function whyDefinition(definition: object): Reason {
  failIf(definition, describe(conditionOf(definition, "NamesAccepted", "False")));
  const refused = conditionOf(definition, "Established", "False");
  if (refused?.["reason"] !== "Installing") failIf(definition, describe(refused));
  return conditionOf(definition, "Established", "True") ? undefined : "it is not established";
}

const whyClaim = ({ status }: PersistentVolumeClaim): Reason =>
  status?.phase === "Bound" ? undefined : `it is not bound (phase ${status?.phase ?? "Pending"})`;

const whyService = ({ spec }: Service): Reason =>
  spec?.type === "LoadBalancer" && !spec.clusterIP ? "it has no cluster IP" : undefined;

/** By group and kind. */
const rules: Record<string, (object: never) => Reason> = {
  "apps/Deployment": whyDeployment,
  "apps/StatefulSet": whyStatefulSet,
  "apps/DaemonSet": whyDaemonSet,
  "apps/ReplicaSet": whyReplicaSet,
  "batch/Job": whyJob,
  "/Pod": whyPod,
  "/PersistentVolumeClaim": whyClaim,
  "/Service": whyService,
  "apiextensions.k8s.io/CustomResourceDefinition": whyDefinition,
};

/** Why an object is not ready, or undefined if it is. Throws a `RolloutError` for a failure. */
export function whyNotReady(object: StoredObject): Reason {
  if (!object?.apiVersion || !object.kind || object.kind === "PartialObjectMetadata")
    throw new KubewireError("isReady takes a whole object, with its apiVersion, kind and status");
  const { deletionTimestamp, generation } = object.metadata;
  /** A status, and each of its conditions, may say which generation it describes. */
  function whyOutdated(part: Fields | undefined): Reason {
    const observed = part?.["observedGeneration"];
    return generation && typeof observed === "number" ? whyUnobserved(generation, observed) : undefined;
  }
  if (deletionTimestamp) return "it is being deleted";
  const stalled = conditionOf(object, "Stalled", "True");
  const pending =
    whyOutdated(statusOf(object)) ?? describe(conditionOf(object, "Reconciling", "True")) ?? whyOutdated(stalled);
  if (pending) return pending;
  failIf(object, describe(stalled));
  const rule = rules[`${splitApiVersion(object.apiVersion).group}/${object.kind}`];
  if (rule) return rule(object as never);
  const ready = conditionOf(object, "Ready");
  return whyOutdated(ready) ?? (ready?.["status"] === "True" ? undefined : describe(ready));
}

/**
 * Whether an object of any kind is ready. Throws a `RolloutError` for a failure that will not mend by itself.
 *
 * - A Deployment is ready when it is rolled out and available, and its old pods are gone. It fails when its progress
 *   deadline has passed.
 * - A StatefulSet, DaemonSet or ReplicaSet is ready when all its pods are updated and ready. A StatefulSet with the
 *   strategy `OnDelete` is always ready.
 * - A Job is ready when it is complete or suspended. It fails with the condition `Failed`.
 * - A Pod is ready when it is `Ready` or has succeeded. It fails in the phase `Failed`, in a crash loop, or when it is
 *   seen to be unschedulable 15 seconds or more after its creation.
 * - A PersistentVolumeClaim is ready when it is bound.
 * - A Service is ready at once, except that a load balancer must have a cluster IP.
 * - A CRD is ready when it is established. It fails when its names are refused.
 * - Any other object is ready when its condition `Ready` is true, or when it has no such condition.
 *
 * No object is ready while it is being deleted, while its `observedGeneration` is behind, or while its condition
 * `Reconciling` is true. Any object fails when its condition `Stalled` is true.
 *
 * These are the conventions of kstatus, with three differences. kstatus accepts a running Job, accepts a failed Pod,
 * and ignores the `observedGeneration` of a single condition.
 */
export const isReady = (object: StoredObject): boolean => whyNotReady(object) === undefined;
