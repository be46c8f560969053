#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, Option } from "commander";
import { KubewireError } from "kubewire/runtime";
import { addApiCommand } from "./api.js";
import { addCrdCommand } from "./crd.js";
import { addGenerateCommand } from "./generate.js";
import { addValidateCommand } from "./validate.js";

const { version, description } = createRequire(import.meta.url)("kubewire/package.json") as Record<string, string>;

const bindingsOption = (): Option =>
  new Option(
    "-b, --bindings <dir>",
    'also the kinds that "kubewire api" or "generate" wrote to a folder; repeatable',
  ).argParser((folder, earlier: string[] = []) => [...earlier, folder]);

// Each command loads its implementation only when it runs.
const program = new Command("kubewire").description(description!).version(version!).showHelpAfterError("(see --help)");
addGenerateCommand(program);
addCrdCommand(program);
addApiCommand(program);
addValidateCommand(program);
program
  .command("init")
  .description("write a small operator that builds, tests and ships; no file is overwritten")
  .argument("<dir>", "the project's folder, which also names the operator")
  .action(async (folder: string) => (await import("./init.js")).initProject(folder));
program
  .command("decode")
  .description("print Kubernetes protobuf (an API reply, a watch stream or a value from etcd) as YAML or JSON")
  .argument("[file]", "the input, gzipped or not; - is standard input", "-")
  .addOption(new Option("-o, --output <format>", "what to print").choices(["yaml", "json"]).default("yaml"))
  .addOption(bindingsOption())
  .action(async (file: string, { output, bindings }: { output: "yaml" | "json"; bindings?: string[] }) =>
    (await import("./decode.js")).decodeFile(file, output, bindings),
  );
program
  .command("encode")
  .description("write a YAML or JSON object, or a series of watch events, as Kubernetes protobuf")
  .argument("[file]", "the input; - is standard input", "-")
  .addOption(bindingsOption())
  .action(async (file: string, { bindings }: { bindings?: string[] }) =>
    (await import("./encode.js")).encodeFile(file, bindings),
  );

// A reader such as `head` may leave early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") process.exit();
  console.error(`error: cannot write the output: ${error.message}`);
  process.exit(1);
});

try {
  await program.parseAsync();
} catch (error) {
  // A system error's message names the call and the path, which is all that the user needs.
  if (!(error instanceof KubewireError || (error instanceof Error && "syscall" in error))) throw error;
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
}
