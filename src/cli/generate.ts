import { homedir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { withGroups } from "../generator/model/queries.js";
import { pinnedRelease } from "../generator/pin.js";
import { parseRelease } from "../generator/release.js";
import { addNames, deliver, withOutputOptions, type OutputOptions } from "./flags.js";

interface GenerateOptions extends OutputOptions {
  kubernetes: string;
  groups?: string[];
  cacheDir?: string;
}

async function generate(options: GenerateOptions): Promise<void> {
  const release = parseRelease(options.kubernetes);
  const [{ releaseFacts }, { kubernetesModel }, { descriptorSet, isKubernetesDescriptorSet }] = await Promise.all([
    import("../generator/pipeline.js"),
    import("../generator/model/kubernetes.js"),
    import("../generator/emit/descriptor-set.js"),
  ]);
  const facts = await releaseFacts({
    release,
    upstream: process.env["KUBEWIRE_UPSTREAM"],
    cacheFolder: options.cacheDir ?? join(process.env["XDG_CACHE_HOME"] || join(homedir(), ".cache"), "kubewire"),
    progress: (line) => console.error(line),
  });
  const model = kubernetesModel(facts);
  const descriptors = { bytes: descriptorSet(facts.packages), isOurs: isKubernetesDescriptorSet };
  const binaries = new Map([["kubernetes.binpb", descriptors]]);
  await deliver(options.groups ? withGroups(model, options.groups) : model, options, binaries);
}

export function addGenerateCommand(program: Command): void {
  const command = program
    .command("generate")
    .description("generate bindings for a Kubernetes release")
    .option("-k, --kubernetes <release>", "a release from 1.30 on, such as 1.33.1 or v1.33.1", pinnedRelease)
    .option("-g, --groups <names...>", "only these groups and what they need, such as apps,batch/v1", addNames)
    .option("--cache-dir <dir>", "where downloads are kept (default: ~/.cache/kubewire)")
    .addHelpText("after", "\nKUBEWIRE_UPSTREAM, a folder or base URL, replaces GitHub as the source.");
  withOutputOptions(command).action(generate);
}
