import { CustomResourceDefinition } from "kubewire/apiextensions/v1";
import { connect, type ConfigSearch } from "../client/index.js";
import type { Manifest } from "../generator/crd/place.js";

export interface ClusterCrds {
  manifests: Manifest[];
  /** The server's release, such as `v1.34.3`. */
  release: string;
}

/** One CRD can take more than a megabyte. */
const pageSize = 50;

export async function readClusterCrds({ kubeconfig, context }: ConfigSearch): Promise<ClusterCrds> {
  const client = await connect({ kubeconfig, context, encoding: "json" });
  try {
    const { items } = await client.resource(CustomResourceDefinition).list({ pageSize });
    const { gitVersion } = (await client.request("/version")) as { gitVersion: string };
    const manifests = items.map((value) => ({ value, locate: () => `the cluster's CRD ${value.metadata.name}` }));
    return { manifests, release: gitVersion };
  } finally {
    await client.close();
  }
}
