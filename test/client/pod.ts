import { join } from "node:path";
import { connect, type ConnectOptions } from "kubewire/client";
import { Pod } from "kubewire/core/v1";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { tools } from "../../scripts/tools.js";
import { startNode } from "../support/node.js";
import { run } from "../support/run.js";
import { sharedCluster, type SharedCluster } from "../support/shared-cluster.js";
import { createNamespace } from "./support.js";

export let cluster: SharedCluster;
export let namespace: string;
export let node: Awaited<ReturnType<typeof startNode>>;

/** Gives the suite a namespace with the running pod `box`, whose commands, files and ports are this machine's. */
export function usePod() {
  beforeAll(async () => {
    cluster = await sharedCluster();
    namespace = await createNamespace(cluster);
    node = await startNode(cluster, "box", namespace);
  });
  afterAll(() => node?.stop());
}

/** Creates another running pod, by default on the node of `box`. */
export async function addPod(metadata: Pod["metadata"], spec: NonNullable<Pod["spec"]>) {
  const { pods } = await podsAs();
  const { name } = (await pods.create({ metadata, spec: { nodeName: `${namespace}-box`, ...spec } })).metadata;
  await pods.status.patch(name, { merge: { status: { phase: "Running" } } });
}

export async function podsAs(options: Partial<ConnectOptions> = {}) {
  const warnings: string[] = [];
  const endpoint = { server: cluster.url, namespace, token: cluster.token, tls: { caFile: cluster.caFile } };
  const client = await connect({ ...endpoint, onWarning: (text) => warnings.push(text), ...options } as ConnectOptions);
  onTestFinished(() => client.close());
  return { client, pods: client.resource(Pod), warnings };
}

export const kubectl = (args: string[], input?: string | Uint8Array) =>
  run(
    tools.kubectl()!,
    [
      `--kubeconfig=${cluster.kubeconfig}`,
      `--cache-dir=${join(cluster.folder, "kubectl")}`,
      `--namespace=${namespace}`,
      ...args,
    ],
    { input },
  );
