import { connect } from "kubewire/client";
import { Pod } from "kubewire/core/v1";
import { createInformer } from "kubewire/informer";
import { tools } from "../../../scripts/tools.js";
import { startCluster } from "../../support/cluster.js";
import { loadPods } from "../load.js";
import { median, memoryKept, race, report, sink } from "../measure.js";
import { loadClientNode } from "../peers.js";
import { bareTransfer } from "../transfer.js";

const cluster = await startCluster({ etcd: tools.streamingEtcd() });
try {
  const client = await connect({ kubeconfig: cluster.kubeconfig, onWarning() {} });
  const everywhere = client.resource(Pod, { allNamespaces: true });
  const { peer, peerConfig } = await loadClientNode(cluster.kubeconfig);

  const loaded = await loadPods(cluster);

  /** Each informer has one handler, and counts as synced when that has seen every pod. */
  async function sync(informer: any) {
    let added = 0;
    informer.on("add", () => added++);
    await informer.start();
    await informer.stop();
    if (added !== 10_000) throw new Error(`the informer saw ${added} pods`);
    return informer;
  }
  const syncers: Record<string, () => Promise<unknown>> = {
    kubewire: () => sync(createInformer(everywhere)),
    ...(peer && {
      "client-node": () =>
        sync(
          peer.makeInformer(peerConfig, "/api/v1/pods", () =>
            peerConfig.makeApiClient(peer.CoreV1Api).listPodForAllNamespaces(),
          ),
        ),
    }),
    "kubewire in pages": () => sync(createInformer(everywhere, { streaming: false })),
  };

  const cpu = Object.fromEntries(Object.keys(syncers).map((name): [string, number[]] => [name, []]));
  const metered = Object.entries(syncers).map(([name, run]) => [
    name,
    async () => {
      const before = process.cpuUsage();
      const informer = await run();
      const { user, system } = process.cpuUsage(before);
      cpu[name].push((user + system) / 1000);
      return informer;
    },
  ]);
  const contestants = {
    ...Object.fromEntries(metered),
    "transfer alone": bareTransfer(cluster, "/api/v1/pods", "protobuf"),
  };
  report("sync 10,000 pods", await race(() => {}, contestants, { rounds: 7, warmups: 1 }));
  const cpuMedians = Object.entries(cpu).map(([name, values]) => [name, median(values.slice(1))]);
  report("sync 10,000 pods: client CPU", Object.fromEntries(cpuMedians));

  const memory: Record<string, number> = {};
  for (const [name, run] of Object.entries(syncers)) memory[name] = await memoryKept(run);
  report("memory kept by 10,000 cached pods", memory, "MB");

  // Both caches hold the first namespace, so each lookup has the same answer in both.
  const indexes = { app: (pod: any) => pod.metadata.labels["app.kubernetes.io/name"] };
  const small = createInformer(everywhere, { indexes, fieldSelector: "metadata.namespace=bench-0" });
  const large = createInformer(everywhere, { indexes });
  for (const informer of [small, large]) await informer.start().then(informer.stop);
  type Lookup = (informer: typeof small, pod: { name: string; app: string }) => unknown;
  const lookups: Record<string, Lookup> = {
    name: (informer, { name }) => informer.get(name, "bench-0"),
    index: (informer, { app }) => informer.byIndex("app", app),
    label: (informer, { app }) => informer.list({ labelSelector: { "app.kubernetes.io/name": app } }),
    namespace: (informer) => informer.list({ namespace: "bench-0" }),
  };
  for (const [by, lookup] of Object.entries(lookups)) {
    const lookUpAll = (informer: typeof small) => () =>
      loaded[0].forEach((pod) => (sink.value = lookup(informer, pod)));
    const contestants = { "among 1,000": lookUpAll(small), "among 10,000": lookUpAll(large) };
    // Milliseconds for 1,000 lookups are microseconds for one.
    report(`one lookup by ${by}`, await race(() => {}, contestants, { rounds: 31, warmups: 10 }), "µs");
  }
  await client.close();
} finally {
  await cluster.stop();
}
