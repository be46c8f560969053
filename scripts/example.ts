import { once } from "node:events";
import type { Client } from "kubewire/client";
import type { Manager } from "kubewire/controller";
import { startApiServer, startOperator } from "kubewire/testing";
import { minimist } from "zx";
import { createOperator } from "../examples/operator/operator.js";
import { tour } from "../examples/operator/tour.js";
import { installTools } from "./install-tools.js";
import { tools } from "./tools.js";

// Usage: example [--keep]
const { keep } = minimist(process.argv.slice(2), { boolean: ["keep"] });

await installTools("apiServer");
console.log("Starting a local API server");
const server = await startApiServer({
  binaries: {
    etcd: tools.etcd(),
    "kube-apiserver": tools.apiServer(),
    "kube-controller-manager": tools.controllerManager(),
  },
});
try {
  const create = (client: Client): Manager => createOperator(client, { logLevel: "warn" });
  const crds = [new URL("../examples/operator/playlist.crd.yaml", import.meta.url)];
  const operator = await startOperator(create, { server, crds, namespace: "playlist-system" });
  // Started after the CRD, since the garbage collector looks for new kinds only twice a minute.
  server.startControllerManager();
  await tour(server.client);
  if (keep) {
    console.log(`Running until Ctrl-C. Try:\n  ${tools.kubectl()} --kubeconfig ${server.kubeconfig} get playlists`);
    await once(process, "SIGINT");
  }
  await operator.stop();
} finally {
  await server.stop();
}
