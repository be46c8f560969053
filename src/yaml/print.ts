import { dump, FAILSAFE_SCHEMA, Type } from "js-yaml";
import { maxDepth, maxJsonBytes, toExact } from "kubewire/runtime";
import { withSortedKeys } from "../core/objects/values.js";
import { compareKeys } from "./key-order.js";
import { resolvePlain } from "./scalars.js";

/** Other readers of YAML 1.1 take these for times, numbers in base 60 or merges. */
const mayBeMisread = /^\d{4}-\d\d?-\d\d?($|[Tt\s])|^[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?$|^(<<|=)$/;

/** Whatever kubectl would not read back as text is quoted. */
const schema = FAILSAFE_SCHEMA.extend({
  implicit: [
    new Type("!plain", {
      kind: "scalar",
      resolve: (text) => resolvePlain(text) !== text || mayBeMisread.test(text),
      predicate: (value: unknown) => value === null || ["boolean", "number", "bigint"].includes(typeof value),
      represent: (value) => `${value}`,
    }),
  ],
});

const options = {
  schema,
  lineWidth: -1,
  noRefs: true,
  noArrayIndent: true,
  maxDepth: maxDepth + 1,
  maxOutputLength: maxJsonBytes,
};

/** One YAML document that `parseDocuments` and kubectl read back as the same value. Keys keep their order. */
export const printYaml = (value: unknown): string => dump(toExact(value), options);

/** The same, with keys in kubectl's order. */
export function printSortedYaml(value: unknown): string {
  // kubectl's order has cycles, such as a2, a10, a1b, so the result depends on the order that the sort starts from.
  return dump(withSortedKeys(toExact(value)), { ...options, sortKeys: compareKeys });
}
