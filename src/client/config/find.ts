import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { ConfigError } from "../../core/input/urls.js";
import { readText } from "./files.js";
import type * as Kubeconfigs from "./kubeconfig.js";
import type { Config, ConfigSearch, ConnectOptions, KubeconfigSource } from "./settings.js";

const endpointOptions = ["server", "token", "tokenFile", "username", "password", "exec", "tls", "proxyUrl"];

/** Undefined outside a pod. */
async function loadInCluster(folder = "/var/run/secrets/kubernetes.io/serviceaccount"): Promise<Config | undefined> {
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

/** A program in a pod never loads this, nor the YAML parser. */
const kubeconfigs = (): Promise<typeof Kubeconfigs> => import("./kubeconfig.js");

const listedFiles = (): string[] => process.env["KUBECONFIG"]?.split(delimiter).filter(Boolean) ?? [];

const candidateFiles = (): string[] =>
  listedFiles().length > 0 ? listedFiles() : [join(homedir(), ".kube", "config")];

const sourcesOf = ({ kubeconfig }: ConfigSearch): KubeconfigSource[] =>
  kubeconfig === undefined ? candidateFiles().filter((path) => existsSync(path)) : [kubeconfig].flat();

async function search(options: ConfigSearch): Promise<Config> {
  const { kubeconfig, context, serviceAccountFolder } = options;
  const sources = sourcesOf(options);
  // Whoever names a file or a context does not mean the cluster that the program happens to run in.
  const isNamed = kubeconfig !== undefined || context !== undefined || listedFiles().length > 0;
  const fromFiles = sources.length > 0 ? await (await kubeconfigs()).loadKubeconfig(sources, context) : undefined;
  const config = fromFiles ?? (isNamed ? undefined : await loadInCluster(serviceAccountFolder));
  if (config) return config;
  if (sources.length > 0) {
    const names = sources.map((await kubeconfigs()).sourceName).join(", ");
    throw new ConfigError(`${names}: no current-context is set; pass the option context`);
  }
  throw new ConfigError(
    `found no kubeconfig at ${candidateFiles().join(", ")}${isNamed ? "" : ", and this is not a pod"}`,
  );
}

/** The contexts of the kubeconfigs that `connect` would read, in their order. None if there is no kubeconfig. */
export const listContexts = async (
  options: Pick<ConfigSearch, "kubeconfig"> = {},
): Promise<Kubeconfigs.KubeContext[]> => (await kubeconfigs()).loadContexts(sourcesOf(options));

export async function findConfig(options: ConnectOptions): Promise<Config> {
  if (options.server !== undefined) {
    if (options.kubeconfig || options.context)
      throw new ConfigError("give a server or a kubeconfig's context, not both");
    return options;
  }
  // Searching in spite of these could reach another cluster, or act as someone else.
  const stray = endpointOptions.find((name) => name in options);
  if (stray) throw new ConfigError(stray === "server" ? "server is undefined" : `the option ${stray} needs a server`);
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return { ...(await search(options)), ...Object.fromEntries(given) };
}
