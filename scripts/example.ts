import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { connect } from "kubewire/client";
import { minimist } from "zx";
import { install } from "../examples/operator/install.js";
import { startOperator } from "../examples/operator/operator.js";
import { tour } from "../examples/operator/tour.js";
import { freePort, startCluster } from "../test/support/cluster.js";
import { installTools } from "./install-tools.js";
import { tools } from "./tools.js";

// Usage: example [--keep]
const { keep } = minimist(process.argv.slice(2), { boolean: ["keep"] });

await installTools("apiServer");
console.log("Starting a local API server");
const cluster = await startCluster();
try {
  const client = await connect({ kubeconfig: cluster.kubeconfig });
  // The API server's own certificate is good for 127.0.0.1, so the operator borrows it.
  const cert = await readFile(cluster.caFile, "utf8");
  const key = await readFile(join(cluster.folder, "apiserver.key"), "utf8");
  const [host, port, indexNamespace] = ["127.0.0.1", await freePort(), "playlist-system"];
  await install(client, { url: `https://${host}:${port}`, ca: cert, indexNamespace });
  // Started after the CRD, since the garbage collector looks for new kinds only twice a minute.
  cluster.startControllerManager();
  const stop = await startOperator(client, { host, port, cert, key, indexNamespace });
  await tour(client);
  if (keep) {
    console.log(`Running until Ctrl-C. Try:\n  ${tools.kubectl()} --kubeconfig ${cluster.kubeconfig} get playlists`);
    await once(process, "SIGINT");
  }
  await stop();
} finally {
  await cluster.stop();
}
