import { KubewireError } from "kubewire/runtime";
import { Position } from "../core/input/errors.js";
import type { Manifest } from "../core/input/manifests.js";
import { readDefinitions, type Definition } from "../definitions/read-crds.js";
import { withCluster } from "./cluster.js";
import { expandSources, readManifests } from "./files.js";

export interface SourceOptions {
  fromCluster?: boolean;
  kubeconfig?: string;
  context?: string;
  groups?: string[];
}

export interface LoadedCrds {
  definitions: Definition[];
  /** The release of the cluster that was read, such as `v1.34.3`. */
  release: string | undefined;
}

/** One CRD can take more than a megabyte. */
const pageSize = 50;

async function readCluster({
  kubeconfig,
  context,
}: SourceOptions): Promise<{ manifests: Manifest[]; release: string }> {
  const { CustomResourceDefinition } = await import("kubewire/apiextensions/v1");
  return withCluster({ kubeconfig, context, encoding: "json" }, async (client) => {
    const { items } = await client.resource(CustomResourceDefinition).list({ pageSize });
    const { gitVersion } = (await client.request("/version")) as { gitVersion: string };
    const manifests = items.map((value) => ({
      value,
      locate: () => new Position(`the cluster's CRD ${value.metadata.name}`),
    }));
    return { manifests, release: gitVersion };
  });
}

/** Reads the CRDs in the sources and in a cluster. Finding none is an error, except in a cluster when `needsSome` is false. */
export async function loadCrds(sources: string[], options: SourceOptions, needsSome = true): Promise<LoadedCrds> {
  if (!options.fromCluster && (options.kubeconfig ?? options.context) !== undefined) {
    throw new KubewireError("--kubeconfig and --context need --from-cluster");
  }
  const manifests: Manifest[][] = [];
  for (const source of expandSources(sources)) manifests.push(await readManifests(source));
  const cluster = options.fromCluster ? await readCluster(options) : undefined;
  const definitions = readDefinitions([...manifests.flat(), ...(cluster?.manifests ?? [])], options.groups);
  if (definitions.length === 0 && (needsSome || !cluster))
    throw new KubewireError("the input has no CustomResourceDefinition");
  return { definitions, release: cluster?.release };
}
