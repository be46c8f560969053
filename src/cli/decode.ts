import { once } from "node:events";
import { DecodeError, KubewireError, stringifyJson } from "kubewire/runtime";
import { printYaml } from "../yaml/print.js";
import { nameOf, openInput } from "../inputs/files.js";
import { valuesIn } from "../inputs/protobuf.js";

export async function decodeFile(file: string, format: "yaml" | "json"): Promise<void> {
  try {
    for await (const { value, isEvent } of valuesIn(openInput(file))) {
      const text =
        format === "json"
          ? `${stringifyJson(value, isEvent ? 0 : 2)}\n`
          : `${isEvent ? "---\n" : ""}${printYaml(value)}`;
      if (!process.stdout.write(text)) await once(process.stdout, "drain");
    }
  } catch (error) {
    const isGzipFault = (error as NodeJS.ErrnoException).code?.startsWith("Z_");
    if (!(error instanceof DecodeError) && !isGzipFault) throw error;
    throw new KubewireError(`${nameOf(file)}: ${isGzipFault ? "bad gzip data: " : ""}${(error as Error).message}`);
  }
}
