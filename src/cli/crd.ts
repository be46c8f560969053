import type { Command } from "commander";
import { GeneratorError } from "../generator/error.js";
import { loadDefinitions, withClusterOptions, type SourceOptions } from "./crd-sources.js";
import { deliver, withOutputOptions, type OutputOptions } from "./output.js";

async function generate(sources: string[], options: SourceOptions & OutputOptions): Promise<void> {
  if (sources.length === 0 && !options.fromCluster) {
    throw new GeneratorError("name a file, a folder, a URL or - for standard input, or pass --from-cluster");
  }
  const { crdModel } = await import("../generator/crd/model.js");
  await deliver(crdModel(await loadDefinitions(sources, options)), options);
}

export function addCrdCommand(program: Command): void {
  const command = program
    .command("crd")
    .description("generate bindings from CustomResourceDefinitions")
    .argument("[sources...]", "YAML or JSON files, folders, URLs, or - for standard input")
    .option("-g, --groups <names...>", "only the CRDs of these groups, such as cert-manager.io");
  withOutputOptions(withClusterOptions(command)).action(generate);
}
