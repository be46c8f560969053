import { statSync } from "node:fs";
import type { Command } from "commander";
import { KubewireError } from "kubewire/runtime";
import type { Model } from "../generator/model/types.js";
import type { SourceOptions } from "../inputs/crds.js";
import { addNames, deliver, withOutputOptions, type OutputOptions } from "./flags.js";

async function modelOfGoModule(folder: string, options: SourceOptions): Promise<Model> {
  const [{ goModuleModel }, { moduleFacts }, { discoverResources }] = await Promise.all([
    import("../generator/model/go-module.js"),
    import("../generator/pipeline.js"),
    import("../inputs/discovery.js"),
  ]);
  const facts = moduleFacts(folder);
  const served = options.fromCluster ? await discoverResources(options) : undefined;
  return goModuleModel(facts, { served, groups: options.groups });
}

/** From a document, or without one from the cluster's own. */
async function modelOfOpenApi(source: string | undefined, options: SourceOptions): Promise<Model> {
  const [{ clusterModel, documentModel, groupFilter }, { readClusterOpenApi, readOpenApi }, { discoverResources }] =
    await Promise.all([
      import("../generator/openapi/model.js"),
      import("../inputs/openapi.js"),
      import("../inputs/discovery.js"),
    ]);
  const { groups, fromCluster } = options;
  if (source === undefined) {
    const { published, served } = await readClusterOpenApi(options, groupFilter(groups));
    return clusterModel(published, { groups, served });
  }
  const document = await readOpenApi(source);
  return documentModel(document, { groups, served: fromCluster ? await discoverResources(options) : undefined });
}

/** Picks the reader that suits the source. */
async function modelOf(source: string | undefined, options: SourceOptions): Promise<Model> {
  if (source && statSync(source, { throwIfNoEntry: false })?.isDirectory()) return modelOfGoModule(source, options);
  return modelOfOpenApi(source, options);
}

async function generate(source: string | undefined, options: SourceOptions & OutputOptions): Promise<void> {
  if (source === undefined && !options.fromCluster) {
    throw new KubewireError("name a Go module's folder or an OpenAPI document, or pass --from-cluster");
  }
  if (!options.fromCluster && (options.kubeconfig ?? options.context) !== undefined) {
    throw new KubewireError("--kubeconfig and --context need --from-cluster");
  }
  await deliver(await modelOf(source, options), options);
}

export function addApiCommand(program: Command): void {
  const command = program
    .command("api")
    .description("generate bindings for any Kubernetes-style API")
    .argument("[source]", "a Go module's folder, or an OpenAPI 2 or 3 document as a file or a URL")
    .option("-g, --groups <names...>", "only these groups, such as route.openshift.io", addNames)
    .option("--from-cluster", "read a cluster's OpenAPI and discovery; with a source, only its discovery")
    .option("--kubeconfig <file>", "with --from-cluster (default: $KUBECONFIG, then ~/.kube/config)")
    .option("--context <name>", "with --from-cluster (default: the current context)");
  withOutputOptions(command).action(generate);
}
