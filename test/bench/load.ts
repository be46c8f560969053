import { Pod } from "kubewire/core/v1";
import type { Cluster } from "../support/cluster.js";
import { putEntries, type Entry } from "./etcd.js";
import { pods } from "./workloads.js";

/** Ten namespaces of 1,000 pods, with the status and the managed fields of running ones. */
export async function loadPods(cluster: Cluster, mostReplicas?: number) {
  const loaded = [];
  for (let seed = 0; seed < 10; seed++) {
    const namespace = `bench-${seed}`;
    const body = JSON.stringify({ metadata: { name: namespace } });
    await cluster.request("/api/v1/namespaces", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body,
    });
    const workload = pods(1000, seed, namespace, mostReplicas);
    // The server takes an object's resourceVersion from etcd, and stores none.
    const entries = workload.map(({ metadata: { resourceVersion: _version, ...metadata }, ...pod }): Entry => [
      `/registry/pods/${namespace}/${metadata.name}`,
      Pod.toProtobuf({ ...pod, metadata }),
    ]);
    await putEntries(cluster.etcdUrl, entries);
    // A list waits until the server's own cache has caught up with etcd.
    await cluster.request(`/api/v1/namespaces/${namespace}/pods?labelSelector=absent`);
    loaded.push(workload.map(({ metadata: { name, labels } }) => ({ name, app: labels["app.kubernetes.io/name"] })));
  }
  return loaded;
}
