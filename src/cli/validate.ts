import type { Command } from "commander";
import { KubewireError } from "kubewire/runtime";
import type { SourceOptions } from "../inputs/crds.js";
import { withSourceOptions } from "./flags.js";
import type { ReportOptions } from "./validate-report.js";

interface ValidateOptions extends SourceOptions, ReportOptions {
  crd?: string[];
}

async function validate(sources: string[], options: ValidateOptions): Promise<void> {
  const { crd = [], fromCluster } = options;
  if (crd.length === 0 && !fromCluster) throw new KubewireError("name the CRDs with --crd, or pass --from-cluster");
  if (sources.includes("-") && crd.includes("-")) {
    throw new KubewireError("standard input can hold the manifests or the CRDs, not both");
  }
  const { reportOn } = await import("./validate-report.js");
  const { loadCrds } = await import("../inputs/crds.js");
  const { definitions, release } = await loadCrds(crd, options);
  if (!(await reportOn(sources, definitions, { kubernetes: release, ...options }))) process.exitCode = 1;
}

export function addValidateCommand(program: Command): void {
  const command = program
    .command("validate")
    .description("check manifests of custom resources as the API server would")
    .argument("<sources...>", "YAML or JSON files, folders, URLs, or - for standard input")
    .option("--crd <sources...>", "where the CRDs are: files, folders, URLs or -")
    .option("-k, --kubernetes <release>", "judge as an older server does, which checks fewer formats, such as 1.34")
    .option("--strict", "fail on unknown fields, as kubectl apply does, and on custom kinds without a CRD")
    .option("--show-unchecked", "list the CEL rules, which only the server can evaluate");
  withSourceOptions(command).action(validate);
}
