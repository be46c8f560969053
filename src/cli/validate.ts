// `kubewire validate`. docs/validating.md is its guide. These are the rare cases.
//
// - A document that does not parse is an error, and the other documents are still checked.
// - If two copies of a CRD differ, the first counts, with a warning.
// - An unknown kind in a built-in group is an error, unless `--kubernetes` names a release that may have it.
// - Outside a Helm chart, a `{{` that breaks the YAML is an error.
// - In `${APP:=shop}`, a default that does not fit the field is an error.
// - `${APP}` is an ordinary value in an object that turns Flux's substitution off.
// - A name or namespace counts as replaced if it is set by `namespace`, `namePrefix`, `nameSuffix`, an inline JSON
//   patch, `replacements`, or Flux's `targetNamespace`.
import { Option, type Command } from "commander";
import { KubewireError } from "kubewire/runtime";
import type { SourceOptions } from "../inputs/crds.js";
import type { JudgeOptions } from "../schema/manifests.js";
import { missingInput, withSourceOptions } from "./flags.js";
import type { ReportOptions } from "./validate-report.js";

type ValidateOptions = SourceOptions & JudgeOptions & ReportOptions & { crd?: string[]; exclude?: string[] };

async function validate(sources: string[], options: ValidateOptions): Promise<void> {
  const { crd = [], exclude, groups, fromCluster, kubeconfig, context } = options;
  if (sources.length === 0) {
    throw missingInput("name a file, a folder, a URL or - for standard input", { crd, exclude, groups });
  }
  if (sources.includes("-") && crd.includes("-")) {
    throw new KubewireError("standard input can hold the manifests or the CRDs, not both");
  }
  const [{ report }, { loadCrds }, { readRepository }, { Judge }] = await Promise.all([
    import("./validate-report.js"),
    import("../inputs/crds.js"),
    import("../inputs/repository.js"),
    import("../schema/manifests.js"),
  ]);
  const given =
    crd.length > 0 || fromCluster || kubeconfig || context ? await loadCrds(crd, options, false) : undefined;
  const files = await readRepository(sources, exclude);
  const manifests = files.flatMap((file) => file.manifests);
  const judge = new Judge(given?.definitions ?? [], manifests, { kubernetes: given?.release, ...options });
  process.exitCode = report(files, judge, options);
}

export function addValidateCommand(program: Command): void {
  const command = program
    .command("validate")
    .description("check manifests as the API server would")
    .argument("[sources...]", "YAML or JSON files, folders, URLs, or - for standard input")
    .option("--crd <sources...>", "where CRDs are, besides among the manifests: files, folders, URLs or -")
    .option("--exclude <globs...>", "files and folders to leave out, such as vendor or '*.test.yaml'")
    .option(
      "-k, --kubernetes <release>",
      "the server's release, such as 1.34, which decides versions, fields and formats",
    )
    .option("--strict", "fail on unknown fields, as kubectl apply does, and on custom kinds without a CRD")
    .option("--show-unchecked", "list a CEL rule that cannot be evaluated at each place, and not once")
    .option("--show-passed-over", "list the files, documents and values that are not checked, and why")
    .addOption(new Option("-o, --output <format>", "what to print").choices(["text", "json"]).default("text"));
  withSourceOptions(command).action(validate);
}
