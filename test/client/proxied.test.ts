// The server proxies to no loopback address. So its traffic to the cluster goes into a local socket, which answers it.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { connect } from "kubewire/client";
import { Endpoints, Node, Pod, Service } from "kubewire/core/v1";
import { expect, onTestFinished, test } from "vitest";
import { startCluster } from "../support/cluster.js";
import { has } from "../support/requirements.js";
import { scratchFolders } from "../support/scratch.js";

const folder = scratchFolders(tmpdir())();

/** Reserved for documentation, and never dialled. */
const ip = "192.0.2.1";

async function startEgress() {
  const [udsName, file] = [join(folder, "egress"), join(folder, "egress.json")];
  const targets = new WeakMap<object, string | undefined>();
  const server = createServer(async (request, reply) => {
    const { method, url, headers, socket } = request;
    const echo = [targets.get(socket), method, url, headers["x-mine"], headers.authorization, await text(request)];
    reply.writeHead(url === "/missing" ? 404 : 200, { "content-type": "application/json" }).end(JSON.stringify(echo));
  });
  server.on("connect", ({ url }, socket) => {
    targets.set(socket, url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    server.emit("connection", socket);
  });
  await once(server.listen(udsName), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const connection = { proxyProtocol: "HTTPConnect", transport: { uds: { udsName } } };
  const type = { apiVersion: "apiserver.k8s.io/v1beta1", kind: "EgressSelectorConfiguration" };
  writeFileSync(file, JSON.stringify({ ...type, egressSelections: [{ name: "cluster", connection }] }));
  return `--egress-selector-config-file=${file}`;
}

test.runIf(has("cluster"))(
  "proxy reaches a pod, a service and a node through the server, as kubectl does",
  async () => {
    const cluster = await startCluster({ apiServerArgs: [await startEgress()] });
    onTestFinished(() => cluster.stop());
    const client = await connect({ kubeconfig: cluster.kubeconfig, onWarning() {} });
    onTestFinished(client.close);
    const [pods, services, nodes] = [client.resource(Pod), client.resource(Service), client.resource(Node)];
    const metadata = { name: "a" };
    await pods.create({ metadata, spec: { containers: [{ name: "app", image: "none" }] } });
    await pods.status.patch("a", { merge: { status: { podIP: ip, podIPs: [{ ip }] } } });
    await services.create({ metadata, spec: { ports: [{ name: "web", port: 80 }] } });
    const addresses = [{ ip, targetRef: { kind: "Pod", namespace: "default", name: "a" } }];
    await client
      .resource(Endpoints)
      .create({ metadata, subsets: [{ addresses, ports: [{ name: "web", port: 8081 }] }] });
    await nodes.create({ metadata, status: { addresses: [{ type: "InternalIP", address: ip }] } });

    for (const [handle, port, dialled, place] of [
      [pods, 8080, 8080, "namespaces/default/pods"],
      [services, "web", 8081, "namespaces/default/services"],
      [nodes, 9100, 9100, "nodes"],
    ] as const) {
      const options = { port, method: "PUT", headers: { "x-mine": "a" }, query: { b: "&" }, body: "żółw" };
      const reply = await handle.proxy("a", "/x y", options);
      expect(await reply.json()).toEqual([`${ip}:${dialled}`, "PUT", "/x%20y?b=%26", "a", null, "żółw"]);
      expect((await handle.proxy("a", "/missing", { port })).status).toBe(404);
      const theirs = await cluster.kubectl("get", "--raw", `/api/v1/${place}/a:${port}/proxy/z`);
      expect(await (await handle.proxy("a", "/z", { port })).text()).toBe(theirs);
    }
  },
);
