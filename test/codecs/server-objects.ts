// Valid objects that are full of zeros, nulls, negatives, empty collections and non-ASCII text.

const text = "héllo \u0000\u2028 <&> 日本語 😀";
const podSpec = {
  terminationGracePeriodSeconds: 0,
  automountServiceAccountToken: false,
  hostNetwork: false,
  nodeSelector: {},
  initContainers: [],
  affinity: null,
  securityContext: { runAsUser: 0, supplementalGroups: [0, 2147483647], runAsNonRoot: false },
  tolerations: [
    { operator: "Exists", effect: "NoExecute", tolerationSeconds: -5 },
    { operator: "Exists", effect: "NoExecute", tolerationSeconds: 0 },
  ],
  volumes: [
    { name: "empty", emptyDir: { sizeLimit: "0" } },
    { name: "projected", projected: { sources: [], defaultMode: 0 } },
    {
      name: "down",
      downwardAPI: { items: [{ path: "cpu", resourceFieldRef: { containerName: "a", resource: "limits.cpu" } }] },
    },
  ],
  containers: [
    {
      name: "a",
      image: "a",
      args: ["", text],
      command: [],
      env: [
        { name: "EMPTY", value: "" },
        { name: "REF", valueFrom: { configMapKeyRef: { name: "a", key: "k", optional: false } } },
      ],
      resources: { requests: { cpu: 0.5, memory: "1.5Gi" }, limits: {} },
      livenessProbe: { grpc: { port: 1, service: null }, initialDelaySeconds: 0 },
      readinessProbe: { httpGet: { port: "http" } },
      lifecycle: { preStop: { sleep: { seconds: 0 } } },
    },
  ],
};
const selected = {
  selector: { matchLabels: { a: "" } },
  template: { metadata: { creationTimestamp: null, labels: { a: "" } }, spec: podSpec },
};
const schema = {
  type: "object",
  description: text,
  required: [],
  properties: {
    count: { type: "integer", minimum: -1.5, maximum: 0, exclusiveMaximum: false, default: -1, enum: [-1, 0] },
    list: { type: "array", items: { type: "string", maxLength: 0, default: "" }, minItems: 0, nullable: true },
    open: { type: "object", additionalProperties: true, default: {} },
    typed: { type: "object", additionalProperties: { type: "boolean" } },
    any: { "x-kubernetes-preserve-unknown-fields": true, example: [null, text] },
    port: { "x-kubernetes-int-or-string": true, anyOf: [{ type: "integer" }, { type: "string" }] },
  },
};

export const awkwardObjects: any[] = [
  { apiVersion: "v1", kind: "Pod", metadata: { annotations: { a: text, b: "" }, finalizers: [] }, spec: podSpec },
  {
    apiVersion: "v1",
    kind: "ConfigMap",
    data: { a: text, b: "", 10: "", 9: "" },
    binaryData: { c: "", d: "AP8=" },
    immutable: false,
  },
  { apiVersion: "v1", kind: "Secret", data: { a: "" }, stringData: { b: text } },
  {
    apiVersion: "v1",
    kind: "Service",
    spec: {
      clusterIP: "None",
      selector: {},
      ports: [
        { name: "a", port: 1, targetPort: 0 },
        { name: "b", port: 2, targetPort: "b" },
      ],
    },
  },
  {
    apiVersion: "v1",
    kind: "Node",
    spec: { taints: [{ key: "a", effect: "NoSchedule", timeAdded: "1970-01-01T00:00:00Z" }] },
    status: { capacity: { cpu: "0" }, images: [{ names: [], sizeBytes: -1 }] },
  },
  { apiVersion: "v1", kind: "LimitRange", spec: { limits: [{ type: "Container", default: { cpu: "1e3" } }] } },
  {
    apiVersion: "v1",
    kind: "Event",
    involvedObject: { namespace: "default" },
    count: -1,
    message: text,
    firstTimestamp: "1969-12-31T23:59:59.5+02:00",
    lastTimestamp: null,
  },
  {
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    spec: {
      accessModes: ["ReadWriteOnce"],
      storageClassName: "",
      resources: { requests: { storage: 1024 } },
      dataSource: { apiGroup: null, kind: "PersistentVolumeClaim", name: "a" },
    },
  },
  {
    apiVersion: "apps/v1",
    kind: "Deployment",
    spec: {
      replicas: 0,
      revisionHistoryLimit: 0,
      paused: false,
      strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: "10%" } },
      ...selected,
    },
  },
  { apiVersion: "apps/v1", kind: "ControllerRevision", revision: 0, data: { a: [null, -1.5, {}, "é"] } },
  {
    apiVersion: "batch/v1",
    kind: "CronJob",
    spec: {
      schedule: "@daily",
      suspend: false,
      startingDeadlineSeconds: 0,
      jobTemplate: {
        spec: {
          backoffLimit: 0,
          template: { spec: { ...podSpec, restartPolicy: "Never" } },
          podFailurePolicy: { rules: [{ action: "Ignore", onExitCodes: { operator: "In", values: [-2, -1] } }] },
        },
      },
    },
  },
  { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", value: -2147483648, description: text },
  {
    apiVersion: "coordination.k8s.io/v1",
    kind: "Lease",
    spec: {
      holderIdentity: "",
      leaseTransitions: 0,
      renewTime: "2026-01-02T03:04:05.180Z",
      acquireTime: "1969-12-31T23:59:59.999999999Z",
    },
  },
  {
    apiVersion: "networking.k8s.io/v1",
    kind: "NetworkPolicy",
    spec: { podSelector: {}, ingress: [{ from: [{ podSelector: {} }] }, {}], egress: [] },
  },
  { apiVersion: "policy/v1", kind: "PodDisruptionBudget", spec: { minAvailable: 0, selector: {} } },
  { apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", rules: null },
  {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    addressType: "IPv4",
    endpoints: null,
    ports: [{ name: "" }],
  },
  {
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "a" }, maxReplicas: 1 },
  },
  {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: "widgets.example.com" },
    spec: {
      group: "example.com",
      scope: "Cluster",
      names: { plural: "widgets", kind: "Widget" },
      versions: [
        { name: "v1", served: false, storage: true, subresources: { status: {} }, schema: { openAPIV3Schema: schema } },
      ],
    },
  },
];
