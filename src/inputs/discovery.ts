import type { UntypedResource } from "../core/objects/object-types.js";
import { withCluster } from "./cluster.js";
import type { SourceOptions } from "./crds.js";

/** The resources that a cluster serves. */
export async function discoverResources({ kubeconfig, context }: SourceOptions): Promise<UntypedResource[]> {
  return withCluster({ kubeconfig, context }, (client) => client.discover());
}
