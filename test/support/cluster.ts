import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import type { IncomingHttpHeaders } from "node:http";
import { request as httpsRequest } from "node:https";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { startApiServer, type CrdSource, type User } from "kubewire/testing";
import { tools } from "../../scripts/tools.js";
import { freePorts } from "../../src/testing/ports.js";

export interface ClusterOptions {
  /** The etcd binary; by default the one beside kube-apiserver. */
  etcd?: string;
  /** Gates to set besides `AllBeta=true`, such as `HostnameOverride=true`. */
  featureGates?: string[];
  apiServerArgs?: string[];
  /** More users, each as a line of a token file: `token,user,uid,"group"`. */
  tokens?: string[];
  crds?: CrdSource[];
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

export const freePort = async () => (await freePorts(1))[0]!;

function userOf(line: string): User {
  const [token, name, uid, ...groups] = line.replaceAll('"', "").split(",");
  return { token: token!, name: name!, uid, groups };
}

/** Where a running server is. It is plain data, so one process can pass it to another. */
export interface ClusterAddress {
  url: string;
  token: string;
  caFile: string;
  kubeconfig: string;
  etcdUrl: string;
  /** A scratch folder that is removed with the server. */
  folder: string;
}

/** Ways to reach a running server without kubewire's client. */
export function reachCluster(address: ClusterAddress) {
  const { url, token, caFile, kubeconfig, folder } = address;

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

  async function kubectl(...args: string[]) {
    const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${join(folder, "kubectl")}`];
    return (await promisify(execFile)(tools.kubectl()!, [...flags, ...args], { maxBuffer: 2 ** 28 })).stdout;
  }

  return { ...address, port: Number(new URL(url).port), request, kubectl };
}

/** Starts a server with every API turned on. It costs seconds of CPU, so use `sharedCluster` where that will do. */
export async function startCluster(options: ClusterOptions = {}) {
  const server = await startApiServer({
    crds: options.crds,
    users: options.tokens?.map(userOf),
    binaries: {
      etcd: options.etcd ?? tools.etcd(),
      "kube-apiserver": tools.apiServer(),
      "kube-controller-manager": tools.controllerManager(),
    },
    apiServerArgs: [
      "--runtime-config=api/all=true",
      `--feature-gates=${["AllBeta=true", ...(options.featureGates ?? [])].join(",")}`,
      ...(options.apiServerArgs ?? []),
    ],
  });
  const { url, token, certFile: caFile, kubeconfig, etcdUrl, folder } = server;
  const file = (name: string) => join(folder, name);

  return {
    ...reachCluster({ url, token, caFile, kubeconfig, etcdUrl, folder }),
    /** Garbage collection and namespace deletion need this. */
    startControllerManager: server.startControllerManager,
    /** Kills the API server and starts it again on the same port and data. */
    restartApiServer: () => server.restart(),
    /** Copies etcd's data. The returned function puts it back, as a restore from a backup does. */
    async backUp() {
      await sleep(300);
      process.kill(server.pids.etcd, "SIGSTOP");
      await cp(file("etcd"), file("backup"), { recursive: true });
      process.kill(server.pids.etcd, "SIGCONT");
      async function whileDown() {
        await rm(file("etcd"), { recursive: true });
        await cp(file("backup"), file("etcd"), { recursive: true });
      }
      return () => server.restart({ etcd: true, whileDown });
    },
    stop: server.stop,
  };
}
