// A CRD's schema has one shape: one type for each field, and one default. So a union becomes a shape that has room for
// every alternative, and an anyOf or a oneOf of the conditions under which a value of that shape fits each of them.
import { groupBy, mapValues, withoutUndefined } from "../core/objects/values.js";
import type { Schema } from "../definitions/schema.js";
import { fieldOf } from "../definitions/shape.js";
import { within, type Fail } from "./json-schema.js";
import { allOf, anyOf, anything, isAnything, isEmpty, isIntOrString, isSame, limitsOf, refusing } from "./limits.js";
import { isLoose, isStrict, keepingUnknown, recordValuesOf } from "./objects.js";

/** The keywords that apply to all alternatives or to none, each with its name for an error. */
const sharedKeywords = {
  default: "a default",
  "x-kubernetes-validations": "a CEL rule",
  "x-kubernetes-list-type": "a list type",
  "x-kubernetes-list-map-keys": "a list's keys",
  "x-kubernetes-map-type": "a map type",
  "x-kubernetes-embedded-resource": "embeddedResource",
} as const;

const sharedEntries = Object.entries(sharedKeywords) as [keyof typeof sharedKeywords, string][];

function typesOf(schema: Schema): string[] {
  if (isAnything(schema)) return Object.keys(refusing);
  return isIntOrString(schema) ? ["integer", "string"] : [schema.type!];
}

/** Refuses the types that the shape allows and the alternative does not. */
function typeConditions(alternative: Schema, shape: Schema): Schema[] {
  const own = typesOf(alternative);
  return typesOf(shape).map((type) => {
    if (own.includes(type) || (type === "integer" && own.includes("number"))) return {};
    if (type === "number" && own.includes("integer")) return { multipleOf: 1 };
    return refusing[type === "integer" ? "number" : (type as keyof typeof refusing)];
  });
}

function fieldConditions(alternative: Schema, shape: Schema, fail: Fail): Schema[] {
  const conditions: [string, Schema][] = [];
  const forbidden: Schema[] = [];
  for (const [key, field] of Object.entries(alternative.properties ?? {})) {
    const shared = fieldOf(shape, key) ?? anything;
    if (key === "metadata" && !isSame(field, shared))
      fail(
        "the server cannot tell alternatives apart by a field called metadata; rename it, or make it the same in each",
      );
    conditions.push([key, conditionsOf(field, shared, within(key, fail))]);
    // The server does not test null against `not`, so only null passes `not: {}`.
    if (shared.nullable && !field.nullable) forbidden.push({ required: [key], properties: { [key]: { not: {} } } });
  }
  if (isStrict(alternative)) {
    const others = Object.keys(shape.properties ?? {}).filter((key) => !fieldOf(alternative, key));
    forbidden.push(...others.map((key) => ({ required: [key] })));
  }
  const properties = conditions.filter(([, condition]) => !isEmpty(condition));
  return [
    properties.length > 0 ? { properties: Object.fromEntries(properties) } : {},
    forbidden.length > 0 ? { not: anyOf(...forbidden) } : {},
  ];
}

function itemConditions({ items }: Schema, { items: shared = anything }: Schema, fail: Fail): Schema {
  if (!items) return {};
  if (shared.nullable && !items.nullable) fail("a list's items must be nullable in every alternative, or in none");
  const conditions = conditionsOf(items, shared, fail);
  return isEmpty(conditions) ? {} : { items: conditions };
}

/** What a value that fits the shape must also meet, to fit the alternative. */
function conditionsOf(alternative: Schema, shape: Schema, fail: Fail): Schema {
  if (isSame(alternative, shape)) return {};
  for (const [keyword, name] of sharedEntries) {
    if (!isSame(alternative[keyword], shape[keyword]))
      fail(`${name} cannot belong to one alternative; put it on the union, or make it the same in each`);
  }
  if (isStrict(alternative) && !isStrict(shape))
    fail("only some alternatives refuse unknown fields; make all strict, or none");
  if (!isSame(recordValuesOf(alternative), recordValuesOf(shape)))
    fail("a record cannot be one alternative among others; use an object with an optional field for each");
  const limits = limitsOf(alternative);
  return allOf(
    alternative.nullable && limits.enum ? { allOf: [limits] } : limits,
    ...typeConditions(alternative, shape),
    ...fieldConditions(alternative, shape, fail),
    itemConditions(alternative, shape, fail),
  );
}

/** One object with every alternative's fields. */
function objectShape(objects: Schema[], fail: Fail): Schema {
  const values = objects.map(recordValuesOf).find(Boolean);
  if (values) return { type: "object", additionalProperties: values };
  const entries = objects.flatMap(({ properties = {} }) => Object.entries(properties));
  const properties = groupBy(entries, ([key]) => key).map(([key, all]) => {
    const fields = all.map(([, field]) => field);
    if (fields.length < objects.length && fields.some((field) => field.default !== undefined)) {
      fail(
        `${key} has a default in only some alternatives, and the server would fill it in for all; give it the same default in each, or none`,
      );
    }
    return [key, unionOf(fields, within(key, fail))];
  });
  return {
    type: "object",
    properties: Object.fromEntries(properties),
    required: objects[0]!.required?.filter((key) => objects.every(({ required }) => required?.includes(key))),
    ...(objects.some(isLoose) && { "x-kubernetes-preserve-unknown-fields": true }),
    ...(objects.every(isStrict) && { additionalProperties: false }),
  };
}

function shapeOf(alternatives: Schema[], fail: Fail): Schema {
  if (alternatives.some(isAnything)) return anything;
  const types = [...new Set(alternatives.flatMap(typesOf))].sort().join(" or ");
  switch (types) {
    case "object":
      return objectShape(alternatives, fail);
    case "array":
      return {
        type: "array",
        items: unionOf(
          alternatives.map(({ items }) => items!),
          fail,
        ),
      };
    case "integer or string":
      return { "x-kubernetes-int-or-string": true };
    case "integer or number":
      return { type: "number" };
    case "number or string":
      return fail('Kubernetes has a union only of integers and strings; use an integer, or builtIn("Quantity")');
    default:
      return types.includes(" or ")
        ? fail(
            `Kubernetes has no form for these alternatives (${types}); use an object with an optional field for each, or a value of any type`,
          )
        : { type: types as Schema["type"] };
  }
}

/** A bound on numbers ignores strings, and the other way round. So an integer's and a string's can stand side by side. */
const areApart = (alternatives: Schema[]): boolean =>
  isSame(alternatives.map(({ type }) => type).sort(), ["integer", "string"]) &&
  alternatives.every((each) =>
    Object.keys(limitsOf(each)).every((keyword) => /^(pattern|m(in|ax)(imum|Length)|exclusive|multiple)/.test(keyword)),
  );

/** The one schema for a value that fits any of several or, with `isExclusive`, exactly one. */
export function unionOf(all: Schema[], fail: Fail, isExclusive = false): Schema {
  const alternatives = isExclusive
    ? all
    : all.filter((each, index) => all.findIndex((other) => isSame(each, other)) === index);
  const first = alternatives[0]!;
  if (alternatives.length === 1) return first;
  const shape: Schema = withoutUndefined({
    ...shapeOf(alternatives, fail),
    ...Object.fromEntries(sharedEntries.map(([keyword]) => [keyword, first[keyword]])),
    description: alternatives.every(({ description }) => description === first.description)
      ? first.description
      : undefined,
    nullable: alternatives.some(({ nullable }) => nullable) || undefined,
  });
  if (isExclusive && isAnything(shape)) fail("a value of any type fits more than one alternative; leave that one out");
  const conditions = alternatives.map((each) => conditionsOf(each, shape, fail));
  if (areApart(alternatives)) return { ...shape, ...allOf(...alternatives.map(limitsOf)) };
  // A loose alternative keeps all of a field that only another one declares.
  const isKeptWhole = (key: string): boolean => alternatives.some((each) => isLoose(each) && !fieldOf(each, key));
  const properties =
    shape.properties && mapValues(shape.properties, (field, key) => (isKeptWhole(key) ? keepingUnknown(field) : field));
  return { ...shape, properties, ...(isExclusive ? { oneOf: conditions } : anyOf(...conditions)) };
}
