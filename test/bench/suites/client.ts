import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { connect } from "kubewire/client";
import { ConfigMap, Namespace, Pod } from "kubewire/core/v1";
import { tools } from "../../../scripts/tools.js";
import { startCluster } from "../../support/cluster.js";
import { median, race, report, sink, wanted } from "../measure.js";
import { loadClientNode, peerPath } from "../peers.js";
import { bareTransfer } from "../transfer.js";
import { pods } from "../workloads.js";

const repeat = async (count: number, work: (index: number) => Promise<unknown>) => {
  for (let index = 0; index < count; index++) sink.value = await work(index);
};

const cluster = await startCluster({ etcd: tools.streamingEtcd() });
try {
  const namespace = "bench";
  const client = await connect({ kubeconfig: cluster.kubeconfig, onWarning() {} });
  const gzipping = await connect({ kubeconfig: cluster.kubeconfig, compression: true });
  const overHttp1 = await connect({ kubeconfig: cluster.kubeconfig, http2: false });
  const ours = client.resource(Pod, { namespace });
  const { peer, peerConfig } = await loadClientNode(cluster.kubeconfig);
  const theirs = peerConfig?.makeApiClient(peer.CoreV1Api);
  const withPeer = <T>(contestant: T) => (peer ? { "client-node": contestant } : {});

  await client.resource(Namespace).create({ metadata: { name: namespace } });
  const names: string[] = [];
  const needsPods = ["list", "watch", "get"].some(wanted);
  for (const { metadata, spec, status } of pods(needsPods ? 1000 : 0, 1, namespace)) {
    const { resourceVersion: _version, managedFields: _fields, ...rest } = metadata;
    const created = await ours.create({ metadata: rest, spec }, { fieldManager: "kube-controller-manager" });
    await ours.status.replace(
      { ...created, status: { ...status, qosClass: created.status!.qosClass } },
      { fieldManager: "kubelet" },
    );
    names.push(created.metadata.name);
  }

  if (wanted("list")) {
    const times = await race(() => {}, {
      kubewire: () => ours.list(),
      ...withPeer(() => theirs.listNamespacedPod({ namespace })),
      "kubewire with gzip": () => gzipping.resource(Pod, { namespace }).list(),
      "transfer alone": bareTransfer(cluster, `/api/v1/namespaces/${namespace}/pods`, "protobuf"),
    });
    report("list 1,000 pods", times);
  }

  if (wanted("watch")) {
    // Each round replays the same changes from the server's cache. Only this process's CPU time counts.
    const { resourceVersion } = (await ours.list({ pageSize: 1000 })).metadata;
    for (const name of names) await ours.patch(name, { merge: { metadata: { labels: { seen: "yes" } } } });
    const watchers = {
      async kubewire() {
        let left = names.length;
        for await (const event of ours.watch({ resourceVersion })) {
          sink.value = event;
          if (--left === 0) break;
        }
      },
      ...withPeer(async () => {
        let left = names.length;
        let started: Promise<AbortController>;
        await new Promise((resolve, reject) => {
          const onEvent = (type: string, object: unknown) => {
            sink.value = object;
            if (type === "ERROR") reject(new Error(JSON.stringify(object)));
            if (--left === 0) resolve(undefined);
          };
          started = new peer.Watch(peerConfig).watch(
            `/api/v1/namespaces/${namespace}/pods`,
            { resourceVersion },
            onEvent,
            reject,
          );
        });
        (await started!).abort();
      }),
    };
    const costs = Object.fromEntries(Object.keys(watchers).map((name): [string, number[]] => [name, []]));
    for (let round = 0; round < 45; round++) {
      for (const [name, watchAll] of Object.entries(watchers)) {
        const before = process.cpuUsage();
        await watchAll!();
        const { user, system } = process.cpuUsage(before);
        if (round >= 14) costs[name].push((user + system) / names.length);
      }
    }
    const medians = Object.entries(costs).map(([name, values]) => [name, median(values)]);
    report("watch: client CPU per pod event", Object.fromEntries(medians), "µs");
  }

  if (wanted("get")) {
    const times = await race(
      (round) => names.slice(round * 50),
      {
        kubewire: (some) => repeat(50, (index) => ours.get(some[index])),
        ...withPeer((some: string[]) =>
          repeat(50, (index) => theirs.readNamespacedPod({ namespace, name: some[index] })),
        ),
      },
      { rounds: 9, warmups: 2 },
    );
    report("get 50 pods, one by one", times);

    const allAtOnce = (get: (name: string) => Promise<unknown>) => () => Promise.all(names.map((name) => get(name)));
    const contestants = {
      kubewire: allAtOnce(ours.get),
      ...withPeer(allAtOnce((name) => theirs.readNamespacedPod({ namespace, name }))),
      "kubewire over HTTP/1.1": allAtOnce(overHttp1.resource(Pod, { namespace }).get),
    };
    report("get 1,000 pods, all at once", await race(() => {}, contestants, { rounds: 5, warmups: 1 }));
  }

  if (wanted("create")) {
    const body = { metadata: { generateName: "settings-" }, data: { mode: "fast", text: "x".repeat(1000) } };
    const times = await race(
      () => {},
      {
        kubewire: () => repeat(50, () => client.resource(ConfigMap, { namespace }).create(body)),
        ...withPeer(() => repeat(50, () => theirs.createNamespacedConfigMap({ namespace, body }))),
      },
      { rounds: 9, warmups: 2 },
    );
    report("create 50 ConfigMaps, one by one", times);
  }

  if (wanted("import")) {
    const timeInNewProcess = (code: string) => {
      const script = `const start = performance.now(); ${code}; console.log(performance.now() - start); process.exit()`;
      return Number(execFileSync(process.execPath, ["--input-type=module", "--eval", script], { encoding: "utf8" }));
    };
    const compare = (title: string, ourCode: string, theirCode: string) => {
      const scripts = Object.entries({ kubewire: ourCode, ...withPeer(theirCode) });
      const rounds = Array.from({ length: 7 }, () => scripts.map(([, code]) => timeInNewProcess(code!)));
      report(
        title,
        Object.fromEntries(scripts.map(([name], index) => [name, median(rounds.map((round) => round[index]))])),
      );
    };
    const file = JSON.stringify(cluster.kubeconfig);
    const importOurs = `const [{ connect }, { Namespace }] = await Promise.all([import("kubewire/client"), import("kubewire/core/v1")])`;
    const importTheirs = `const k8s = await import(${JSON.stringify(pathToFileURL(peerPath("@kubernetes/client-node")))})`;
    compare("import the client and core/v1", importOurs, importTheirs);
    compare(
      "import, connect and get one object",
      `${importOurs}; await (await connect({ kubeconfig: ${file} })).resource(Namespace).get("default")`,
      `${importTheirs}; const config = new k8s.KubeConfig(); config.loadFromFile(${file});
       await config.makeApiClient(k8s.CoreV1Api).readNamespace({ name: "default" })`,
    );
  }
  await Promise.all([client.close(), gzipping.close(), overHttp1.close()]);
} finally {
  await cluster.stop();
}
