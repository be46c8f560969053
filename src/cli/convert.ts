import { Option, type Command } from "commander";

export function addConvertCommands(program: Command): void {
  program
    .command("decode")
    .description("print Kubernetes protobuf (an API reply, a watch stream or a value from etcd) as YAML or JSON")
    .argument("[file]", "the input, gzipped or not; - is standard input", "-")
    .addOption(new Option("-o, --output <format>", "what to print").choices(["yaml", "json"]).default("yaml"))
    .action(async (file: string, { output }: { output: "yaml" | "json" }) =>
      (await import("./decode.js")).decodeFile(file, output),
    );
  program
    .command("encode")
    .description("write a YAML or JSON object, or a series of watch events, as Kubernetes protobuf")
    .argument("[file]", "the input; - is standard input", "-")
    .action(async (file: string) => (await import("./encode.js")).encodeFile(file));
}
