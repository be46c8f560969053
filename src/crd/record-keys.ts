// A CRD's schema cannot limit a record's keys, so a CEL rule does.
import type { Rule, Schema } from "../definitions/schema.js";
import { failAt, type Position } from "./json-schema.js";

/** A request has at most 3 MiB, and an entry of a record takes at least 7 bytes. The server's estimate assumes as much. */
const mostEntries = (3 * 2 ** 20) / 7;

/** The server allows a rule an estimated cost of 10 million. */
const affordableCost = 9e6;

/** A CEL condition on `key` that says the same as a string's limits. */
function conditionOf({ enum: members, pattern, minLength, maxLength, allOf = [], anyOf, not }: Schema): string {
  const conditions = [
    members && `key in ${JSON.stringify(members)}`,
    pattern !== undefined && `key.matches(${JSON.stringify(pattern)})`,
    minLength !== undefined && `key.size() >= ${minLength}`,
    maxLength !== undefined && `key.size() <= ${maxLength}`,
    anyOf && `(${anyOf.map(conditionOf).join(" || ")})`,
    not && `!(${conditionOf(not)})`,
    ...allOf.map(conditionOf),
  ];
  return conditions.filter(Boolean).join(" && ") || "true";
}

/** The rule that every key of a record fits `keys`. The record has at most `entries` of them. */
export function keyRule(keys: Schema, entries: number | undefined, { path, repeats }: Position): Rule {
  const condition = conditionOf(keys);
  // An upper bound on the server's estimate, in which a pattern costs a quarter of its length.
  const costOfKey = 4 + condition.length / 4;
  if (keys.oneOf || repeats * Math.min(entries ?? Infinity, mostEntries) * costOfKey > affordableCost) {
    failAt(path)(
      "a CEL rule for this record's keys would cost too much; take any string, or set maxProperties on the record and limit the size of each list and record around it",
    );
  }
  return { rule: `self.all(key, ${condition})`, message: `each key must satisfy ${condition}` };
}
