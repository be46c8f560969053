// Mirrors the `Status` methods in kubectl's pkg/polymorphichelpers/rollout_status.go. Each function gives the reason why
// a rollout is not finished, or undefined if it is.
import type { DaemonSet, Deployment, StatefulSet } from "kubewire/apps/v1";
import { KubewireError } from "kubewire/runtime";
import type { StoredObject } from "../../core/objects/object-types.js";
import { RolloutError } from "../errors.js";

type Workload = Deployment | StatefulSet | DaemonSet;

/** What errors call an object. */
export const labelOf = ({
  kind,
  metadata,
}: {
  kind?: string | undefined;
  metadata?: { name?: string | undefined } | undefined;
}): string => `${kind} ${JSON.stringify(metadata?.name)}`;

/** The reason to wait if fewer pods than wanted are in a state, such as "ready". */
export const tooFew = (state: string, count: number | undefined, wanted: number): string | undefined =>
  (count ?? 0) < wanted ? `${count ?? 0} of ${wanted} pods are ${state}` : undefined;

/** The reason to wait if there are more pods than wanted. */
export const tooMany = (count: number | undefined, wanted: number): string | undefined =>
  (count ?? 0) > wanted ? `${count! - wanted} old pods have yet to stop` : undefined;

/** The reason to wait if the status describes an earlier generation. */
export const whyUnobserved = (generation = 1, observed = 0): string | undefined =>
  observed < generation ? `its controller has not seen generation ${generation} yet` : undefined;

function whyDeploymentRolls(deployment: Deployment): string | undefined {
  const { replicas, updatedReplicas = 0, availableReplicas, conditions } = deployment.status!;
  const progress = conditions?.find(({ type }) => type === "Progressing");
  if (progress?.reason === "ProgressDeadlineExceeded")
    throw new RolloutError(
      `${labelOf(deployment)} exceeded its progress deadline: ${progress.message || "no progress"}`,
    );
  return (
    tooFew("updated", updatedReplicas, deployment.spec?.replicas ?? 0) ??
    tooMany(replicas, updatedReplicas) ??
    tooFew("available", availableReplicas, updatedReplicas)
  );
}

function whyStatefulSetRolls({ spec, status }: StatefulSet): string | undefined {
  const { readyReplicas, updatedReplicas, currentRevision, updateRevision } = status!;
  const { replicas = 0, updateStrategy } = spec ?? {};
  const { rollingUpdate } = updateStrategy ?? {};
  const notReady = tooFew("ready", readyReplicas, replicas);
  if (rollingUpdate) return notReady ?? tooFew("updated", updatedReplicas, replicas - (rollingUpdate.partition ?? 0));
  return notReady ?? (updateRevision === currentRevision ? undefined : `not all pods are at ${updateRevision}`);
}

function whyDaemonSetRolls({ status }: DaemonSet): string | undefined {
  const { desiredNumberScheduled: wanted = 0, updatedNumberScheduled, numberAvailable } = status!;
  return tooFew("updated", updatedNumberScheduled, wanted) ?? tooFew("available", numberAvailable, wanted);
}

/** Why a workload does not run its latest template yet. Throws once a Deployment's progress deadline has passed. */
export function whyNotRolledOut(workload: Workload): string | undefined {
  const unobserved = whyUnobserved(workload.metadata?.generation, workload.status?.observedGeneration);
  if (unobserved) return unobserved;
  if (workload.kind === "Deployment") return whyDeploymentRolls(workload);
  return workload.kind === "StatefulSet" ? whyStatefulSetRolls(workload) : whyDaemonSetRolls(workload as DaemonSet);
}

/**
 * Whether a Deployment, a StatefulSet or a DaemonSet runs its latest template, as `kubectl rollout status` judges it.
 * Throws a `RolloutError` once a Deployment's progress deadline has passed. It also throws one for the update strategy
 * `OnDelete`.
 *
 * Just after a rollback, a Deployment still shows the passed deadline of the abandoned rollout. `waitFor` then reads
 * the ReplicaSet that the condition names, and keeps waiting if its template differs from the Deployment's. Without the
 * permission to get ReplicaSets, `waitFor` gives the controller two seconds to clear the condition.
 */
export function isRolledOut(object: StoredObject): boolean {
  if (!object.apiVersion.startsWith("apps/") || !["Deployment", "StatefulSet", "DaemonSet"].includes(object.kind))
    throw new KubewireError(`isRolledOut takes a Deployment, a StatefulSet or a DaemonSet, not ${labelOf(object)}`);
  if ((object as StatefulSet | DaemonSet).spec?.updateStrategy?.type === "OnDelete")
    throw new RolloutError(`${labelOf(object)} has the update strategy OnDelete, so it does not roll out`);
  return whyNotRolledOut(object as Workload) === undefined;
}
