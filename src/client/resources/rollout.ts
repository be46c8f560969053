// Mirrors the `Status` methods in kubectl's pkg/polymorphichelpers/rollout_status.go.
import type { DaemonSet, Deployment, StatefulSet } from "kubewire/apps/v1";
import { KubewireError } from "kubewire/runtime";
import type { StoredObject } from "../../core/objects/object-types.js";
import { RolloutError } from "../errors.js";

const isObserved = ({ metadata, status }: Deployment | StatefulSet | DaemonSet): boolean =>
  (status?.observedGeneration ?? 0) >= (metadata?.generation ?? 1);

function isDeploymentDone(deployment: Deployment, label: string): boolean {
  if (!isObserved(deployment)) return false;
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0, conditions } = deployment.status!;
  const progress = conditions?.find(({ type }) => type === "Progressing");
  if (progress?.reason === "ProgressDeadlineExceeded")
    throw new RolloutError(`${label} exceeded its progress deadline: ${progress.message || "no progress"}`);
  const isReplaced = updatedReplicas >= (deployment.spec?.replicas ?? 0) && replicas <= updatedReplicas;
  return isReplaced && availableReplicas >= updatedReplicas;
}

function checkRolling({ spec }: StatefulSet | DaemonSet, label: string): void {
  if (spec?.updateStrategy?.type === "OnDelete")
    throw new RolloutError(`${label} has the update strategy OnDelete, so it does not roll out`);
}

function isStatefulSetDone(set: StatefulSet, label: string): boolean {
  checkRolling(set, label);
  if (!isObserved(set)) return false;
  const { readyReplicas = 0, updatedReplicas = 0, currentRevision, updateRevision } = set.status!;
  const { replicas = 0, updateStrategy } = set.spec ?? {};
  if (readyReplicas < replicas) return false;
  const { rollingUpdate } = updateStrategy ?? {};
  return rollingUpdate
    ? updatedReplicas >= replicas - (rollingUpdate.partition ?? 0)
    : updateRevision === currentRevision;
}

function isDaemonSetDone(set: DaemonSet, label: string): boolean {
  checkRolling(set, label);
  if (!isObserved(set)) return false;
  const { desiredNumberScheduled = 0, updatedNumberScheduled = 0, numberAvailable = 0 } = set.status!;
  return Math.min(updatedNumberScheduled, numberAvailable) >= desiredNumberScheduled;
}

/**
 * Whether a Deployment, a StatefulSet or a DaemonSet runs its latest template, as `kubectl rollout status` judges it.
 * Throws a `RolloutError` once a Deployment's progress deadline has passed.
 */
export function isRolledOut(object: StoredObject): boolean {
  const label = `${object.kind} ${JSON.stringify(object.metadata.name)}`;
  const kind = object.apiVersion.startsWith("apps/") && object.kind;
  if (kind === "Deployment") return isDeploymentDone(object as Deployment, label);
  if (kind === "StatefulSet") return isStatefulSetDone(object as StatefulSet, label);
  if (kind === "DaemonSet") return isDaemonSetDone(object as DaemonSet, label);
  throw new KubewireError(`isRolledOut takes a Deployment, a StatefulSet or a DaemonSet, not ${label}`);
}
