import type { Command } from "commander";
import type { Definition } from "../generator/crd/definitions.js";
import type { Manifest } from "../generator/crd/place.js";
import { GeneratorError } from "../generator/error.js";

/** The flags of every command that reads CRDs. */
export interface SourceOptions {
  fromCluster?: boolean;
  kubeconfig?: string;
  context?: string;
  groups?: string[];
}

export function withSourceOptions(command: Command): Command {
  return command
    .option("-g, --groups <names...>", "only the CRDs of these groups, such as cert-manager.io")
    .option("--from-cluster", "read the CRDs that are installed in a cluster")
    .option("--kubeconfig <file>", "with --from-cluster (default: $KUBECONFIG, then ~/.kube/config)")
    .option("--context <name>", "with --from-cluster (default: the current context)");
}

export interface LoadedCrds {
  definitions: Definition[];
  /** The release of the cluster that was read, if one was. */
  release: string | undefined;
}

export async function loadCrds(sources: string[], options: SourceOptions): Promise<LoadedCrds> {
  if (!options.fromCluster && (options.kubeconfig ?? options.context) !== undefined) {
    throw new GeneratorError("--kubeconfig and --context need --from-cluster");
  }
  const [{ expandSources, readManifests }, { readDefinitions }] = await Promise.all([
    import("./inputs.js"),
    import("../generator/crd/definitions.js"),
  ]);
  const manifests: Manifest[][] = [];
  for (const source of expandSources(sources)) manifests.push(await readManifests(source));
  const cluster = options.fromCluster ? await (await import("./cluster-crds.js")).readClusterCrds(options) : undefined;
  if (cluster) manifests.push(cluster.manifests);
  const groups = options.groups?.flatMap((list) => list.split(",")).map((group) => group.trim());
  const definitions = readDefinitions(manifests.flat(), groups);
  if (definitions.length === 0) throw new GeneratorError("the input has no CustomResourceDefinition");
  return { definitions, release: cluster?.release };
}
