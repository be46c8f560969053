import { Option, type Command } from "commander";
import { KubewireError } from "kubewire/runtime";
import type { Emitted } from "../generator/emit/index.js";
import { GeneratorError } from "../generator/error.js";
import type { Model } from "../generator/model/types.js";

/** The flags of every command that generates modules. */
export interface OutputOptions {
  out: string;
  check?: boolean;
  importExtension: "js" | "ts";
}

export function withOutputOptions(command: Command): Command {
  return command
    .requiredOption("-o, --out <dir>", "where the modules go")
    .option("--check", "write nothing, and fail if the modules there are out of date")
    .addOption(
      new Option(
        "--import-extension <extension>",
        "what relative imports end in; ts suits Deno and Node's type stripping",
      )
        .choices(["js", "ts"])
        .default("js"),
    );
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export async function deliver(
  model: Model,
  { out, check, importExtension }: OutputOptions,
  binaries?: Emitted["binaries"],
): Promise<void> {
  const [{ emit }, { findChanges, writeOutput }] = await Promise.all([
    import("../generator/emit/index.js"),
    import("../generator/write.js"),
  ]);
  for (const warning of model.warnings ?? []) console.error(`warning: ${warning.replace(/\p{Cc}/gu, " ")}`);
  const { written, removed } = (check ? findChanges : writeOutput)(out, {
    ...emit(model, { importExtension }),
    binaries,
  });
  const changed = [...written, ...removed];
  if (check && changed.length > 0) {
    throw new GeneratorError(`${out} is out of date; run without --check to update:\n  ${changed.join("\n  ")}`);
  }
  const outcome =
    changed.length > 0 ? `${counted(written.length, "file")} written, ${removed.length} removed` : "up to date";
  console.error(`${out}: ${counted(model.modules.length, "module")}, ${outcome}`);
}

/** For a flag that takes several names, apart or joined by commas. */
export const addNames = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...(text.match(/[^\s,]+/g) ?? []),
];

/** The error for a command without input. A flag that takes several values may have taken the input as one of them. */
export function missingInput(request: string, listFlags: Record<string, string[] | undefined>): KubewireError {
  const greedy = Object.keys(listFlags).find((flag) => (listFlags[flag]?.length ?? 0) > 1);
  const hint = greedy ? `; --${greedy} takes all the values after it, so put the input first` : "";
  return new KubewireError(request + hint);
}

/** The flags of every command that reads CRDs. */
export function withSourceOptions(command: Command): Command {
  return command
    .option("-g, --groups <names...>", "only the CRDs of these groups, such as cert-manager.io", addNames)
    .option("--from-cluster", "read the CRDs that are installed in a cluster")
    .option("--kubeconfig <file>", "with --from-cluster (default: $KUBECONFIG, then ~/.kube/config)")
    .option("--context <name>", "with --from-cluster (default: the current context)");
}
