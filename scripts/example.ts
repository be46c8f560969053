import { readFile } from "node:fs/promises";
import { connect } from "kubewire/client";
import { ServiceAccount } from "kubewire/core/v1";
import { startApiServer } from "kubewire/testing";
import { minimist } from "zx";
import { install } from "../examples/operator/install.js";
import { createOperator, operatorName } from "../examples/operator/operator.js";
import { tour } from "../examples/operator/tour.js";
import { freePort } from "../test/support/cluster.js";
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
  // The API server's own certificate is good for 127.0.0.1, so the operator borrows it.
  const { client, certFile, keyFile, kubeconfig } = server;
  const [host, port, namespace] = ["127.0.0.1", await freePort(), "playlist-system"];
  const rbac = createOperator(await connect({ kubeconfig, namespace })).rbac();
  await install(client, { url: `https://${host}:${port}`, ca: await readFile(certFile, "utf8"), namespace, rbac });
  // Started after the CRD, since the garbage collector looks for new kinds only twice a minute.
  server.startControllerManager();

  const accounts = client.resource(ServiceAccount, { namespace });
  const token = async (): Promise<string> => (await accounts.createToken(operatorName)).status.token;
  const asOperator = await connect({ server: server.url, tls: { caFile: certFile }, token, namespace });
  const logger = { debug() {}, info() {}, warn: console.warn, error: console.error };
  const manager = createOperator(asOperator, { webhooks: { host, port, certFile, keyFile }, logger });
  const toured = new AbortController();
  manager.add(async () => {
    await tour(client);
    if (keep) console.log(`Running until Ctrl-C. Try:\n  ${tools.kubectl()} --kubeconfig ${kubeconfig} get playlists`);
    else toured.abort();
  });
  await manager.run({ signal: toured.signal });
} finally {
  await server.stop();
}
