import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "kubewire/client";
import { createManager, type ManagerOptions } from "kubewire/controller";
import { defineCrd } from "kubewire/crd";
import { keyOf } from "kubewire/informer";
import { Registry } from "prom-client";
import { z } from "zod";
import { tools } from "../../../scripts/tools.js";
import { startCluster } from "../../support/cluster.js";
import { growTenfold } from "../etcd.js";
import { median, race, report } from "../measure.js";

const { crd, versions } = defineCrd({
  group: "example.com",
  kind: "Site",
  plural: "sites",
  scope: "Namespaced",
  versions: {
    v1: { spec: z.object({ host: z.string() }), status: z.object({ url: z.string(), observedGeneration: z.int() }) },
  },
});
const Site = versions.v1;
const logger = { debug() {}, info() {}, warn: console.warn, error: console.error };

/** Every round has this many reconciles, whatever the size of the cache. */
const perRound = 10_000;

const cluster = await startCluster({ etcd: tools.streamingEtcd(), crds: [crd] });
try {
  const client = await connect({ kubeconfig: cluster.kubeconfig });
  const sites = client.resource(Site);
  let created = 0;
  const load = async () => {
    while (created < 1000) {
      const [name, labels] = [`set0-site-${created++}`, { few: "true" }];
      await sites.create({ metadata: { name, labels }, spec: { host: name } });
      const status = { url: `https://${name}`, observedGeneration: 1 };
      await sites.status.apply({ metadata: { name }, status }, { fieldManager: "bench" });
    }
  };
  await Promise.all(Array.from({ length: 8 }, load));
  const notAmongTheFew = (stored: string) => stored.replace('"few":"true"', '"few":"false"');
  await growTenfold(cluster.etcdUrl, "/registry/example.com/sites/", notAmongTheFew);

  /** A leading manager whose reconciles find nothing to do. */
  async function startManager(labelSelector: string, setsStatus: boolean, options: Partial<ManagerOptions>) {
    const leaderElection = { name: `bench-${crypto.randomUUID()}` };
    const manager = createManager(client, { name: "bench", logger, leaderElection, ...options });
    let [left, finish] = [0, () => {}];
    const controller = manager.controller(Site, {
      labelSelector,
      async reconcile({ spec }, { setStatus }) {
        if (setsStatus) await setStatus({ url: `https://${spec.host}` });
        if (--left === 0) finish();
      },
    });
    const stopping = new AbortController();
    const running = manager.run({ signal: stopping.signal, stopOn: [] });
    const cache = manager.informer(Site, { labelSelector });
    while (!manager.isLeader || -left < cache.size) await sleep(10);
    const keys = cache.list().map(keyOf);
    if (keys.length !== (labelSelector ? 1000 : 10_000)) throw new Error(`the cache has ${keys.length} objects`);
    return {
      async round() {
        for (let done = 0; done < perRound; done += keys.length) {
          left = keys.length;
          keys.forEach(controller.enqueue);
          await new Promise<void>((resolve) => (finish = resolve));
        }
      },
      stop: () => (stopping.abort(), running),
    };
  }

  for (const [title, setsStatus, withMetrics] of [
    ["one no-op reconcile", false, false],
    ["with metrics", false, true],
    ["with metrics and an unchanged setStatus", true, true],
  ] as const) {
    const options = () => (withMetrics ? { metrics: { registry: new Registry() } } : {});
    const few = await startManager("few=true", setsStatus, options());
    const all = await startManager("", setsStatus, options());
    const times = await race(() => {}, { "among 1,000": few.round, "among 10,000": all.round });
    report(title, Object.fromEntries(Object.entries(times).map(([name, ms]) => [name, (ms * 1000) / perRound])), "µs");
    await Promise.all([few.stop(), all.stop()]);
  }

  /** With the default timings, from the order to stop until the other replica's first reconcile. */
  function startReplica() {
    const manager = createManager(client, { name: "handover", logger, leaderElection: true });
    const working = new Promise<void>((resolve) =>
      manager.controller(Site, { labelSelector: "few=true", reconcile: () => resolve() }),
    );
    const stopping = new AbortController();
    const running = manager.run({ signal: stopping.signal, stopOn: [] });
    return { manager, working, stop: () => (stopping.abort(), running) };
  }
  let leader = startReplica();
  await leader.working;
  const handovers: number[] = [];
  // The first stop comes just after the other's attempt, which is the worst moment.
  for (const delayMs of [30, 400, 800, 1200, 1600]) {
    const next = startReplica();
    while (!next.manager.isReady) await sleep(5);
    await sleep(delayMs);
    const start = performance.now();
    await Promise.all([leader.stop(), next.working]);
    handovers.push(performance.now() - start);
    leader = next;
  }
  await leader.stop();
  report("a clean handover", { median: median(handovers), slowest: Math.max(...handovers) });
  await client.close();
} finally {
  await cluster.stop();
}
