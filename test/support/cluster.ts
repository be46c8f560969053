import { execFile, spawn, type ChildProcess } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync } from "node:fs";
import { cp, mkdtemp, rm, writeFile } from "node:fs/promises";
import type { IncomingHttpHeaders } from "node:http";
import { request as httpsRequest } from "node:https";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { tools } from "../../scripts/tools.js";

export interface ClusterOptions {
  /** The etcd binary; by default the one beside kube-apiserver. */
  etcd?: string;
  /** Gates to set besides `AllBeta=true`, such as `HostnameOverride=true`. */
  featureGates?: string[];
  apiServerArgs?: string[];
  /** More lines for the token file: `token,user,uid,"group"`. */
  tokens?: string[];
}

export interface RawRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
}

export interface RawReply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

const isRunning = (child: ChildProcess) => child.exitCode === null && child.signalCode === null;

async function kill(child: ChildProcess) {
  if (isRunning(child) && child.kill("SIGKILL")) await once(child, "exit");
}

/** Starts etcd and kube-apiserver on loopback, with an administrator's token and kubeconfig. */
export async function startCluster(options: ClusterOptions = {}) {
  const folder = await mkdtemp(join(tmpdir(), "kubewire-cluster-"));
  const file = (name: string) => join(folder, name);
  const [etcdUrl, peerUrl] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
  const port = await freePort();
  const url = `https://127.0.0.1:${port}`;
  const token = randomUUID();
  const caFile = file("apiserver.crt");
  const kubeconfig = file("kubeconfig");
  const children: ChildProcess[] = [];
  const killAll = () => children.forEach((child) => child.kill("SIGKILL"));
  process.on("exit", killAll);

  function launch(name: string, binary: string | undefined, args: string[]) {
    if (!binary) throw new Error(`${name} is not installed; see docs/testing.md`);
    const log = openSync(file(`${name}.log`), "a");
    const child = spawn(binary, args, { stdio: ["ignore", log, log] });
    closeSync(log);
    children.push(child);
    return child;
  }

  /** A request as the administrator that owes nothing to kubewire's client. */
  function request(path: string, { method = "GET", headers, body }: RawRequest = {}) {
    return new Promise<RawReply>((resolve, reject) => {
      const length = body === undefined ? {} : { "content-length": Buffer.byteLength(body) };
      const settings = {
        method,
        ca: readFileSync(caFile),
        headers: { authorization: `Bearer ${token}`, ...length, ...headers },
      };
      httpsRequest(url + path, settings, (reply) => {
        buffer(reply).then(
          (bytes) => resolve({ status: reply.statusCode!, headers: reply.headers, body: bytes }),
          reject,
        );
      })
        .on("error", reject)
        .end(body);
    });
  }

  async function startApiServer() {
    const child = launch("kube-apiserver", tools.apiServer(), [
      `--etcd-servers=${etcdUrl}`,
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      "--endpoint-reconciler-type=none",
      `--secure-port=${port}`,
      `--cert-dir=${folder}`,
      `--token-auth-file=${file("tokens.csv")}`,
      "--authorization-mode=RBAC",
      `--service-account-key-file=${file("accounts.key")}`,
      `--service-account-signing-key-file=${file("accounts.key")}`,
      `--service-account-issuer=${url}`,
      "--service-cluster-ip-range=10.96.0.0/16",
      "--disable-admission-plugins=ServiceAccount",
      "--runtime-config=api/all=true",
      `--feature-gates=${["AllBeta=true", ...(options.featureGates ?? [])].join(",")}`,
      ...(options.apiServerArgs ?? []),
    ]);
    const answers = async (path: string) => (await request(path).catch(() => undefined))?.status === 200;
    for (const deadline = Date.now() + 100_000; Date.now() < deadline && isRunning(child); await sleep(100)) {
      if (existsSync(caFile) && (await answers("/readyz")) && (await answers("/api/v1/namespaces/default")))
        return child;
    }
    killAll();
    throw new Error(`kube-apiserver did not start:\n${readFileSync(file("kube-apiserver.log"), "utf8").slice(-2000)}`);
  }

  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  await writeFile(file("accounts.key"), privateKey.export({ type: "pkcs1", format: "pem" }));
  await writeFile(file("tokens.csv"), [`${token},admin,admin,"system:masters"`, ...(options.tokens ?? [])].join("\n"));
  await writeFile(
    kubeconfig,
    JSON.stringify({
      apiVersion: "v1",
      kind: "Config",
      "current-context": "test",
      clusters: [{ name: "test", cluster: { server: url, "certificate-authority": caFile } }],
      users: [{ name: "admin", user: { token } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "admin" } }],
    }),
  );
  const startEtcd = () =>
    launch("etcd", options.etcd ?? tools.etcd(), [
      `--data-dir=${file("etcd")}`,
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      "--unsafe-no-fsync",
    ]);
  let etcd = startEtcd();
  let apiServer = await startApiServer();

  return {
    url,
    port,
    token,
    caFile,
    kubeconfig,
    etcdUrl,
    /** A scratch folder that `stop` removes. */
    folder,
    request,
    async kubectl(...args: string[]) {
      const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${file("kubectl")}`];
      return (await promisify(execFile)(tools.kubectl()!, [...flags, ...args], { maxBuffer: 2 ** 28 })).stdout;
    },
    /** Garbage collection and namespace deletion need this. */
    startControllerManager(controllers = ["garbagecollector", "namespace"]) {
      const args = [
        `--kubeconfig=${kubeconfig}`,
        `--controllers=${controllers}`,
        "--secure-port=0",
        "--leader-elect=false",
      ];
      launch("kube-controller-manager", tools.controllerManager(), args);
    },
    /** Kills the API server and starts it again on the same port and data. */
    async restartApiServer() {
      await kill(apiServer);
      apiServer = await startApiServer();
    },
    /** Copies etcd's data. The returned function puts it back, as a restore from a backup does. */
    async backUp() {
      await sleep(300);
      etcd.kill("SIGSTOP");
      await cp(file("etcd"), file("backup"), { recursive: true });
      etcd.kill("SIGCONT");
      return async () => {
        await Promise.all([kill(apiServer), kill(etcd)]);
        await rm(file("etcd"), { recursive: true });
        await cp(file("backup"), file("etcd"), { recursive: true });
        etcd = startEtcd();
        apiServer = await startApiServer();
      };
    },
    async stop() {
      await Promise.all(children.map(kill));
      process.off("exit", killAll);
      await rm(folder, { recursive: true, force: true });
    },
  };
}
