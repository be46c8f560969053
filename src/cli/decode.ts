import { once } from "node:events";
import { DecodeError, KubewireError, stringifyJson } from "kubewire/runtime";
import { printYaml } from "../yaml/print.js";
import { loadScheme } from "../inputs/bindings.js";
import { nameOf, openInput } from "../inputs/files.js";
import { valuesIn } from "../inputs/protobuf.js";
import { withBindingsHint } from "./bindings.js";

export async function decodeFile(file: string, format: "yaml" | "json", bindings?: string[]): Promise<void> {
  const scheme = await loadScheme(bindings);
  try {
    for await (const { value, isEvent } of valuesIn(openInput(file), scheme)) {
      const text =
        format === "json"
          ? `${stringifyJson(value, isEvent ? 0 : 2)}\n`
          : `${isEvent ? "---\n" : ""}${printYaml(value)}`;
      if (!process.stdout.write(text)) await once(process.stdout, "drain");
    }
  } catch (error) {
    const isGzipFault = (error as NodeJS.ErrnoException).code?.startsWith("Z_");
    if (!(error instanceof DecodeError) && !isGzipFault) throw error;
    throw new KubewireError(
      `${nameOf(file)}: ${isGzipFault ? "bad gzip data: " : ""}${withBindingsHint((error as Error).message)}`,
    );
  }
}
