import { statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { KubewireError } from "kubewire/runtime";

export type Program = "etcd" | "kube-apiserver" | "kube-controller-manager";

/** The path of each program. One that is left out is looked for in `KUBEBUILDER_ASSETS`, and then on the `PATH`. */
export type Binaries = { [Name in Program]?: string | undefined };

const remedy = `To get the Kubernetes test binaries, run one of these:
  export KUBEBUILDER_ASSETS="$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@latest use -p path)"
  micromamba create -p ~/kube -c conda-forge kubernetes-server etcd && export KUBEBUILDER_ASSETS=~/kube/bin
Only the second includes kube-controller-manager.`;

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function findBinary(program: Program, given: Binaries = {}): string {
  if (given[program] !== undefined) return given[program];
  const { KUBEBUILDER_ASSETS: assets, PATH = "" } = process.env;
  const file = process.platform === "win32" ? `${program}.exe` : program;
  const found = [assets, ...PATH.split(delimiter)]
    .flatMap((folder) => (folder ? resolve(folder, file) : []))
    .find(isFile);
  if (found) return found;
  throw new KubewireError(
    `${program} is neither in KUBEBUILDER_ASSETS (${assets || "not set"}) nor on the PATH. ${remedy}`,
  );
}
