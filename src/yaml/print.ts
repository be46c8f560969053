import { dump, FAILSAFE_SCHEMA, Type } from "js-yaml";
import { maxDepth, maxJsonBytes, toExact } from "kubewire/runtime";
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

/** One YAML document that `parseDocuments` and kubectl read back as the same value. */
export const printYaml = (value: unknown): string => dump(toExact(value), options);
