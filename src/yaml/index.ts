import { parseJson, stringifyJson, type JsonValue } from "kubewire/runtime";
import { parseDocuments } from "./documents.js";
import { printYaml } from "./print.js";

export interface ParseOptions {
  /** What errors call the input. */
  fileName?: string | undefined;
}

/** Each document of YAML or JSON, as kubectl reads it. Empty ones are left out. Throws a `KubewireError` with the line. */
export const parseYaml = (input: string | Uint8Array, { fileName = "<input>" }: ParseOptions = {}): JsonValue[] =>
  parseDocuments(input, fileName).map(({ value }) => value);

/** A document for each value, which kubectl reads back equal. Throws an `EncodeError` on what JSON cannot hold. */
export const toYaml = (...values: unknown[]): string =>
  values.map((value) => printYaml(parseJson(stringifyJson(value)))).join("---\n");
