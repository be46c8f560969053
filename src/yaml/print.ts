import { defineScalarTag, dump, DUMP_SCHEMA, NOT_RESOLVED } from "js-yaml";
import { exactDigits, isExactRecord, takeExact } from "../runtime/exact.js";
import { isRecord } from "../runtime/objects.js";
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
    identify: (value) => typeof value === "bigint" || Number.isSafeInteger(value),
    represent: (value) => `${value}`,
  }),
);

function withBigInts(value: unknown, kept?: string[]): unknown {
  if (Array.isArray(value)) return value.map((item) => withBigInts(item, kept));
  if (!isRecord(value)) {
    const digits =
      takeExact(kept, value) ?? (typeof value === "number" && /^-?\d{16,}$/.test(`${value}`) && `${value}`);
    return digits ? BigInt(digits) : value;
  }
  const entries = Object.entries(value).filter(([key, child]) => !isExactRecord(key, child));
  return Object.fromEntries(entries.map(([key, child]) => [key, withBigInts(child, exactDigits(value, key))]));
}

/** One YAML document that `parseDocuments` and kubectl read back as the same value. */
export function printYaml(value: unknown): string {
  return dump(withBigInts(value), { schema: integers, lineWidth: -1, noRefs: true, seqNoIndent: true });
}
