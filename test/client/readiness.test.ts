import { isReady, RolloutError } from "kubewire/client";
import { expect, test } from "vitest";

const condition = (type: string, status: string, more = {}) => ({ type, status, ...more });
const only = (type: string, status: string, more = {}) => ({ conditions: [condition(type, status, more)] });
const two = { observedGeneration: 2, replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2 };
const rolling = { replicas: 2, updateStrategy: { rollingUpdate: { partition: 0 } } };
const nodes = {
  observedGeneration: 2,
  desiredNumberScheduled: 2,
  currentNumberScheduled: 2,
  updatedNumberScheduled: 2,
  numberAvailable: 2,
  numberReady: 2,
};
const waiting = (reason: string) => ({ containerStatuses: [{ name: "app", state: { waiting: { reason } } }] });
const unschedulable = { phase: "Pending", ...only("PodScheduled", "False", { reason: "Unschedulable" }) };
const definition = "apiextensions.k8s.io/v1 CustomResourceDefinition";

test.each<[string, object, unknown, boolean | "fails", object?]>([
  ["apps/v1 Deployment", { replicas: 2 }, { ...two, ...only("Available", "True") }, true],
  ["apps/v1 Deployment", { replicas: 2 }, two, false],
  ["apps/v1 Deployment", { replicas: 1 }, { ...two, ...only("Available", "True") }, false],
  ["apps/v1 Deployment", { replicas: 2, progressDeadlineSeconds: 5 }, { ...two, ...only("Available", "True") }, false],
  [
    "apps/v1 Deployment",
    {},
    { ...two, ...only("Progressing", "False", { reason: "ProgressDeadlineExceeded" }) },
    "fails",
  ],
  ["apps/v1 StatefulSet", rolling, two, true],
  ["apps/v1 StatefulSet", rolling, { ...two, replicas: 3 }, false],
  ["apps/v1 StatefulSet", rolling, { ...two, updatedReplicas: 1 }, false],
  ["apps/v1 StatefulSet", { updateStrategy: { type: "OnDelete" } }, two, true],
  ["apps/v1 DaemonSet", {}, nodes, true],
  ["apps/v1 DaemonSet", {}, { ...nodes, numberReady: 1 }, false],
  ["apps/v1 ReplicaSet", { replicas: 2 }, { ...two, fullyLabeledReplicas: 2 }, true],
  ["apps/v1 ReplicaSet", { replicas: 3 }, { ...two, fullyLabeledReplicas: 2 }, false],
  ["batch/v1 Job", {}, { startTime: "2026-01-01T00:00:00Z", active: 1 }, false],
  ["batch/v1 Job", {}, only("Complete", "True"), true],
  ["batch/v1 Job", {}, only("Failed", "True"), "fails"],
  ["batch/v1 Job", { suspend: true }, only("Suspended", "True"), true],
  ["v1 Pod", {}, { phase: "Running", ...only("Ready", "True") }, true],
  ["v1 Pod", {}, { phase: "Succeeded" }, true],
  ["v1 Pod", {}, { phase: "Failed" }, "fails"],
  ["v1 Pod", {}, { phase: "Pending", ...waiting("ImagePullBackOff") }, false],
  ["v1 Pod", {}, { phase: "Running", ...waiting("CrashLoopBackOff") }, "fails"],
  ["v1 Pod", {}, unschedulable, false, { creationTimestamp: "2999-01-01T00:00:00Z" }],
  ["v1 Pod", {}, unschedulable, "fails", { creationTimestamp: "2020-01-01T00:00:00Z" }],
  ["v1 PersistentVolumeClaim", {}, { phase: "Bound" }, true],
  ["v1 PersistentVolumeClaim", {}, { phase: "Pending" }, false],
  ["v1 Service", { type: "LoadBalancer" }, {}, false],
  ["v1 Service", { type: "LoadBalancer", clusterIP: "10.0.0.1" }, {}, true],
  ["v1 ConfigMap", {}, undefined, true],
  ["v1 ConfigMap", {}, undefined, false, { deletionTimestamp: "2026-01-01T00:00:00Z" }],
  [definition, {}, only("Established", "True"), true],
  [definition, {}, only("Established", "False", { reason: "Installing" }), false],
  [definition, {}, only("NamesAccepted", "False"), "fails"],
  ["example.com/v1 Job", {}, "a status of any shape", true],
  ["example.com/v1 Job", {}, { observedGeneration: 1 }, false],
  ["example.com/v1 Job", {}, only("Ready", "True"), true],
  ["example.com/v1 Job", {}, only("Ready", "Unknown"), false],
  ["example.com/v1 Job", {}, only("Ready", "True", { observedGeneration: 1 }), false],
  ["example.com/v1 Job", {}, only("Reconciling", "True"), false],
  ["example.com/v1 Job", {}, only("Stalled", "True"), "fails"],
  ["example.com/v1 Job", {}, only("Stalled", "True", { observedGeneration: 1 }), false],
])("isReady of a %s with %j and %j is %s", (type, spec, status, expected, more?) => {
  const [apiVersion, kind] = type.split(" ");
  const object: any = { apiVersion, kind, metadata: { name: "a", generation: 2, ...more }, spec, status };
  if (expected === "fails") expect(() => isReady(object)).toThrow(RolloutError);
  else expect(isReady(object)).toBe(expected);
});

test("isReady refuses an object that has only its metadata", () => {
  const object: any = { apiVersion: "meta.k8s.io/v1", kind: "PartialObjectMetadata", metadata: { name: "a" } };
  expect(() => isReady(object)).toThrow("a whole object");
});
