import { tools } from "../../scripts/tools.js";
import { startCluster } from "./cluster.js";
import { nodeArgs } from "./node.js";

/** Starts the server behind `sharedCluster`. Only the global setup calls this. */
export async function startSharedCluster() {
  const { url, token, caFile, kubeconfig, etcdUrl, folder, stop } = await startCluster({
    etcd: tools.streamingEtcd(),
    apiServerArgs: nodeArgs,
    tokens: ["nobody-token,nobody,nobody", "guest-token,guest,guest"],
  });
  return { value: { url, token, caFile, kubeconfig, etcdUrl, folder }, dispose: stop };
}
