// Limits are the keywords that only judge a value. Unlike a type or a default, they may stand in allOf, anyOf and not.
import { withoutUndefined, withSortedKeys } from "../core/objects/values.js";
import type { Schema } from "../definitions/schema.js";

const limitKeyword = /^(enum|format|pattern|m(in|ax)[A-Za-z]+|exclusive\w+|multipleOf|required|(all|any|one)Of|not)$/;

const filterKeywords = (schema: Schema, isKept: (keyword: string) => boolean): Schema =>
  Object.fromEntries(Object.entries(withoutUndefined(schema)).filter(([keyword]) => isKept(keyword)));

export const limitsOf = (schema: Schema): Schema => filterKeywords(schema, (keyword) => limitKeyword.test(keyword));

export const withoutLimits = (schema: Schema): Schema =>
  filterKeywords(schema, (keyword) => !limitKeyword.test(keyword));

export const isEmpty = (schema: Schema): boolean => Object.keys(withoutUndefined(schema)).length === 0;

export const isSame = (one: unknown, other: unknown): boolean =>
  JSON.stringify(withSortedKeys(one)) === JSON.stringify(withSortedKeys(other));

/** Limits that hold where all of these do. They stand side by side unless they share a keyword. */
export function allOf(...limits: Schema[]): Schema {
  return limits.map(withoutUndefined).reduce((all, next) => {
    if (isSame(all, next)) return all;
    const clashes = Object.keys(next).some((keyword) => keyword in all);
    return clashes ? { ...all, allOf: [...(all.allOf ?? []), next] } : { ...all, ...next };
  }, {});
}

/** Limits that hold where at least one of these does. */
export function anyOf(...limits: Schema[]): Schema {
  if (limits.length === 1) return limits[0]!;
  if (limits.some(isEmpty)) return {};
  const areEnums = limits.every((each) => Object.keys(withoutUndefined(each)).join() === "enum");
  return areEnums ? { enum: [...new Set(limits.flatMap((each) => each.enum!))] } : { anyOf: limits };
}

/** Limits that refuse every value of one type, where `type` cannot be used. A bound ignores values of other types. */
export const refusing = {
  string: { minLength: 1, maxLength: 0 },
  number: { minimum: 1, maximum: 0 },
  array: { minItems: 1, maxItems: 0 },
  object: { minProperties: 1, maxProperties: 0 },
  boolean: { not: { enum: [true, false] } },
} satisfies Record<string, Schema>;

/** Any value, stored as it is. */
export const anything: Schema = { "x-kubernetes-preserve-unknown-fields": true, nullable: true };

export const isIntOrString = (schema: Schema): boolean => schema["x-kubernetes-int-or-string"] === true;

export const isAnything = (schema: Schema): boolean => !schema.type && !isIntOrString(schema);
