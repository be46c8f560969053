import { join } from "node:path";
import { connect, type ConnectOptions } from "kubewire/client";
import { Pod } from "kubewire/core/v1";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { tools } from "../../scripts/tools.js";
import { startCluster, type Cluster } from "../support/cluster.js";
import { nodeArgs, startNode } from "../support/node.js";
import { run } from "../support/run.js";

export let cluster: Cluster;

/** Gives the suite a cluster with the running pod `box`, whose commands, files and ports are this machine's. */
export function usePod() {
  let node: { stop(): void };
  beforeAll(async () => {
    cluster = await startCluster({ apiServerArgs: nodeArgs, tokens: ["nobody-token,nobody,nobody"] });
    node = await startNode(cluster, "box");
  });
  afterAll(async () => {
    node?.stop();
    await cluster?.stop();
  });
}

export async function podsAs(options: Partial<ConnectOptions> = {}) {
  const warnings: string[] = [];
  const endpoint = { server: cluster.url, token: cluster.token, tls: { caFile: cluster.caFile } };
  const client = await connect({ ...endpoint, onWarning: (text) => warnings.push(text), ...options } as ConnectOptions);
  onTestFinished(() => client.close());
  return { client, pods: client.resource(Pod), warnings };
}

export const kubectl = (args: string[], input?: string | Uint8Array) =>
  run(
    tools.kubectl()!,
    [`--kubeconfig=${cluster.kubeconfig}`, `--cache-dir=${join(cluster.folder, "kubectl")}`, ...args],
    { input },
  );
