import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

/** The peers are installed apart from the project, so that its own install stays small. */
export const peersFolder = resolve("test/bench/peers");

export const peerPath = (name: string) => createRequire(`${peersFolder}/`).resolve(name);

/** Undefined where the peer does not load, as client-node on Node 20. There a failed import would end this process. */
export async function loadPeer(name: string): Promise<any> {
  const url = pathToFileURL(peerPath(name)).href;
  const { status } = spawnSync(process.execPath, ["--input-type=module", "-e", `import ${JSON.stringify(url)};`]);
  if (status === 0) return import(url);
  console.log(`${name} does not load on Node ${process.versions.node}`);
}

/** @kubernetes/client-node, and its configuration for one cluster. Both are undefined where it does not load. */
export async function loadClientNode(kubeconfig: string) {
  const peer = await loadPeer("@kubernetes/client-node");
  const peerConfig = peer && new peer.KubeConfig();
  peerConfig?.loadFromFile(kubeconfig);
  return { peer, peerConfig };
}
