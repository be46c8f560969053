// Synthetic objects shaped like a real cluster's. A seed decides every name and value, so no two rounds share input.

function randomSource(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const below = (bound: number) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) % bound;
  };
  const times = <T>(count: number, make: (index: number) => T) =>
    Array.from({ length: count }, (_, index) => make(index));
  const pick = <T>(...options: T[]) => options[below(options.length)];
  const text = (length: number, alphabet = "bcdfghjklmnpqrstvwxz2456789") =>
    times(length, () => alphabet[below(alphabet.length)]).join("");
  const hex = (length: number) => text(length, "0123456789abcdef");
  return {
    below,
    times,
    pick,
    text,
    hex,
    word: () => text(4 + below(6), "abcdefghiklmnoprstu"),
    uid: () => [8, 4, 4, 4, 12].map(hex).join("-"),
    time: () => new Date((1_790_000_000 + below(3_000_000)) * 1000).toISOString().replace(".000", ""),
    ip: () => `10.${below(256)}.${below(256)}.${below(256)}`,
  };
}

type Random = ReturnType<typeof randomSource>;

/** The server records a manager's fields before admission adds a pod's token, so they never name its volume. */
const isToken = ({ name }: { name?: string }) => name?.startsWith("kube-api-access");

/** What the server records as a manager's fields. */
function fieldSet(value: any): object {
  if (Array.isArray(value)) {
    const key = ["uid", "containerPort", "mountPath", "name", "type", "ip"].find((name) => value[0]?.[name]);
    if (!key) return {};
    return Object.fromEntries(
      value
        .filter((item) => !isToken(item))
        .map((item) => [`k:${JSON.stringify({ [key]: item[key] })}`, { ".": {}, ...fieldSet(item) }]),
    );
  }
  if (typeof value !== "object" || value === null) return {};
  return Object.fromEntries(
    Object.keys(value)
      .sort()
      .map((key) => [`f:${key}`, fieldSet(value[key])]),
  );
}

function withMetadata(random: Random, metadata: any, body: any, apiVersion = "v1") {
  const { status, ...rest } = body;
  const { labels, annotations, ownerReferences } = metadata;
  const entry = (manager: string, fields: object) => ({
    manager,
    operation: "Update",
    apiVersion,
    time: random.time(),
    fieldsType: "FieldsV1",
    fieldsV1: fieldSet(fields),
  });
  const owned = JSON.parse(JSON.stringify({ metadata: labels && { labels, annotations, ownerReferences }, ...rest }));
  const managedFields = [
    entry("kube-controller-manager", owned),
    ...(status
      ? [
          {
            ...entry("kubelet", { status: { ...status, containerStatuses: status.containerStatuses && [] } }),
            subresource: "status",
          },
        ]
      : []),
  ];
  const assigned = { uid: random.uid(), resourceVersion: `${random.below(1e8)}`, creationTimestamp: random.time() };
  return { metadata: { ...metadata, ...assigned, managedFields }, ...body };
}

function container(random: Random, index: number) {
  const { below, pick, times, word, text } = random;
  const name = `${word()}-${index}`;
  const port = 8000 + below(2000);
  const probe = { timeoutSeconds: 1, periodSeconds: pick(5, 10), successThreshold: 1, failureThreshold: 3 };
  return {
    name,
    image: `registry.example.com/${word()}/${name}:${below(4)}.${below(30)}.${below(10)}`,
    ...(below(3) > 0 && { args: times(1 + below(5), () => `--${word()}=${text(6)}`) }),
    ports: [{ name: "http", containerPort: port, protocol: "TCP" }],
    env: [
      ...times(below(10), (at) => ({ name: `${word()}_${at}`.toUpperCase(), value: text(3 + below(35)) })),
      { name: "POD_NAME", valueFrom: { fieldRef: { apiVersion: "v1", fieldPath: "metadata.name" } } },
      { name: "PASSWORD", valueFrom: { secretKeyRef: { name: `${name}-db`, key: "password" } } },
    ],
    resources: {
      limits: { memory: pick("512Mi", "1Gi", "1536Mi") },
      requests: { cpu: `${1 + below(999)}m`, memory: pick("64Mi", "256Mi") },
    },
    volumeMounts: [{ name: "config", readOnly: true, mountPath: `/etc/${name}` }],
    ...(below(2) > 0 && { livenessProbe: { tcpSocket: { port }, initialDelaySeconds: 15, ...probe } }),
    ...(below(4) > 0 && {
      readinessProbe: {
        httpGet: { path: "/ready", port: pick<string | number>(port, "http"), scheme: "HTTP" },
        ...probe,
      },
    }),
    terminationMessagePath: "/dev/termination-log",
    terminationMessagePolicy: "File",
    imagePullPolicy: pick("IfNotPresent", "Always"),
    ...(below(2) > 0 && {
      securityContext: { capabilities: { drop: ["ALL"] }, runAsUser: 1000 + below(9), runAsNonRoot: true },
    }),
  };
}

const apiAccess = {
  sources: [
    { serviceAccountToken: { expirationSeconds: 3607, path: "token" } },
    { configMap: { name: "kube-root-ca.crt", items: [{ key: "ca.crt", path: "ca.crt" }] } },
    {
      downwardAPI: { items: [{ path: "namespace", fieldRef: { apiVersion: "v1", fieldPath: "metadata.namespace" } }] },
    },
  ],
  defaultMode: 420,
};

/** Pods come in sets of 1 to `mostReplicas`. As in a real cluster, each has its own name for its token's volume. */
export function pods(count: number, seed: number, namespace?: string, mostReplicas = 15): any[] {
  const random = randomSource(seed);
  const { below, pick, times, word, text, hex, time } = random;
  const result: object[] = [];
  while (result.length < count) {
    const [app, hash] = [`${word()}-${word()}`, text(10)];
    const containers = times(pick(1, 1, 2, 2, 3), (index) => container(random, index));
    const digests = containers.map(() => hex(64));
    const shared = {
      generateName: `${app}-${hash}-`,
      namespace: namespace ?? word(),
      generation: 1,
      labels: { "app.kubernetes.io/name": app, "app.kubernetes.io/part-of": word(), "pod-template-hash": hash },
      annotations: { "checksum/config": hex(64), "prometheus.io/scrape": "true" },
      ownerReferences: [
        {
          apiVersion: "apps/v1",
          kind: "ReplicaSet",
          name: `${app}-${hash}`,
          uid: random.uid(),
          controller: true,
          blockOwnerDeletion: true,
        },
      ],
    };
    for (let replicas = 1 + below(mostReplicas); replicas > 0 && result.length < count; replicas--) {
      const podIP = random.ip();
      const token = {
        name: `kube-api-access-${text(5)}`,
        readOnly: true,
        mountPath: "/var/run/secrets/kubernetes.io/serviceaccount",
      };
      const spec = {
        volumes: [
          { name: "config", configMap: { name: app, defaultMode: 420 } },
          { name: token.name, projected: apiAccess },
        ],
        containers: containers.map((each) => ({ ...each, volumeMounts: [...each.volumeMounts, token] })),
        restartPolicy: "Always",
        terminationGracePeriodSeconds: 30,
        dnsPolicy: "ClusterFirst",
        serviceAccountName: app,
        serviceAccount: app,
        nodeName: `worker-${seed}-${below(60)}`,
        securityContext: {},
        schedulerName: "default-scheduler",
        tolerations: ["not-ready", "unreachable"].map((key) => ({
          key: `node.kubernetes.io/${key}`,
          operator: "Exists",
          effect: "NoExecute",
          tolerationSeconds: 300,
        })),
        priority: 0,
        enableServiceLinks: true,
        preemptionPolicy: "PreemptLowerPriority",
      };
      const status = {
        phase: "Running",
        conditions: ["Initialized", "Ready", "ContainersReady", "PodScheduled"].map((type) => ({
          type,
          status: "True",
          lastProbeTime: null,
          lastTransitionTime: time(),
        })),
        hostIP: `172.18.${seed % 256}.${below(60)}`,
        podIP,
        podIPs: [{ ip: podIP }],
        startTime: time(),
        containerStatuses: containers.map(({ name, image }, index) => ({
          name,
          state: { running: { startedAt: time() } },
          lastState: {},
          ready: true,
          restartCount: below(3),
          image,
          imageID: `${image}@sha256:${digests[index]}`,
          containerID: `containerd://${hex(64)}`,
          started: true,
        })),
        qosClass: "Burstable",
      };
      result.push(withMetadata(random, { name: shared.generateName + text(5), ...shared }, { spec, status }));
    }
  }
  return result;
}

export function events(count: number, seed: number): any[] {
  const random = randomSource(seed);
  const { below, pick, times, word, text, time } = random;
  const apps = times(Math.ceil(count / 10), () => ({ app: `${word()}-${text(10)}`, namespace: word() }));
  return times(count, () => {
    const { app, namespace } = pick(...apps);
    const name = `${app}-${text(5)}`;
    return withMetadata(
      random,
      { name: `${name}.${random.hex(16)}`, namespace },
      {
        involvedObject: { kind: "Pod", namespace, name, uid: random.uid(), apiVersion: "v1" },
        reason: pick("Pulled", "Started", "Scheduled", "BackOff"),
        message: pick(
          `Container image "registry.example.com/${app}" already present on machine`,
          `Successfully assigned ${namespace}/${name}`,
        ),
        source: { component: "kubelet", host: `worker-${seed}-${below(60)}` },
        firstTimestamp: time(),
        lastTimestamp: time(),
        count: 1 + below(20),
        type: pick("Normal", "Normal", "Warning"),
        eventTime: null,
        reportingComponent: "",
        reportingInstance: "",
      },
    );
  });
}

export function nodes(count: number, seed: number): any[] {
  const random = randomSource(seed);
  const { below, pick, times, word, hex, time } = random;
  const images = times(150, () => {
    const repository = `registry.example.com/${word()}/${word()}`;
    return {
      names: [`${repository}@sha256:${hex(64)}`, `${repository}:v${below(9)}.${below(30)}`],
      sizeBytes: 1 + below(2e9),
    };
  });
  return times(count, (index) => {
    const name = `worker-${word()}-${index}`;
    const amounts = () => ({
      cpu: pick("4", "7910m", "16"),
      memory: `${1 + 2 * below(3e7)}Ki`,
      pods: "110",
      "ephemeral-storage": `${1 + 2 * below(5e7)}Ki`,
    });
    const labels = {
      "kubernetes.io/arch": "amd64",
      "kubernetes.io/hostname": name,
      "kubernetes.io/os": "linux",
      "topology.kubernetes.io/zone": pick("a", "b", "c"),
    };
    return withMetadata(
      random,
      { name, labels },
      {
        spec: { podCIDR: `${random.ip()}/24`, providerID: `cloud:///${hex(17)}` },
        status: {
          capacity: amounts(),
          allocatable: amounts(),
          conditions: ["MemoryPressure", "DiskPressure", "PIDPressure", "Ready"].map((type) => ({
            type,
            status: "False",
            lastHeartbeatTime: time(),
            lastTransitionTime: time(),
            reason: `KubeletHasNo${type}`,
            message: `kubelet has no ${type}`,
          })),
          addresses: [
            { type: "InternalIP", address: random.ip() },
            { type: "Hostname", address: name },
          ],
          daemonEndpoints: { kubeletEndpoint: { Port: 10250 } },
          nodeInfo: {
            machineID: hex(32),
            systemUUID: random.uid(),
            bootID: random.uid(),
            kernelVersion: "6.12.9",
            osImage: "Linux",
            containerRuntimeVersion: "containerd://2.1.4",
            kubeletVersion: "v1.36.0",
            kubeProxyVersion: "",
            operatingSystem: "linux",
            architecture: "amd64",
          },
          images: times(20 + below(30), () => pick(...images)),
        },
      },
    );
  });
}

export function secrets(count: number, seed: number): any[] {
  const random = randomSource(seed);
  const { below, times, word } = random;
  const value = () =>
    Buffer.from(Uint32Array.from({ length: 256 + below(16_000) }, () => below(2 ** 32)).buffer).toString("base64");
  return times(count, () =>
    withMetadata(
      random,
      { name: word(), namespace: word() },
      { data: Object.fromEntries(times(1 + below(3), () => [word(), value()])), type: "Opaque" },
    ),
  );
}

export function leases(count: number, seed: number): any[] {
  const random = randomSource(seed);
  const { below, times, word } = random;
  const microTime = () => random.time().replace("Z", `.${100_000 + below(900_000)}Z`);
  return times(count, () => {
    const spec = {
      holderIdentity: `${word()}_${random.uid()}`,
      leaseDurationSeconds: 15,
      acquireTime: microTime(),
      renewTime: microTime(),
      leaseTransitions: below(9),
    };
    return withMetadata(random, { name: word(), namespace: "kube-system" }, { spec }, "coordination.k8s.io/v1");
  });
}

/** About 700 kB of schema, like the larger operators'. */
export function customResourceDefinition(seed: number): any {
  const random = randomSource(seed);
  const { below, pick, times, word } = random;
  const vocabulary = times(400, word);
  const describe = () => ({ description: times(5 + below(35), () => pick(...vocabulary)).join(" ") });
  const object = (depth: number, width: number): object => {
    const properties = Object.fromEntries(times(width, () => [pick(...vocabulary), schema(depth - 1)]));
    return {
      ...describe(),
      type: "object",
      ...(below(2) > 0 && { required: Object.keys(properties).slice(0, 1) }),
      properties,
    };
  };
  const schema = (depth: number): object => {
    const form = below(depth > 0 ? 9 : 5);
    if (form < 2) return { ...describe(), type: "string" };
    if (form === 2) return { ...describe(), type: "integer", format: "int32", default: below(9), minimum: 0 };
    if (form === 3) return { ...describe(), type: "string", enum: times(3, word) };
    if (form === 4) return { ...describe(), type: "object", additionalProperties: { type: "string" } };
    if (form === 5)
      return { ...describe(), type: "array", items: object(depth, 2 + below(6)), "x-kubernetes-list-type": "atomic" };
    return object(depth, 2 + below(6));
  };
  const names = { plural: "widgets", singular: "widget", kind: "Widget", listKind: "WidgetList" };
  return {
    metadata: { name: "widgets.example.com", uid: random.uid(), creationTimestamp: random.time() },
    spec: {
      group: "example.com",
      names,
      scope: "Namespaced",
      versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: object(5, 110) } }],
    },
    status: { conditions: null, acceptedNames: names, storedVersions: ["v1"] },
  };
}

/** What a dashboard might keep of a pod. */
export const podSummary = {
  metadata: { name: true, namespace: true, uid: true, resourceVersion: true, labels: true },
  spec: { nodeName: true },
  status: { phase: true, podIP: true, containerStatuses: { name: true, ready: true, restartCount: true } },
} as const;
