// A whole operator: its requests beside those of the same operator in Go, and its replicas with shards.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { connect } from "kubewire/client";
import { Namespace } from "kubewire/core/v1";
import { tools } from "../../../scripts/tools.js";
import { startCluster } from "../../support/cluster.js";
import { growTenfold } from "../etcd.js";
import { median, report, wanted } from "../measure.js";
import { createReplicas } from "../operator/replicas.js";
import { Site, siteCrd } from "../operator/site.js";

const programs = ".cache/bench/operator-programs";
buildSync({
  entryPoints: ["test/bench/operator/one-pass.ts", "test/bench/operator/replica.ts"],
  outdir: programs,
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
  tsconfigRaw: {},
});

const go = tools.goPeer();
const operators: Record<string, string[]> = {
  kubewire: [process.execPath, "--expose-gc", `${programs}/one-pass.js`],
  ...(go && { Go: [go, "operator"] }),
};

const cluster = await startCluster({ etcd: tools.streamingEtcd(), crds: [siteCrd] });
const client = await connect({ kubeconfig: cluster.kubeconfig });

/** Where kubewire's operator has settled the objects. Every case but the first runs there. */
const settled = "kubewire";

async function createSites(namespace: string) {
  await client.resource(Namespace).create({ metadata: { name: namespace } });
  const create = (name: string) =>
    client
      .resource(Site, { namespace })
      .create({ metadata: { name }, spec: { host: `${name}.example.com`, image: "nginx:1.29", replicas: 2 } });
  for (let batch = 0; batch < 20; batch++)
    await Promise.all(Array.from({ length: 50 }, (_, index) => create(`set0-site-${batch * 50 + index}`)));
}

async function runOnePass(operator: string, namespace: string, count: number): Promise<Record<string, number>> {
  const [program, ...args] = [...operators[operator], namespace, `${count}`];
  const settings = { env: { KUBECONFIG: cluster.kubeconfig }, timeout: 300_000 };
  const { stdout, stderr } = await promisify(execFile)(program, args, settings);
  process.stderr.write(stderr);
  return JSON.parse(stdout);
}

async function raceOperators(title: string, count: number, rounds: number, namespaceOf: (operator: string) => string) {
  const runs = Object.keys(operators).map((name) => ({ name, results: [] as Record<string, number>[] }));
  for (let round = 0; round < rounds; round++)
    for (const { name, results } of runs) results.push(await runOnePass(name, namespaceOf(name), count));
  const figures = (key: string, summarise = median) =>
    Object.fromEntries(runs.map(({ name, results }) => [name, summarise(results.map((result) => result[key]))]));
  const most = (values: number[]) => Math.max(...values);
  report(`${title}: time`, figures("ms"));
  report(`${title}: requests`, figures("requests", most), "");
  report(`${title}: writes`, figures("writes", most), "");
  report(`${title}: memory kept`, figures("megabytes"), "MB");
  report(`${title}: whole process`, figures("residentMegabytes"), "MB");
}

const replicasOf = (...args: string[]) =>
  createReplicas(`${programs}/replica.js`, cluster.kubeconfig, [settled, ...args]);

async function steadyRate(count: number) {
  const replicas = replicasOf("busy", count > 1 ? "sharded" : "whole");
  for (let index = 0; index < count; index++) replicas.add();
  await replicas.settle();
  const [before, start] = [replicas.log.length, performance.now()];
  await sleep(4000);
  const perSecond = ((replicas.log.length - before) * 1000) / (performance.now() - start);
  const cacheSizes = replicas.cacheSizes().sort((a, b) => b - a);
  await replicas.removeAll();
  return { perSecond, cacheSizes };
}

async function compareRates() {
  const [one, three] = [await steadyRate(1), await steadyRate(3)];
  const rates = { "one replica": one.perSecond, "three with 16 shards": three.perSecond };
  report("reconciles that wait 50 ms", rates, "a second");
  for (const [index, size] of three.cacheSizes.entries())
    report(`share of the cache, replica ${index + 1} of 3`, { kubewire: (100 * size) / one.cacheSizes[0] }, "%");
}

/** A third replica joins and the oldest leaves, three times over, as in a rolling update. */
async function timeHandovers() {
  const replicas = replicasOf("idle", "sharded");
  replicas.add();
  replicas.add();
  await replicas.settle();
  const changes = [
    { event: "joins", make: replicas.add, pauses: [] as { moved: number; stayed: number }[] },
    { event: "leaves", make: replicas.removeOldest, pauses: [] },
  ];
  for (let round = 0; round < 3; round++) {
    for (const { make, pauses } of changes) {
      const start = Date.now();
      await make();
      await replicas.settle();
      pauses.push(replicas.longestPauses(start));
    }
  }
  await replicas.removeAll();
  for (const { event, pauses } of changes)
    for (const fate of ["moved", "stayed"] as const) {
      const kubewire = Math.max(...pauses.map((pause) => pause[fate]));
      report(`a replica ${event}: longest pause of a shard that ${fate}`, { kubewire });
    }
}

try {
  if (wanted("new")) {
    for (const name of Object.keys(operators)) await createSites(name.toLowerCase());
    await raceOperators("1,000 new objects", 1000, 1, (name) => name.toLowerCase());
  } else {
    await createSites(settled);
    await runOnePass("kubewire", settled, 1000);
  }
  if (wanted("restart")) await raceOperators("restart with 1,000 objects", 1000, 3, () => settled);
  if (wanted("shards")) await compareRates();
  if (wanted("handover")) await timeHandovers();
  if (wanted("large restart")) {
    const folders = ["example.com/sites", "configmaps", "deployments"];
    for (const folder of folders) await growTenfold(cluster.etcdUrl, `/registry/${folder}/${settled}/`);
    await raceOperators("restart with 10,000 objects", 10_000, 3, () => settled);
  }
} finally {
  await client.close();
  await cluster.stop();
}
