import type { Command } from "commander";
import { KubewireError } from "kubewire/runtime";
import type { SourceOptions } from "../inputs/crds.js";
import { deliver, withOutputOptions, withSourceOptions, type OutputOptions } from "./flags.js";

async function generate(sources: string[], options: SourceOptions & OutputOptions): Promise<void> {
  if (sources.length === 0 && !options.fromCluster) {
    throw new KubewireError("name a file, a folder, a URL or - for standard input, or pass --from-cluster");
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
