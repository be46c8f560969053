// A structural schema has one shape, so alternatives have to fit one.
import { setOwn } from "kubewire/runtime";
import { groupBy, withoutUndefined, withSortedKeys } from "../core/objects/values.js";
import type { Schema } from "../definitions/schema.js";

export type Fail = (problem: string) => never;

const isIntOrString = (schema: Schema): boolean => schema["x-kubernetes-int-or-string"] === true;

const isAnything = (schema: Schema): boolean => !schema.type && !isIntOrString(schema);

const isMap = ({ additionalProperties }: Schema): boolean => additionalProperties !== undefined;

/** What a schema asks of a scalar beyond its type, in the keywords that `anyOf` may hold. */
function limitsOf(schema: Schema): Schema {
  const isLimit = (keyword: string): boolean =>
    /^(enum|format|pattern|m(in|ax)(imum|Length)|exclusive\w+|multipleOf|anyOf)$/.test(keyword);
  return Object.fromEntries(
    Object.entries(schema).filter(([keyword, value]) => isLimit(keyword) && value !== undefined),
  );
}

/** The alternatives' limits as one keyword; none if one alternative has none. */
function eitherOf(limits: Schema[]): Schema {
  if (limits.some((each) => Object.keys(each).length === 0)) return {};
  const isEnum = limits.every((each) => Object.keys(each).join() === "enum");
  return isEnum ? { enum: [...new Set(limits.flatMap((each) => each.enum!))] } : { anyOf: limits };
}

/** One object with every alternative's fields. `anyOf` keeps which are required together, and under which tag. */
function unionOfObjects(objects: Schema[], fail: Fail): Schema {
  const fields = groupBy(
    objects.flatMap(({ properties = {} }) => Object.entries(properties)),
    ([key]) => key,
  );
  const properties = Object.fromEntries(
    fields.map(([key, all]) => [
      key,
      unionOf(
        all.map(([, each]) => each),
        (problem) => fail(`in ${key}, ${problem}`),
      ),
    ]),
  );
  const conditionsOf = ({ required, properties: own = {} }: Schema): Schema => {
    const tags = Object.entries(own).filter(
      ([key, each]) => each.enum && required?.includes(key) && key !== "metadata",
    );
    return {
      ...(required && { required }),
      ...(tags.length > 0 && { properties: Object.fromEntries(tags.map(([key, each]) => [key, { enum: each.enum }])) }),
    };
  };
  for (const [key, all] of fields) {
    if (
      all.some(([, each]) => each.default !== undefined) &&
      (all.length < objects.length || properties[key]!.default === undefined)
    ) {
      fail(
        `${key} has a default in only some alternatives, and the server would fill it in for all; give it the same default in each, or none`,
      );
    }
  }
  return {
    type: "object",
    properties,
    required: objects[0]!.required?.filter((key) => objects.every(({ required }) => required?.includes(key))),
    "x-kubernetes-preserve-unknown-fields":
      objects.some((each) => each["x-kubernetes-preserve-unknown-fields"]) || undefined,
    ...eitherOf(objects.map(conditionsOf)),
  };
}

/** The one schema for a value that fits any of several. */
export function unionOf(alternatives: Schema[], fail: Fail): Schema {
  const distinct = [...new Map(alternatives.map((each) => [JSON.stringify(withSortedKeys(each)), each])).values()];
  if (distinct.length === 1) return distinct[0]!;
  const anything = distinct.find(isAnything);
  if (anything) return anything;
  if (distinct.some((each) => each["x-kubernetes-validations"]))
    fail("a CEL rule cannot belong to one alternative; put it on the union");
  const nullable = distinct.some((each) => each.nullable) || undefined;
  const types = [
    ...new Set(distinct.flatMap((each) => (isIntOrString(each) ? ["integer", "string"] : each.type!))),
  ].sort();
  const shape = types.join(" or ");
  if (shape === "object" && !distinct.some(isMap)) return { ...unionOfObjects(distinct, fail), nullable };
  if (shape === "integer or string") {
    // A keyword about numbers ignores strings, and the other way round.
    const [first, second, third] = distinct.map(limitsOf);
    const areApart = !third && !distinct.some((each) => each.enum || each.anyOf || isIntOrString(each));
    return {
      ...(areApart ? { ...first, ...second, format: undefined } : eitherOf(distinct.map(limitsOf))),
      "x-kubernetes-int-or-string": true,
      nullable,
    };
  }
  if (/^(string|boolean|integer|(integer or )?number)$/.test(shape))
    return { type: types.at(-1) as Schema["type"], ...eitherOf(distinct.map(limitsOf)), nullable };
  return fail(
    shape === "number or string"
      ? 'Kubernetes has a union only of integers and strings; use an integer, or builtIn("Quantity")'
      : `Kubernetes has no form for these alternatives (${shape}); use an object with an optional field for each, or a value of any type`,
  );
}

/** The one schema for an object that fits all of several. */
export function intersectionOf(parts: Schema[], fail: Fail): Schema {
  return parts.reduce((one, other) => {
    const properties = { ...one.properties };
    for (const [key, each] of Object.entries(other.properties ?? {})) {
      setOwn(properties, key, Object.hasOwn(properties, key) ? intersectionOf([properties[key]!, each], fail) : each);
    }
    const clash = (Object.keys(other) as (keyof Schema)[]).find(
      (keyword) =>
        !/^(properties|required|description)$/.test(keyword) &&
        one[keyword] !== undefined &&
        other[keyword] !== undefined &&
        JSON.stringify(one[keyword]) !== JSON.stringify(other[keyword]),
    );
    if (clash) fail(`the parts of an intersection differ in ${clash}; write it as one schema`);
    // One part's default need not fit the other.
    if ((one.default === undefined) !== (other.default === undefined))
      fail("only one part of an intersection has a default; put it on the intersection");
    const required = [...new Set([...(one.required ?? []), ...(other.required ?? [])])];
    return {
      ...one,
      ...withoutUndefined(other),
      ...((one.properties || other.properties) && { properties, required }),
    };
  });
}
