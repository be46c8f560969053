import { execFile } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { Pod } from "kubewire/core/v1";
import { Status } from "kubewire/meta/v1";
import { tools } from "../../../scripts/tools.js";
import { startCluster } from "../../support/cluster.js";
import { concat, watchFrame } from "../../support/wire.js";
import { loadPods } from "../load.js";
import { median, report, wanted } from "../measure.js";
import { bareTransfer } from "../transfer.js";
import { pods } from "../workloads.js";

const child = ".cache/bench/cold-informer.js";
buildSync({
  entryPoints: ["test/bench/cold-informer.ts"],
  outfile: child,
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
  tsconfigRaw: {},
});

async function measure(kubeconfig: string, count: number, [program, ...args]: string[]) {
  const { stdout } = await promisify(execFile)(program, args, { env: { KUBECONFIG: kubeconfig } });
  const figures = JSON.parse(stdout);
  if (figures.pods !== count) throw new Error(`the informer has ${figures.pods} pods`);
  return figures;
}

const ours = (...args: string[]) => [process.execPath, "--expose-gc", child, ...args];

async function raceGo(title: string, mostReplicas: number) {
  const cluster = await startCluster({ etcd: tools.streamingEtcd() });
  try {
    await loadPods(cluster, mostReplicas);
    const go = tools.goPeer();
    const commands = Object.entries({
      whole: ours("whole"),
      selected: ours("selected"),
      ...(go && { Go: [go, "informer"] }),
    });
    const runs = Object.fromEntries(commands.map(([name]): [string, any[]] => [name, []]));
    const transfer = bareTransfer(cluster, "/api/v1/pods", "protobuf");
    const transferTimes: number[] = [];
    for (let round = 0; round < 5; round++) {
      for (const [name, command] of commands) runs[name].push(await measure(cluster.kubeconfig, 10_000, command));
      const start = performance.now();
      await transfer();
      transferTimes.push(performance.now() - start);
    }
    for (const form of ["whole", "selected"]) {
      for (const [key, unit] of [
        ["ms", "ms"],
        ["megabytes", "MB"],
      ]) {
        const figures = [form, ...(go ? ["Go"] : [])].map((name) => [
          name,
          median(runs[name].map((each) => each[key])),
        ]);
        if (key === "ms") figures.push(["transfer alone", median(transferTimes)]);
        report(`${title}: ${unit === "ms" ? "time" : "memory"}`, Object.fromEntries(figures), unit);
      }
    }
  } finally {
    await cluster.stop();
  }
}

/** Streams 150,000 pods, says that the watch has expired, and streams them again with a fifteenth replaced. */
async function replay() {
  // Making pods takes far longer than reading them, so 20,000 are made, and each is sent in eight namespaces.
  const namespaceOf = (index: number) => `bench-${String(index).padStart(3, "0")}`;
  const sets = Array.from({ length: 20 }, (_, seed) =>
    concat(...pods(1000, seed, namespaceOf(0)).map((pod) => watchFrame("ADDED", Pod.toProtobuf(pod)))),
  );
  const parts = Array.from({ length: 160 }, (_, index) => {
    // The names have one length, so the frames stay valid.
    const frames = sets[index % sets.length].toString("latin1");
    return Buffer.from(frames.replaceAll(namespaceOf(0), namespaceOf(index)), "latin1");
  });
  const metadata = { resourceVersion: "100000000", annotations: { "k8s.io/initial-events-end": "true" } };
  const end = watchFrame("BOOKMARK", Pod.toProtobuf({ metadata }));
  const expired = watchFrame("ERROR", Status.toProtobuf({ status: "Failure", reason: "Expired", code: 410 }));
  const replies = [
    [...parts.slice(0, 150), end, expired],
    [...parts.slice(10), end],
  ];
  const server = createServer((_, response) => {
    response.writeHead(200, { "content-type": "application/vnd.kubernetes.protobuf;stream=watch" });
    Readable.from(replies.shift() ?? []).pipe(response, { end: false });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const kubeconfig = ".cache/bench/replay.kubeconfig";
  const clusters = [{ name: "a", cluster: { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` } }];
  writeFileSync(
    kubeconfig,
    JSON.stringify({ clusters, contexts: [{ name: "a", context: { cluster: "a" } }], "current-context": "a" }),
  );
  try {
    const { ms, megabytes, peakMegabytes, stallMs } = await measure(kubeconfig, 150_000, ours("selected", "relist"));
    report("150,000 pods, selected: sync", { kubewire: ms });
    report("150,000 pods, selected: longest stall", { kubewire: stallMs });
    report("150,000 pods, selected: heap kept", { kubewire: megabytes }, "MB");
    report("150,000 pods, selected: heap at most", { kubewire: peakMegabytes }, "MB");
  } finally {
    server.close().closeAllConnections();
  }
}

if (wanted("replicas")) await raceGo("10,000 pods, cold", 15);
if (wanted("distinct")) await raceGo("10,000 distinct pods, cold", 1);
if (wanted("replay")) await replay();
