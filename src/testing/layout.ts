// The files and flags of one etcd and one kube-apiserver.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { freePorts } from "./ports.js";

/** A user whom the server recognises by a bearer token. */
export interface User {
  /** The user name, as role bindings and audit logs give it. */
  name: string;
  /** The bearer token, for `connect({ token })`. */
  token: string;
  /** The user's uid; by default the name. */
  uid?: string | undefined;
  /** The user's groups. Members of `system:masters` may do anything. */
  groups?: readonly string[] | undefined;
}

export interface Endpoints {
  /** The API server's address, such as `https://127.0.0.1:40123`. */
  readonly url: string;
  /** The administrator's bearer token. */
  readonly token: string;
  /** The path of the administrator's kubeconfig. */
  readonly kubeconfig: string;
  /**
   * The path of the server's certificate, followed by that of its authority. Clients can use the file as their
   * `caFile`. The certificate is valid for 127.0.0.1, so a webhook under test can serve with it too.
   */
  readonly certFile: string;
  /** The path of the private key that belongs to `certFile`. */
  readonly keyFile: string;
  /** The address of etcd, which takes plain HTTP without credentials. */
  readonly etcdUrl: string;
}

export interface Layout {
  endpoints: Endpoints;
  etcdArgs: string[];
  apiServerArgs: string[];
}

const tokenLine = ({ token, name, uid = name, groups = [] }: User): string =>
  [token, name, uid, ...(groups.length > 0 ? [groups.join(",")] : [])]
    .map((cell) => `"${cell.replaceAll('"', '""')}"`)
    .join(",");

export async function layOut(folder: string, users: readonly User[]): Promise<Layout> {
  const file = (name: string): string => join(folder, name);
  const [port, etcdPort, peerPort] = await freePorts(3);
  const [url, peerUrl] = [`https://127.0.0.1:${port}`, `http://127.0.0.1:${peerPort}`];
  const endpoints: Endpoints = {
    url,
    token: randomUUID(),
    kubeconfig: file("kubeconfig"),
    certFile: file("apiserver.crt"),
    keyFile: file("apiserver.key"),
    etcdUrl: `http://127.0.0.1:${etcdPort}`,
  };
  const { token, certFile, etcdUrl } = endpoints;

  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  await writeFile(file("accounts.key"), privateKey.export({ type: "sec1", format: "pem" }));
  const admin: User = { name: "admin", token, groups: ["system:masters"] };
  await writeFile(file("tokens.csv"), [admin, ...users].map(tokenLine).join("\n"));
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": "test",
    clusters: [{ name: "test", cluster: { server: url, "certificate-authority": certFile } }],
    users: [{ name: "admin", user: { token } }],
    contexts: [{ name: "test", context: { cluster: "test", user: "admin" } }],
  };
  await writeFile(endpoints.kubeconfig, JSON.stringify(kubeconfig), { mode: 0o600 });

  return {
    endpoints,
    etcdArgs: [
      `--data-dir=${file("etcd")}`,
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      "--unsafe-no-fsync",
    ],
    apiServerArgs: [
      `--etcd-servers=${etcdUrl}`,
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      // It would refuse a loopback address as the endpoint of the service "kubernetes".
      "--endpoint-reconciler-type=none",
      `--secure-port=${port}`,
      `--cert-dir=${folder}`,
      `--token-auth-file=${file("tokens.csv")}`,
      "--authorization-mode=RBAC",
      `--service-account-key-file=${file("accounts.key")}`,
      `--service-account-signing-key-file=${file("accounts.key")}`,
      `--service-account-issuer=${url}`,
      "--service-cluster-ip-range=10.96.0.0/16",
      // No controller makes the default service account that each pod would need.
      "--disable-admission-plugins=ServiceAccount",
    ],
  };
}
