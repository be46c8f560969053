// Custom objects and manifests, at a usual size and at ten times that.
import { writeFileSync } from "node:fs";
import { connect, formatPlan } from "kubewire/client";
import { Namespace } from "kubewire/core/v1";
import { builtIn, defineCrd } from "kubewire/crd";
import { createInformer } from "kubewire/informer";
import { toYaml } from "kubewire/yaml";
import * as z from "zod";
import { tools } from "../../../scripts/tools.js";
import { startCluster } from "../../support/cluster.js";
import { memoryKept, race, report, wanted } from "../measure.js";
import { loadClientNode } from "../peers.js";
import { bareTransfer } from "../transfer.js";
import { pods } from "../workloads.js";

const names = { group: "example.com", plural: "workers" };
const { crd, versions } = defineCrd({
  ...names,
  kind: "Worker",
  scope: "Namespaced",
  versions: { v1: { spec: z.object({ container: z.literal(builtIn("Container")) }) } },
});

const workers = (count: number, seed: number): any[] =>
  pods(count, seed).map(({ metadata: { name, labels }, spec }) => ({
    apiVersion: "example.com/v1",
    kind: "Worker",
    metadata: { name, labels },
    spec: { container: spec.containers[0] },
  }));

/** A large manifest takes seconds, and the small one before it has warmed the process up. */
const manifestRounds = { rounds: 3, warmups: 1, budgetMs: 2000 };

const cluster = await startCluster({ etcd: tools.streamingEtcd(), crds: [crd] });
try {
  const client = await connect({ kubeconfig: cluster.kubeconfig });
  const { peer, peerConfig } = await loadClientNode(cluster.kubeconfig);
  const theirs = peerConfig?.makeApiClient(peer.CustomObjectsApi);
  let namespaces = 0;
  const newNamespace = async () =>
    (await client.resource(Namespace).create({ metadata: { name: `bench-${namespaces++}` } })).metadata.name;

  for (const count of wanted("apply") ? [100, 1000] : []) {
    const file = `${cluster.folder}/manifest.yaml`;
    async function makeInput(round: number) {
      const text = toYaml(...workers(count, round));
      writeFileSync(file, text);
      return { text, ours: await newNamespace(), theirs: await newNamespace() };
    }
    const times = await race(
      makeInput,
      {
        kubewire: ({ text, ours }) => client.applyManifest(text, { fieldManager: "bench", namespace: ours }),
        kubectl: (input) => cluster.kubectl("apply", "--server-side", "-n", input.theirs, "-f", file),
      },
      manifestRounds,
    );
    report(`apply a manifest of ${count} objects`, times);
  }

  for (const count of wanted("diff") ? [100, 1000] : []) {
    const file = `${cluster.folder}/manifest.yaml`;
    const options = { fieldManager: "bench", namespace: await newNamespace() };
    const objects = workers(count, 1);
    await client.applyManifest(objects, options);
    // A release in which a tenth of the objects change.
    objects.forEach(({ spec }, index) => index % 10 === 0 && (spec.container.image = "changed"));
    const text = toYaml(...objects);
    writeFileSync(file, text);
    function check(changes: number) {
      if (changes !== count / 10) throw new Error(`the diff has ${changes} changes`);
    }
    const flags = ["--server-side", "--field-manager=bench", "-n", options.namespace, "-f", file];
    const contestants = {
      kubewire: async () => check(formatPlan(await client.diffManifest(text, options)).split("~ update").length - 1),
      // kubectl exits with 1 when it finds differences.
      kubectl: async () =>
        check((await cluster.kubectl("diff", ...flags).catch((error) => error.stdout)).split("\n+++ ").length - 1),
    };
    report(`diff a manifest of ${count} objects`, await race(() => {}, contestants, manifestRounds));
  }

  for (const count of wanted("informer") ? [1000, 10_000] : []) {
    const namespace = await newNamespace();
    const handle = client.resource(versions.v1, { namespace });
    await Promise.all(workers(count, 1).map((worker) => handle.create(worker, { timeoutMs: 600_000 })));
    const list = () => theirs.listNamespacedCustomObject({ ...names, version: "v1", namespace });
    const path = `/apis/example.com/v1/namespaces/${namespace}/workers`;
    async function sync(informer: any) {
      await informer.start();
      await informer.stop();
      if (informer.list().length !== count) throw new Error(`the informer has ${informer.list().length} objects`);
      return informer;
    }
    const syncers = {
      kubewire: () => sync(createInformer(handle)),
      ...(peer && { "client-node": () => sync(peer.makeInformer(peerConfig, path, list)) }),
      "kubewire streaming": () => sync(createInformer(handle, { streaming: true })),
      "kubewire in pages": () => sync(createInformer(handle, { streaming: false })),
    };
    const memory: Record<string, number> = {};
    for (const [name, run] of Object.entries(syncers)) memory[name] = await memoryKept(run);
    report(`memory kept by ${count} custom objects`, memory, "MB");
    const contestants = { ...syncers, "transfer alone": bareTransfer(cluster, path, "json") };
    report(`sync ${count} custom objects`, await race(() => {}, contestants, { rounds: 9, warmups: 1 }));
  }
  await client.close();
} finally {
  await cluster.stop();
}
