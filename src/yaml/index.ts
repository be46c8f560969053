import { parseJson, stringifyJson, type JsonValue } from "kubewire/runtime";
import { parseDocuments } from "./documents.js";
import { printSortedYaml } from "./print.js";

export { InputError, type InputErrorCode } from "../core/input/errors.js";

/** Options of `parseYaml`. */
export interface ParseOptions {
  /** What errors call the input. The default is `<input>`. */
  fileName?: string | undefined;
}

/**
 * Reads each document of YAML or JSON as kubectl does, so `on` is a boolean and `0644` is octal. Empty documents are
 * left out. Throws an `InputError`, which has the line and the cause. The input may have 32 MiB and 200 levels of
 * nesting, and its aliases may expand to 1,000,000 values.
 */
export const parseYaml = (input: string | Uint8Array, { fileName = "<input>" }: ParseOptions = {}): JsonValue[] =>
  parseDocuments(input, fileName).map(({ value }) => value);

/**
 * Prints a YAML document for each value, which kubectl reads back equal. Keys are sorted as kubectl sorts them, so equal
 * values give equal text. Throws an `EncodeError` on what JSON cannot hold.
 */
export const toYaml = (...values: unknown[]): string =>
  values.map((value) => printSortedYaml(parseJson(stringifyJson(value)))).join("---\n");
