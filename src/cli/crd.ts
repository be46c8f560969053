// `kubewire crd`. docs/generating.md is its guide. These are the rare cases.
//
// - If copies of a CRD name different storage versions, the latest counts.
// - `x-kubernetes-preserve-unknown-fields` without a `type` is JsonValue. A kind's own spec or status is an open record.
// - A `oneOf` or `anyOf` of required fields is a union only below the kind's top level, and for up to 32 alternatives.
// - Type names are cut at 240 characters. If two paths give one name, as `podName` and `pod_name` do, a kind keeps it,
//   or else the shorter path. The next gets `_2`.
// - A copy of a built-in type whose `metadata` lists no field still has ObjectMeta there, with a warning in its JSDoc.
// - A copy that does not require a field that the built-in type requires takes built-in values, but does not pass for
//   one. Argo's `container` may have no `name`.
// - Inside an imported built-in type, a field with a default stays optional in what the server returns.
import type { Command } from "commander";
import type { SourceOptions } from "../inputs/crds.js";
import { deliver, missingInput, withOutputOptions, withSourceOptions, type OutputOptions } from "./flags.js";

async function generate(sources: string[], options: SourceOptions & OutputOptions): Promise<void> {
  if (sources.length === 0 && !options.fromCluster) {
    throw missingInput("name a file, a folder, a URL or - for standard input, or pass --from-cluster", {
      groups: options.groups,
    });
  }
  const { crdModel } = await import("../generator/crd/model.js");
  const { loadCrds } = await import("../inputs/crds.js");
  const { definitions } = await loadCrds(sources, options);
  await deliver(crdModel(definitions), options);
}

export function addCrdCommand(program: Command): void {
  const command = program
    .command("crd")
    .description("generate bindings from CustomResourceDefinitions")
    .argument("[sources...]", "YAML or JSON files, folders, URLs, or - for standard input");
  withOutputOptions(withSourceOptions(command)).action(generate);
}
