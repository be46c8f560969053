import { homedir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { GeneratorError } from "../generator/error.js";
import { withModules } from "../generator/model/queries.js";
import type { Model, Module } from "../generator/model/types.js";
import { pinnedRelease } from "../generator/pin.js";
import { parseRelease } from "../generator/release.js";
import { deliver, withOutputOptions, type OutputOptions } from "./output.js";

interface GenerateOptions extends OutputOptions {
  kubernetes: string;
  groups?: string[];
  cacheDir?: string;
}

/** `rbac`, `rbac/v1`, `rbac.authorization.k8s.io` and `rbac.authorization.k8s.io/v1`. */
function namesOf({ path, declarations }: Module): string[] {
  const facts = declarations.flatMap((each) =>
    each.form === "struct" && each.kind && !each.kind.facts.unversioned ? [each.kind.facts] : [],
  );
  return [path, path.split("/")[0]!, ...facts.flatMap(({ group, apiVersion }) => [group, apiVersion])];
}

function withGroups(model: Model, groups: string[]): Model {
  const unknown = groups.find((group) => !model.modules.some((module) => namesOf(module).includes(group)));
  if (unknown !== undefined) {
    const known = new Set(model.modules.map(({ path }) => path.split("/")[0]));
    throw new GeneratorError(
      `${model.source} has no group ${JSON.stringify(unknown)}; it has ${[...known].join(", ")}`,
    );
  }
  return withModules(model, (module) => namesOf(module).some((name) => groups.includes(name)));
}

async function generate(options: GenerateOptions): Promise<void> {
  const release = parseRelease(options.kubernetes);
  const [{ releaseFacts }, { kubernetesModel }] = await Promise.all([
    import("../generator/pipeline.js"),
    import("../generator/model/kubernetes.js"),
  ]);
  const facts = await releaseFacts({
    release,
    upstream: process.env["KUBEWIRE_UPSTREAM"],
    cacheFolder: options.cacheDir ?? join(process.env["XDG_CACHE_HOME"] || join(homedir(), ".cache"), "kubewire"),
    progress: (line) => console.error(line),
  });
  const model = kubernetesModel(facts);
  const groups = options.groups
    ?.flatMap((list) => list.split(","))
    .map((group) => group.trim())
    .filter(Boolean);
  await deliver(groups ? withGroups(model, groups) : model, options);
}

export function addGenerateCommand(program: Command): void {
  const command = program
    .command("generate")
    .description("generate bindings for a Kubernetes release")
    .option("-k, --kubernetes <release>", "a release from 1.30 on, such as 1.33.1 or v1.33.1", pinnedRelease)
    .option("-g, --groups <names...>", "only these groups and what they need, such as apps,batch/v1")
    .option("--cache-dir <dir>", "where downloads are kept (default: ~/.cache/kubewire)")
    .addHelpText("after", "\nKUBEWIRE_UPSTREAM, a folder or base URL, replaces GitHub as the source.");
  withOutputOptions(command).action(generate);
}
