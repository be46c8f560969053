import { spawn } from "node:child_process";
import { once } from "node:events";
import { tools } from "../../scripts/tools.js";
import type { Cluster } from "./cluster.js";

/** What an API server needs to reach a test node. */
export const nodeArgs = ["--kubelet-preferred-address-types=InternalIP"];

/**
 * Starts a node whose containers are local processes, with one running pod in `namespace`.
 * The node ends with this process.
 */
export async function startNode(cluster: Cluster, name: string, namespace = "default") {
  const nodeName = `${namespace}-${name}`;
  const child = spawn(tools.testNode()!, { stdio: ["pipe", "pipe", "ignore"], cwd: cluster.folder });
  const port = Number(`${(await once(child.stdout, "data"))[0]}`);
  async function send(method: string, path: string, object: object) {
    const headers = { "content-type": method === "POST" ? "application/json" : "application/merge-patch+json" };
    const reply = await cluster.request(`/api/v1/${path}`, { method, headers, body: JSON.stringify(object) });
    if (reply.status >= 300) throw new Error(`${reply.body}`);
  }
  await send("POST", "nodes", {
    metadata: { name: nodeName },
    status: {
      addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
      daemonEndpoints: { kubeletEndpoint: { Port: port } },
    },
  });
  const spec = { nodeName, containers: [{ name: "app", image: "none", stdin: true }] };
  await send("POST", `namespaces/${namespace}/pods`, { metadata: { name }, spec });
  await send("PATCH", `namespaces/${namespace}/pods/${name}/status`, { status: { phase: "Running" } });
  return { port, stop: () => void child.kill("SIGKILL") };
}
