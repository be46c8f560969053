import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { CrdSource } from "kubewire/testing";
import { reachCluster, type ClusterAddress } from "./cluster.js";
import { sharedResource } from "./resources.js";

export type SharedCluster = ReturnType<typeof reachCluster>;

async function install(sources: CrdSource[], kubeconfig: string) {
  const { connect } = await import("kubewire/client");
  const { installCrds, readCrds } = await import("../../src/testing/crds.js");
  const client = await connect({ kubeconfig });
  await installCrds(client, await readCrds(sources), 100_000).finally(client.close);
}

/**
 * The one API server that all the test files of a run share. It starts on first use, and needs no stopping.
 * Other files use it at the same time, so keep to namespaces, CRD groups and cluster-wide names of your own.
 *
 * It serves streaming lists if `has("streamingEtcd")`, and works with `startNode`. It knows the users `nobody` and
 * `guest` by the tokens `nobody-token` and `guest-token`; give them roles only inside your own namespace.
 */
export async function sharedCluster({ crds }: { crds?: CrdSource[] } = {}): Promise<SharedCluster> {
  const address = await sharedResource<ClusterAddress>("cluster");
  if (crds) await install(crds, address.kubeconfig);
  // A folder for each caller keeps scratch files apart, and kubectl's cache of the server's kinds fresh.
  return reachCluster({ ...address, folder: mkdtempSync(join(address.folder, "user-")) });
}
