import { mapValues } from "../../core/objects/values.js";
import type { Schema } from "../../definitions/schema.js";

/** Roughly what both schemas ask for. It only steers generation: what is generated is then validated. */
function merge(base: Schema, extra: Schema): Schema {
  const merged = { ...base, ...extra, required: [...(base.required ?? []), ...(extra.required ?? [])] };
  if (base.items && extra.items) merged.items = merge(base.items, extra.items);
  const mergeField = (each: Schema, key: string): Schema =>
    extra.properties?.[key] ? merge(each, extra.properties[key]) : each;
  merged.properties = base.properties && mapValues(base.properties, mergeField);
  return merged;
}

const requiredIn = ({ required = [], anyOf = [] }: Schema): string[] => [...required, ...anyOf.flatMap(requiredIn)];

function without(schema: Schema, keys: string[]): Schema {
  const kept = Object.entries(schema.properties ?? {}).filter(
    ([key]) => !keys.includes(key) || schema.required?.includes(key),
  );
  return schema.properties ? { ...schema, properties: Object.fromEntries(kept) } : schema;
}

const maxAlternatives = 64;

/** One schema without logical keywords for each way to satisfy those of this one. */
export function alternativesOf(schema: Schema): Schema[] {
  const { allOf = [], anyOf, oneOf, not, ...base } = schema;
  const combine = (bases: Schema[], branch: Schema, rivals: Schema[] = []): Schema[] =>
    bases
      .slice(0, maxAlternatives)
      .flatMap((each) => alternativesOf(merge(each, branch)))
      .map((each) => without(each, rivals.flatMap(requiredIn)));
  let found = allOf.reduce((bases, branch) => combine(bases, branch), [base]);
  if (anyOf) found = anyOf.flatMap((branch) => combine(found, branch));
  const rivalsOf = (branch: Schema): Schema[] => oneOf!.filter((other) => other !== branch);
  if (oneOf) found = oneOf.flatMap((branch) => combine(found, branch, rivalsOf(branch)));
  // Where only a combination of fields is forbidden, each of them may still appear.
  const forbidden = (not ? (not.anyOf ?? [not]) : []).filter((each) => each.required?.length === 1 && !each.properties);
  return found.map((each) => without(each, forbidden.flatMap(requiredIn)));
}
