// A built-in type stands in a schema as a string literal, which every schema library can hold and nest.
import type { BuiltInTypes } from "kubewire/built-in-types";
import type { IntOrString, JsonValue, Quantity, Time } from "kubewire/runtime";
import { schemas } from "kubewire/schemas";
import { mapValues } from "../core/objects/values.js";
import { catalogOf, type Declared } from "../definitions/catalog.js";
import type { Schema } from "../definitions/schema.js";
import { listTypeFault } from "../definitions/structural.js";
import { refusing } from "./limits.js";
import { recordValuesOf } from "./objects.js";

type Short<Module extends string> = {
  [Name in keyof BuiltInTypes as Name extends `${Module}.${infer Rest}` ? Rest : never]: BuiltInTypes[Name];
};

interface Types extends BuiltInTypes, Short<"meta/v1">, Omit<Short<"core/v1">, keyof Short<"meta/v1">> {
  /** An amount such as `500m` or `1Gi`. */
  Quantity: Quantity;
  /** An integer or a string, such as a port number or its name. */
  IntOrString: IntOrString;
  /** A time in RFC 3339. */
  Time: Time;
}

/** A type of core/v1 or meta/v1 by its name, or another stable one as in `apps/v1.DeploymentSpec`. */
export type BuiltInName = keyof Types;

const prefix = "kubewire:";

/**
 * Stands for a built-in type, as in `z.literal(builtIn("PodTemplateSpec"))`. It takes `Quantity`, `IntOrString`,
 * `Time`, a type of core/v1 or meta/v1 by its name, and any other stable type as in `apps/v1.DeploymentSpec`.
 *
 * A quantity takes a string or a number, such as `cpu: 0.5`. A CRD can allow both only in a field without a type, which
 * CEL cannot read. So a quantity that a CEL rule names takes only strings and integers.
 */
export const builtIn = <Name extends BuiltInName>(name: Name): `kubewire:${Name}` => `${prefix}${name}`;

/** A schema library's type, with the built-in types in place of what stands for them. */
export type WithBuiltIns<T> = T extends `kubewire:${infer Name extends BuiltInName}`
  ? Types[Name]
  : T extends object
    ? JsonValue extends T
      ? T
      : { [Key in keyof T]: WithBuiltIns<T[Key]> }
    : T;

const quantity: Schema = {
  "x-kubernetes-int-or-string": true,
  pattern: "^[+-]?(\\d+(\\.\\d*)?|\\.\\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\\d+)?$",
};

/**
 * A built-in kind takes a quantity such as `cpu: 0.5`. In a CRD, only a field without a type takes both a fraction and a
 * string, and CEL cannot read such a field. So this copy has no type on the quantities that no rule may read.
 */
export function allowingFractions(schema: Schema, rulesAbove = "", isRead = false): Schema {
  const { items, properties, pattern, "x-kubernetes-validations": own = [] } = schema;
  const isReadHere = isRead || own.length > 0;
  if (pattern === quantity.pattern && schema["x-kubernetes-int-or-string"] && !isReadHere) {
    const untyped = { "x-kubernetes-int-or-string": undefined, "x-kubernetes-preserve-unknown-fields": true };
    return { ...schema, ...untyped, ...refusing.boolean, ...refusing.array, ...refusing.object };
  }
  const rules = [rulesAbove, ...own.flatMap(({ rule, messageExpression = "" }) => [rule, messageExpression])].join(" ");
  // In CEL, `a-b` is spelt `a__dash__b`.
  const isNamed = (key: string): boolean => key.split(/\W/).every((part) => rules.includes(part));
  const values = recordValuesOf(schema);
  return {
    ...schema,
    ...(items && { items: allowingFractions(items, rules, isReadHere) }),
    ...(values && { additionalProperties: allowingFractions(values, rules, isReadHere) }),
    ...(properties && {
      properties: mapValues(properties, (field, key) => allowingFractions(field, rules, isNamed(key))),
    }),
  };
}

const scalars: Record<string, Schema> = {
  Quantity: quantity,
  IntOrString: { "x-kubernetes-int-or-string": true },
  Time: { type: "string", format: "date-time" },
};

/** `within` names the types around it. */
function expand(declared: Declared, within: string[]): Schema {
  const {
    $ref,
    gated: _gated,
    unique: _unique,
    nullable: _pointer,
    items,
    properties,
    additionalProperties,
    ...schema
  } = declared;
  if (within.includes($ref!)) return { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  if ($ref) return expand(catalogOf(schemas).definitions[$ref]!, [...within, $ref]);
  if (schema.format === "quantity") return quantity;
  const below = (child: Declared): Schema => expand(child, within);
  const result: Schema = {
    ...schema,
    // Older servers do not know these formats, and warn of them.
    format: schema.format?.startsWith("k8s-") ? undefined : schema.format,
    items: items && below(items),
    properties: properties && mapValues(properties, below),
    additionalProperties: additionalProperties && below(additionalProperties),
  };
  // Built-in kinds may have lists that a CRD may not.
  return listTypeFault(result)
    ? { ...result, "x-kubernetes-list-type": undefined, "x-kubernetes-list-map-keys": undefined }
    : result;
}

/** The schema that a literal stands for; undefined for any other value. */
export function builtInSchema(literal: unknown, fail: (problem: string) => never): Schema | undefined {
  if (typeof literal !== "string" || !literal.startsWith(prefix)) return undefined;
  const name = literal.slice(prefix.length);
  if (Object.hasOwn(scalars, name)) return scalars[name];
  const $ref = [`meta/v1.${name}`, `core/v1.${name}`, name].find((each) =>
    Object.hasOwn(catalogOf(schemas).definitions, each),
  );
  return $ref ? expand({ $ref }, []) : fail(`there is no built-in type ${name}`);
}
