import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo, Server, Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, type ClientSettings, type Fetch } from "kubewire/client";
import { Namespace } from "kubewire/core/v1";
import { onTestFinished, vi } from "vitest";
import type { SharedCluster } from "../support/shared-cluster.js";

/** Listens on loopback until the test ends, and gives the port. */
export async function listen(server: Server) {
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    sockets.forEach((socket) => socket.destroy());
    server.close();
  });
  return (server.address() as AddressInfo).port;
}

export const serve = async (handle: RequestListener) => `http://127.0.0.1:${await listen(createServer(handle))}`;

export function recordRequests() {
  const requests: {
    method: string;
    url: URL;
    headers: Record<string, string>;
    body: any;
    replyType?: string | null;
  }[] = [];
  const wrapFetch =
    (next: Fetch): Fetch =>
    async (url, init) => {
      const seen = {
        method: init.method,
        url: new URL(url),
        headers: Object.fromEntries(init.headers),
        body: init.body,
      };
      requests.push(seen);
      const reply = await next(url, init);
      Object.assign(seen, { replyType: reply.headers.get("content-type") });
      return reply;
    };
  return { requests, wrapFetch };
}

const newNamespaceName = () => `test-${randomUUID().slice(0, 8)}`;

export async function createNamespace(cluster: SharedCluster) {
  const name = newNamespaceName();
  const [headers, body] = [{ "content-type": "application/json" }, JSON.stringify({ metadata: { name } })];
  await cluster.request("/api/v1/namespaces", { method: "POST", headers, body });
  return name;
}

/** An administrator's client whose default namespace is new, and the requests that it makes from then on. */
export async function freshClient(cluster: SharedCluster, settings: ClientSettings & { server?: string } = {}) {
  const namespace = newNamespaceName();
  const { requests, wrapFetch } = recordRequests();
  const endpoint = { server: cluster.url, token: cluster.token, tls: { caFile: cluster.caFile } };
  const client = await connect({ ...endpoint, namespace, wrapFetch, ...settings });
  onTestFinished(() => client.close());
  await client.resource(Namespace).create({ metadata: { name: namespace } });
  requests.length = 0;
  return { client, namespace, requests };
}

export async function collect<T>(values: AsyncIterable<T>, count = Infinity) {
  const all: T[] = [];
  for await (const value of values) if (all.push(value) === count) break;
  return all;
}

export const failure = (work: Promise<unknown>): Promise<any> =>
  work.then(
    () => Promise.reject(new Error("expected a failure")),
    (error) => error,
  );

/** A certificate for a user or for 127.0.0.1, signed by `issuer` or by itself. */
export function makeCertificate(folder: string, name: string, issuer?: { certFile: string; keyFile: string }) {
  const [certFile, keyFile] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
  const command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1";
  const signing = issuer ? ["-CA", issuer.certFile, "-CAkey", issuer.keyFile] : [];
  const files = ["-subj", `/CN=${name}`, "-out", certFile, "-keyout", keyFile];
  execFileSync("openssl", [...command.split(" "), ...files, ...signing], { stdio: "pipe" });
  return { certFile, keyFile, cert: readFileSync(certFile, "utf8"), key: readFileSync(keyFile, "utf8") };
}

/** Takes over the timeouts that start from now on. They still run in real time, and the result skips ahead. */
export function controlTimeouts() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true, advanceTimeDelta: 5 });
  onTestFinished(() => void vi.useRealTimers());
  return (seconds: number) => void vi.advanceTimersByTime(seconds * 1000);
}

/** Takes over the intervals that start from now on. The result lets that many seconds pass, with real I/O in between. */
export function controlHeartbeats() {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  return async (seconds: number) => {
    for (let passed = 0; passed < seconds; passed += 5) {
      vi.advanceTimersByTime(5000);
      await sleep(20);
    }
  };
}
