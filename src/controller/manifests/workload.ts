// The Deployment that runs the manager, and the Service in front of its webhooks.
import type { Container, ContainerPort, Probe } from "kubewire/core/v1";
import { KubewireError } from "kubewire/runtime";
import { withoutUndefined } from "../../core/objects/values.js";
import { drainMs } from "../serving/listen.js";
import { labelsOf, serviceName, type Installation } from "../serving/names.js";
import { healthPortVariable } from "../serving/probes.js";
import type { Mount } from "./certificate-files.js";
import type { OperatorManifest } from "./types.js";

export interface Workload {
  installation: Installation;
  image: string;
  serviceAccount: string;
  replicas: number;
  /** Whether two replicas must never run at once, not even during an upgrade. */
  isExclusive: boolean;
  ports: Record<"health" | "metrics" | "webhooks", number | undefined>;
  shutdownMs: number;
  mounts: Mount[];
}

/** A Service still sends calls to a pod for a moment after the pod was told to stop. */
const preStopSeconds = 5;

/** For the release of the Lease and the end of the process. */
const spareSeconds = 5;

export function serviceManifest(installation: Installation): OperatorManifest {
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: serviceName(installation), namespace: installation.namespace, labels: labelsOf(installation) },
    spec: {
      selector: labelsOf(installation),
      ports: [{ name: "webhooks", protocol: "TCP", port: 443, targetPort: "webhooks" }],
    },
  };
}

function containerOf({ image, ports, mounts }: Workload): Container {
  const health = ports.health ?? [8081, 8082, 8083].find((port) => !Object.values(ports).includes(port))!;
  const listening = { health, metrics: ports.metrics === health ? undefined : ports.metrics, webhooks: ports.webhooks };
  const containerPorts = Object.entries(listening).flatMap(([name, containerPort]): ContainerPort[] => {
    if (containerPort === 0) throw new KubewireError(`a Deployment needs a fixed port, but ${name}.port is 0`);
    return containerPort === undefined ? [] : [{ name, containerPort, protocol: "TCP" }];
  });
  // Decoding a large list holds up the event loop, so the default of one second is too short.
  const probe = (path: string): Probe => ({ httpGet: { path, port: "health" }, timeoutSeconds: 5 });
  return withoutUndefined({
    name: "manager",
    image,
    env: ports.health === undefined ? [{ name: healthPortVariable, value: `${health}` }] : undefined,
    ports: containerPorts,
    livenessProbe: { ...probe("/healthz"), initialDelaySeconds: 15, periodSeconds: 20 },
    readinessProbe: { ...probe("/readyz"), periodSeconds: 5 },
    lifecycle: ports.webhooks === undefined ? undefined : { preStop: { sleep: { seconds: preStopSeconds } } },
    resources: { requests: { cpu: "50m", memory: "128Mi" }, limits: { memory: "512Mi" } },
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] }, readOnlyRootFilesystem: true },
    volumeMounts: [{ name: "tmp", mountPath: "/tmp" }, ...mounts.map(({ mount }) => mount)],
  });
}

export function deploymentManifest(workload: Workload): OperatorManifest {
  const { installation, serviceAccount, replicas, isExclusive, shutdownMs, mounts } = workload;
  const labels = labelsOf(installation);
  const selector = { matchLabels: labels };
  const graceSeconds = preStopSeconds + Math.ceil(Math.min(shutdownMs + drainMs, 2 ** 31) / 1000) + spareSeconds;
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { ...installation, labels },
    spec: {
      replicas,
      selector,
      strategy: isExclusive
        ? { type: "Recreate" }
        : { type: "RollingUpdate", rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } },
      template: {
        metadata: { labels },
        spec: {
          serviceAccountName: serviceAccount,
          // No `runAsUser`, since OpenShift picks its own and refuses any other.
          securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
          terminationGracePeriodSeconds: graceSeconds,
          topologySpreadConstraints: [
            {
              topologyKey: "kubernetes.io/hostname",
              maxSkew: 1,
              whenUnsatisfiable: "ScheduleAnyway",
              labelSelector: selector,
            },
          ],
          containers: [containerOf(workload)],
          volumes: [{ name: "tmp", emptyDir: {} }, ...mounts.map(({ volume }) => volume)],
        },
      },
    },
  };
}
