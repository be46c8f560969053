import type { UntypedResource } from "../core/objects/object-types.js";
import type { SourceOptions } from "./crds.js";

/** The resources that a cluster serves. */
export async function discoverResources({ kubeconfig, context }: SourceOptions): Promise<UntypedResource[]> {
  const { connect } = await import("../client/index.js");
  const client = await connect({ kubeconfig, context });
  try {
    return await client.discover();
  } finally {
    await client.close();
  }
}
