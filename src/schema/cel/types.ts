// The types that a rule is checked with. `typeOfSchema` mirrors `SchemaDeclType` in apiserver's pkg/cel/common.
import type { Schema } from "../../definitions/schema.js";

/** A CEL type, such as `int` or `list<string>`. */
export interface Type {
  name: string;
  /** Such as a list's items, or a map's keys and values. */
  params: Type[];
  /** Only an object has them. As on the server, objects at two places in a schema never have the same type. */
  fields?: () => Map<string, Type>;
}

/** Makes a type of its name and parameters. */
export const type = (name: string, ...params: Type[]): Type => ({ name, params });

/** Any type, decided when the rule runs. An int-or-string has it. */
export const dyn: Type = type("dyn");

/** The type of the items of `[]`, and of an expression with a fault. It takes on the type that is asked of it. */
export const unknown: Type = type("unknown");

/** As messages show a type. */
export const nameOf = ({ name, params }: Type): string =>
  params.length > 0 ? `${name}<${params.map(nameOf).join(", ")}>` : name;

const cannotBeNull = /^(bool|bytes|double|int|uint|string|list|map|type)$/;

/** The type that covers both, or undefined if a value of one cannot stand for the other. */
export function commonType(one: Type, other: Type): Type | undefined {
  if (one === other || other === unknown) return one;
  if (one === unknown) return other;
  if (one === dyn || other === dyn) return dyn;
  if (one.name === "null") return cannotBeNull.test(other.name) ? undefined : other;
  if (other.name === "null") return commonType(other, one);
  if (one.name !== other.name || one.fields) return undefined;
  const params = one.params.map((param, index) => commonType(param, other.params[index]!));
  return params.includes(undefined) ? undefined : type(one.name, ...(params as Type[]));
}

const escapes: Record<string, string> = { __: "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__" };

/** A property's name as a rule must write it, such as `max__dash__size` for `max-size`. */
export const escapeName = (name: string): string =>
  /^[a-z\d]*$/i.test(name) ? name : name.replace(/__|[-./]/g, (part) => escapes[part]!);

const escapedKeyword =
  /^__(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)__$/;

/** A property named like a keyword can be written `__namespace__` as well as `namespace`. */
export const unescapeKeyword = (field: string): string => field.replace(escapedKeyword, "$1");

const scalarNames = { boolean: "bool", number: "double", integer: "int", string: "string" };
const formatNames = new Map(
  Object.entries({ byte: "bytes", duration: "duration", date: "timestamp", "date-time": "timestamp" }),
);

/** Rules on a resource see its kind and its name. They see more metadata only if the schema declares all of these. */
function withTypeAndName(properties: Record<string, Schema>): Record<string, Schema> {
  const { kind, apiVersion, metadata } = properties;
  if (kind && apiVersion && metadata?.properties?.["name"] && metadata.properties["generateName"]) return properties;
  const text: Schema = { type: "string" };
  const names: Schema = { type: "object", properties: { name: text, generateName: text } };
  return { ...properties, kind: text, apiVersion: text, metadata: names };
}

function fieldsOf({ properties = {}, "x-kubernetes-embedded-resource": isResource }: Schema): Map<string, Type> {
  const fields = new Map<string, Type>();
  for (const [name, schema] of Object.entries(isResource ? withTypeAndName(properties) : properties)) {
    const fieldType = typeOfSchema(schema);
    if (fieldType) fields.set(escapeName(name), fieldType);
  }
  return fields;
}

/** A schema can be large, so the fields are typed only when a rule reads one. */
function objectType(schema: Schema): Type {
  let fields: Map<string, Type> | undefined;
  return { ...type("object"), fields: () => (fields ??= fieldsOf(schema)) };
}

/** Undefined where the schema gives no type, which hides the value from rules. */
export function typeOfSchema(schema: Schema): Type | undefined {
  const { items, additionalProperties } = schema;
  if (schema["x-kubernetes-int-or-string"]) return dyn;
  if (schema.type === "array") {
    const itemType = items && typeOfSchema(items);
    return itemType && type("list", itemType);
  }
  if (schema.type === "object") {
    if (typeof additionalProperties !== "object") return objectType(schema);
    const valueType = typeOfSchema(additionalProperties);
    return valueType && type("map", type("string"), valueType);
  }
  const formatName = schema.type === "string" ? formatNames.get(schema.format ?? "") : undefined;
  return schema.type && type(formatName ?? scalarNames[schema.type]);
}
