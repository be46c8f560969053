import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

/** Recipes, tests and benchmarks all run from the project's root. */
export const toolsFolder: string = resolve(".cache/tools");

const onPath: string[] = (process.env["PATH"] ?? "").split(delimiter);
const assets: string | undefined = process.env["KUBEBUILDER_ASSETS"];

function findAll(name: string, folders: (string | undefined)[]): string[] {
  return folders.flatMap((folder) => (folder ? [join(folder, name)] : [])).filter((path) => existsSync(path));
}

const find = (name: string, ...folders: (string | undefined)[]): string | undefined => findAll(name, folders)[0];

const clusterFolders: (string | undefined)[] = [assets, join(toolsFolder, "cluster/bin")];

const clusterTool = (name: string): string | undefined => find(name, ...clusterFolders);

/** Streaming lists need 3.4.31, or 3.5.13 and later. */
function canStream(etcd: string): boolean {
  const [, minor = 0, patch = 0] =
    /3\.(\d+)\.(\d+)/.exec(execFileSync(etcd, ["--version"], { encoding: "utf8" }))?.map(Number) ?? [];
  return minor > 5 || (minor === 5 && patch >= 13) || (minor === 4 && patch >= 31);
}

const etcds = (): string[] => findAll("etcd", [...clusterFolders, join(toolsFolder, "etcd/usr/bin")]);

/** Where each program that tests and benchmarks use is, if it is installed. */
export const tools = {
  apiServer: (): string | undefined => clusterTool("kube-apiserver"),
  controllerManager: (): string | undefined => clusterTool("kube-controller-manager"),
  kubectl: (): string | undefined => clusterTool("kubectl"),
  /** Whichever etcd came with the API server. */
  etcd: (): string | undefined => clusterTool("etcd"),
  /** An etcd too old for streaming lists. */
  legacyEtcd: (): string | undefined => etcds().find((etcd) => !canStream(etcd)),
  streamingEtcd: (): string | undefined => etcds().find(canStream),
  openssl: (): string | undefined => find("openssl", ...onPath),
  node24: (): string | undefined => find("node", join(toolsFolder, "node24/bin")),
  newestNode: (): string | undefined => find("node", join(toolsFolder, "newest-node/bin")),
  testNode: (): string | undefined => find("test-node", join(toolsFolder, "go")),
  goPeer: (): string | undefined => find("go-peer", join(toolsFolder, "go")),
  deno: (): string | undefined => find("deno", join(toolsFolder, "runtimes/bin"), ...onPath),
  bun: (): string | undefined => find("bun", join(toolsFolder, "runtimes/bin"), ...onPath),
  chromium: (): string | undefined => find("chromium", ...onPath),
};

/** Where `npm run fixtures` puts the part of the reference material that can be downloaded. */
export const downloadedFolder: string = resolve(".cache/reference");

/** All of the reference material, which CONTRIBUTING.md lists. Most checkouts do not have it. */
export const sharedFolder: string = resolve(process.env["KUBEWIRE_SHARED"] ?? "../shared");
