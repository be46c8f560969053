import type { Client } from "kubewire/client";
import { Namespace, Pod } from "kubewire/core/v1";
import { pods, withoutToken } from "./workloads.js";

/** Ten namespaces of 1,000 pods, with the status and the managed fields of running ones. */
export const loadPods = (client: Client, mostReplicas?: number) =>
  Promise.all(
    Array.from({ length: 10 }, async (_, seed) => {
      const namespace = `bench-${seed}`;
      await client.resource(Namespace).create({ metadata: { name: namespace } });
      const handle = client.resource(Pod, { namespace });
      const workload = pods(1000, seed, namespace, mostReplicas);
      for (const { metadata, spec, status } of workload) {
        const { resourceVersion: _version, managedFields: _fields, ...rest } = metadata;
        const created = await handle.create({ metadata: rest, spec }, { fieldManager: "kube-controller-manager" });
        const managedFields = withoutToken(created.metadata.managedFields);
        const admitted = await handle.replace({ ...created, metadata: { ...created.metadata, managedFields } });
        const running = { ...admitted, status: { ...status, qosClass: created.status!.qosClass } };
        await handle.status.replace(running, { fieldManager: "kubelet" });
      }
      return workload.map(({ metadata: { name, labels } }) => ({ name, app: labels["app.kubernetes.io/name"] }));
    }),
  );
