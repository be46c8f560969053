// `kubewire api`. docs/generating.md is its guide. These are the rare cases.
//
// From a Go module:
// - Nested modules are read too. A package without generated.proto is skipped, with a warning if it has `+genclient`.
// - A kind is a struct that embeds TypeMeta. Its group and version come from `SchemeGroupVersion` or `GroupVersion`, or
//   else from `GroupName` or `+groupName` and the folder's name.
// - A kind has its struct's name, or the one name that its own package gives it with `AddKnownTypeWithName`.
// - A package with no group, or with the same group and version as another, is written to `packages/`.
// - The plural comes from `+resourceName` or `+kubebuilder:resource:path`, or else from the kind's name.
// - Each case below costs the kinds that use the type their protobuf codec.
//   - Typed as JsonValue: a type with `MarshalJSON` or `MarshalText`, an interface, or a type that cannot be found. If
//     a kind has its own JSON form, it keeps `metadata` and takes any other key.
//   - Typed as in JSON: a field that only one encoding has, or whose type in generated.proto is not Go's; two fields
//     with one JSON name; an inlined kind.
//   - Typed exactly: a hand-written `Marshal` or `Unmarshal`; `omitzero` on a type with `IsZero`; the JSON option
//     `string`; `float32`; a list or map of floats; a map of pointers, or with keys that are not strings; a pointer to a
//     list or a map.
//
// From OpenAPI:
// - A document's built-in groups are left out, unless `--groups` names them or the document has no others.
// - Built-in types are imported from kubewire, with a warning for the fields that only the document has.
// - `oneOf` or `anyOf` of objects is JsonValue, with a warning.
// - A resource that a server lists but does not describe takes any field, with a warning.
// - A type has its Go name. If two packages have that name, the one outside the kinds' package gets a prefix, as in
//   `PolicyV1Target`. Each module declares all the types that its kinds use.
// - Where only the paths name the kinds, a warning says that they may not be the server's. KubeVirt's are not.
import { statSync } from "node:fs";
import type { Command } from "commander";
import { KubewireError } from "kubewire/runtime";
import type { Model } from "../generator/model/types.js";
import type { SourceOptions } from "../inputs/crds.js";
import { addNames, deliver, missingInput, withOutputOptions, type OutputOptions } from "./flags.js";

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
    throw missingInput("name a Go module's folder or an OpenAPI document, or pass --from-cluster", {
      groups: options.groups,
    });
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
