import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config.js";
import { readText } from "./files.js";

/** Undefined outside a pod. */
export async function loadInCluster(
  folder = "/var/run/secrets/kubernetes.io/serviceaccount",
): Promise<Config | undefined> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port, POD_NAMESPACE } = process.env;
  if (!host || !port) return undefined;
  const namespaceFile = join(folder, "namespace");
  const namespace = POD_NAMESPACE || (existsSync(namespaceFile) ? await readText("the namespace", namespaceFile) : "");
  return {
    server: `https://${host.includes(":") ? `[${host}]` : host}:${port}`,
    namespace: namespace.trim() || undefined,
    tokenFile: join(folder, "token"),
    tls: { caFile: join(folder, "ca.crt") },
  };
}
