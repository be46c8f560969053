// What a kubelet and a Service do for a Deployment, with local processes for pods.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import type { Deployment } from "kubewire/apps/v1";
import type { Client } from "kubewire/client";
import { ServiceAccount } from "kubewire/core/v1";
import { expect, onTestFinished, vi } from "vitest";
import { freePorts } from "../../src/testing/ports.js";
import { listen } from "../client/support.js";
import { patiently } from "../support/patiently.js";
import type { SharedCluster } from "../support/shared-cluster.js";
import { host, newName } from "./support.js";

export type LocalPod = Awaited<ReturnType<typeof startPod>>;

/** Runs the bundle in a folder with nothing else, and resolves once its readiness probe passes. */
export async function startPod(cluster: SharedCluster, admin: Client, deployment: Deployment, bundle: string) {
  const namespace = deployment.metadata!.namespace!;
  const { serviceAccountName, containers } = deployment.spec!.template.spec!;
  const [{ ports: declared, env = [], args = [], readinessProbe, livenessProbe }] = containers;
  const { token } = (await admin.resource(ServiceAccount, { namespace }).createToken(serviceAccountName!)).status;
  const kubeconfig = JSON.parse(readFileSync(cluster.kubeconfig, "utf8").replace(cluster.token, token));
  kubeconfig.contexts[0].context.namespace = namespace;
  const [program, config] = [join(cluster.folder, `${newName()}.mjs`), join(cluster.folder, newName())];
  writeFileSync(program, bundle);
  writeFileSync(config, JSON.stringify(kubeconfig));

  const free = await freePorts(declared!.length);
  const ports = Object.fromEntries(declared!.map(({ name }, index) => [name, free[index]]));
  const child = spawn(
    process.execPath,
    ["--import", new URL("pod-network.js", import.meta.url).href, program, ...args],
    {
      cwd: cluster.folder,
      env: {
        ...Object.fromEntries(env.map(({ name, value }) => [name, value])),
        KUBECONFIG: config,
        POD_PORTS: JSON.stringify(
          Object.fromEntries(declared!.map(({ containerPort }, index) => [containerPort, free[index]])),
        ),
      },
      stdio: ["ignore", "inherit", "pipe"],
    },
  );
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "exit");
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const get = (port: string | number, path?: string) => fetch(`http://${host}:${ports[port]}${path}`);
  for (const { port, path } of [livenessProbe!.httpGet!, readinessProbe!.httpGet!]) {
    const probe = async () => expect(await get(port, path).then(({ status }) => status, String), log).toBe(200);
    await vi.waitFor(probe, { ...patiently, interval: 100 });
  }
  return {
    webhooksPort: ports.webhooks as number,
    log: () => log,
    metrics: async () => (await get("metrics", "/metrics")).text(),
    /** Gives the exit code. */
    async terminate() {
      child.kill("SIGTERM");
      return (await exited)[0];
    },
  };
}

/** Spreads connections over the pods in `endpoints`. */
export async function startService() {
  const service = { endpoints: [] as LocalPod[], url: "" };
  let turn = 0;
  const server = createServer((socket) => {
    const pod = service.endpoints[turn++ % service.endpoints.length];
    if (pod) pipeline(socket, connect(pod.webhooksPort, host), socket, () => {});
    else socket.destroy();
  });
  service.url = `https://${host}:${await listen(server)}`;
  return service;
}
