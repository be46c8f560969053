import { defineScalarTag, dump, DUMP_SCHEMA, NOT_RESOLVED } from "js-yaml";
import { toExact } from "kubewire/runtime";
import { resolvePlain } from "./scalars.js";

/** Stands in for the integer tag, so that big integers print whole and whatever kubectl would not read as text is quoted. */
const integers = DUMP_SCHEMA.withTags(
  defineScalarTag("tag:yaml.org,2002:int", {
    implicit: true,
    resolve: (text) => {
      const value = resolvePlain(text);
      const isInteger = /^-?(0|[1-9]\d*)$|^[-+]?\d[\d_]*(:[0-5]?\d)+$/.test(text);
      return isInteger || (/^[-+.\d]/.test(text) && value !== text && !/^-?\d+\.\d*(e[-+]\d+)?$/.test(text))
        ? 0
        : NOT_RESOLVED;
    },
    identify: (value) => typeof value === "bigint" || (typeof value === "number" && /^-?\d+$/.test(`${value}`)),
    represent: (value) => `${value}`,
  }),
);

/** One YAML document that `parseDocuments` and kubectl read back as the same value. */
export function printYaml(value: unknown): string {
  return dump(toExact(value), { schema: integers, lineWidth: -1, noRefs: true, seqNoIndent: true });
}
