import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

/** Recipes, tests and benchmarks all run from the project's root. */
export const toolsFolder: string = resolve(".cache/tools");

const onPath: string[] = (process.env["PATH"] ?? "").split(delimiter);
const assets: string | undefined = process.env["KUBEBUILDER_ASSETS"];

function find(name: string, ...folders: (string | undefined)[]): string | undefined {
  return folders.flatMap((folder) => (folder ? [join(folder, name)] : [])).find((path) => existsSync(path));
}

const clusterTool = (name: string): string | undefined => find(name, assets, join(toolsFolder, "cluster/bin"));

/** Where each program that tests and benchmarks use is, if it is installed. */
export const tools = {
  apiServer: (): string | undefined => clusterTool("kube-apiserver"),
  controllerManager: (): string | undefined => clusterTool("kube-controller-manager"),
  kubectl: (): string | undefined => clusterTool("kubectl"),
  /** Whichever etcd came with the API server. */
  etcd: (): string | undefined => clusterTool("etcd"),
  /** etcd 3.4.16, too old for streaming lists. */
  legacyEtcd: (): string | undefined => find("etcd", join(toolsFolder, "cluster/bin")),
  /** etcd 3.5.13 or later, which streaming lists need. */
  streamingEtcd: (): string | undefined => find("etcd", join(toolsFolder, "etcd/usr/bin"), assets),
  node24: (): string | undefined => find("node", join(toolsFolder, "node24/bin")),
  deno: (): string | undefined => find("deno", join(toolsFolder, "runtimes/bin"), ...onPath),
  bun: (): string | undefined => find("bun", join(toolsFolder, "runtimes/bin"), ...onPath),
  chromium: (): string | undefined => find("chromium", ...onPath),
};

/** The reference material: upstream's fixtures, captured replies and real CRDs. */
export const sharedFolder: string = resolve(process.env["KUBEWIRE_SHARED"] ?? "../shared");
