// After a rollback, the Deployment controller reports the new generation as observed, but keeps the condition
// ProgressDeadlineExceeded until it sees progress: `DeploymentTimedOut` in its util/deployment_util.go. The Deployment
// then looks exactly like one that is stuck. Only the ReplicaSet that the condition names tells them apart.
import { isRecord, parseJson, stringifyJson } from "kubewire/runtime";
import type { Deployment, ReplicaSet } from "kubewire/apps/v1";
import { sleep } from "../../core/async/timing.js";
import { isForbidden, isNotFound } from "../errors.js";
import { json, segment } from "../transport/request.js";
import type { Session } from "../transport/session.js";

/** How long the controller is given to clear the condition, where we may not read ReplicaSets. */
const controllerDelayMs = 2000;

/** The pod template as text, without the label that the controller adds to a ReplicaSet's. */
function templateOf({ spec }: Deployment | ReplicaSet): string {
  const labels = { ...spec?.template?.metadata?.labels, "pod-template-hash": undefined };
  return stringifyJson({ ...spec?.template, metadata: { ...spec?.template?.metadata, labels } });
}

/** Whether a Deployment has passed the deadline of a rollout that has since been given up. */
export async function hasStaleDeadline(session: Session, object: object, signal: AbortSignal): Promise<boolean> {
  const { apiVersion, kind, metadata, status } = object as Deployment;
  if (apiVersion !== "apps/v1" || kind !== "Deployment") return false;
  const condition = status?.conditions?.find(({ reason }) => reason === "ProgressDeadlineExceeded");
  const replicaSetName = /^ReplicaSet "([a-z\d][a-z\d.-]*)"/.exec(condition?.message ?? "")?.[1];
  if (!replicaSetName) return false;

  /** Both objects are read as JSON, in which the server writes equal templates alike. */
  function read<T>(plural: string, name: string | undefined): Promise<T> {
    const path = `/apis/apps/v1/namespaces/${segment("the namespace", metadata?.namespace)}/${plural}/${segment("the name", name)}`;
    return session.send({ method: "GET", path, accept: json }, { signal }, ({ bytes }) => parseJson(bytes) as T);
  }

  try {
    const replicaSet = await read<ReplicaSet>("replicasets", replicaSetName).catch((error) =>
      isForbidden(error) ? sleep(controllerDelayMs, signal, session.closed) : Promise.reject(error),
    );
    const latest = await read<Deployment>("deployments", metadata?.name);
    // The caller's watch will bring the newer state, to be judged in its turn.
    if (latest.metadata?.resourceVersion !== metadata?.resourceVersion) return true;
    return isRecord(replicaSet) && templateOf(replicaSet) !== templateOf(latest);
  } catch (error) {
    if (isForbidden(error) || isNotFound(error)) return false;
    throw error;
  }
}
