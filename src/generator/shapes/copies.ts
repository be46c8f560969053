// A CRD cannot refer to a built-in type, so it holds a copy of the type's schema, without the name. The copy may come
// from an older or a newer Kubernetes. This file recognises such copies by their fields.
import type { Schema } from "../../definitions/schema.js";
import { withoutNull } from "../model/queries.js";
import type { Reference, Scalar, Type } from "../model/types.js";
import { builtInStruct, builtInStructs, type BuiltInStruct } from "./built-in-types.js";
import { scalarOf } from "./scalars.js";

/** The built-in struct that an object's schema is a copy of. */
export interface Original extends Pick<BuiltInStruct, "reference" | "fields"> {
  /** False where the likeness may be chance, as with `{ name, value }`. */
  isCertain: boolean;
}

/** With this many fields in common, counted at every depth, a likeness to one built-in type is no longer chance. */
const distinctive = 4;

/** With this many, it does not matter that the two require other fields, or that several built-in types are alike. */
const unmistakable = 8;

const jsonTypes: Partial<Record<Scalar, string>> = {
  string: "string",
  bytes: "string",
  time: "string",
  microTime: "string",
  duration: "string",
  boolean: "boolean",
  int32: "number",
  int64: "number",
  double: "number",
  quantity: "number or string",
  intOrString: "number or string",
};

/** Whether the schema and the type are both strings, both numbers, and so on. */
export function isSameScalar(schema: Schema, type: Type): boolean {
  if (type.form === "literal") return schema.type === "string";
  if (type.form !== "scalar") return false;
  // FieldsV1 and RawExtension hold whatever the schema lets through.
  if (!jsonTypes[type.scalar]) return !schema.properties && schema.type !== "array" && scalarOf(schema) === "json";
  return jsonTypes[scalarOf(schema)] === jsonTypes[type.scalar];
}

const isObjectMeta = ({ reference }: { reference: Reference }): boolean => reference.name === "ObjectMeta";

/** controller-gen leaves all fields out of embedded metadata, unless it is told otherwise. */
export const isEmptiedMetadata = (schema: Schema, struct: { reference: Reference }): boolean =>
  isObjectMeta(struct) &&
  schema.type === "object" &&
  !(schema.properties || schema.additionalProperties || schema["x-kubernetes-preserve-unknown-fields"]);

/** Whether the names of an object's fields allow it to be a copy of the struct that is expected in its place. */
export function mayBeCopy({ properties = {} }: Schema, struct: BuiltInStruct): boolean {
  const keys = Object.keys(properties);
  const common = keys.filter((key) => struct.fields.has(key)).length;
  return common * 2 >= keys.length && (common * 3 >= struct.fields.size || (isObjectMeta(struct) && common > 0));
}

/** How many fields a schema and a type have in common, at every depth. Undefined if they are different types. */
function commonFields(schema: Schema, nullableType: Type): number | undefined {
  const type = withoutNull(nullableType);
  if (type.form === "list") return schema.items && commonFields(schema.items, type.item);
  if (type.form === "map") {
    const values = schema.additionalProperties;
    return typeof values === "object" ? commonFields(values, type.value) : undefined;
  }
  if (type.form !== "reference") return isSameScalar(schema, type) ? 0 : undefined;
  const struct = builtInStruct(type);
  if (!struct || schema.type !== "object") return undefined;
  // Many types have metadata, so it says nothing about which one this is.
  if (isObjectMeta(struct)) return 0;
  return mayBeCopy(schema, struct) ? likenessOf(schema, struct) : undefined;
}

/** How many fields an object and a struct have in common, at every depth. Undefined if one has another type in each. */
function likenessOf({ properties = {} }: Schema, struct: BuiltInStruct): number | undefined {
  let size = 0;
  for (const [key, child] of Object.entries(properties)) {
    const field = struct.fields.get(key);
    if (!field || isLeftOpen(child)) continue;
    const below = commonFields(child, field.type);
    if (below === undefined) return undefined;
    if (field.type.form !== "literal") size += 1 + below;
  }
  return size;
}

/** CRDs leave parts of a copy open, to stay within the server's limit on their size. */
const isLeftOpen = (schema: Schema): boolean =>
  Boolean(schema["x-kubernetes-preserve-unknown-fields"] ?? schema.items?.["x-kubernetes-preserve-unknown-fields"]);

/** Custom conditions have the fields of a DeploymentCondition and its many twins, but are not copies of them. */
const isCommonlyImitated = ({ reference }: BuiltInStruct): boolean =>
  /.Condition$/.test(reference.name) || reference.name.endsWith("List");

let candidatesByField: Map<string, BuiltInStruct[]> | undefined;

/** The structs of stable versions that have a field. */
function candidatesWith(key: string): BuiltInStruct[] {
  if (!candidatesByField) {
    candidatesByField = new Map();
    for (const struct of builtInStructs().values()) {
      if (!/\/v\d+$/.test(struct.reference.module) || isCommonlyImitated(struct)) continue;
      for (const name of struct.keys)
        (candidatesByField.get(name) ?? candidatesByField.set(name, []).get(name)!).push(struct);
    }
  }
  return candidatesByField.get(key) ?? [];
}

/** Whether the object requires the same fields as the struct. A field with a default is there either way. */
function requiresTheSame({ properties = {}, required = [] }: Schema, { fields }: BuiltInStruct): boolean {
  return [...fields.values()].every(
    (field) => field.required === required.includes(field.name) || properties[field.name]?.default !== undefined,
  );
}

/** Releases add fields, so a copy has all of the struct's fields and no others, or else most of them. */
function hasMostFields(keyCount: number, common: number, { keys }: BuiltInStruct): boolean {
  if (common === keyCount && common === keys.length) return common >= 2;
  return common >= distinctive && common >= keyCount * 0.7 && common >= keys.length * 0.6;
}

/** CRDs embed mostly from these two modules, so their structs win a tie. */
const rankOf = ({ reference }: BuiltInStruct): number => Number(/^(core|meta)\//.test(reference.module));

/** A large CRD has thousands of objects, but only a few hundred different lists of keys. */
const candidatesByKeys = new Map<string, [struct: BuiltInStruct, common: number][]>();

/** The structs that have most of these keys, each with the number that it has. */
function candidatesFor(keys: string[]): [struct: BuiltInStruct, common: number][] {
  const id = JSON.stringify(keys);
  if (!candidatesByKeys.has(id)) {
    const counts = new Map<BuiltInStruct, number>();
    const found = new Map<BuiltInStruct, number>();
    for (const key of keys) {
      for (const struct of candidatesWith(key)) {
        const common = (counts.get(struct) ?? 0) + 1;
        counts.set(struct, common);
        if (hasMostFields(keys.length, common, struct)) found.set(struct, common);
      }
    }
    candidatesByKeys.set(id, [...found]);
  }
  return candidatesByKeys.get(id)!;
}

/** The built-in struct that an object's schema is most like, if it is like any. */
export function findOriginal(schema: Schema): Original | undefined {
  const matches = candidatesFor(Object.keys(schema.properties ?? {})).flatMap(([struct, common]) => {
    const size = likenessOf(schema, struct);
    const isKind = struct.fields.get("kind")?.type.form === "literal";
    if (size === undefined || (isKind && size < unmistakable)) return [];
    if (common < unmistakable && !requiresTheSame(schema, struct)) return [];
    return [{ struct, size, missing: struct.fields.size - common }];
  });
  const [best, next] = matches.sort(
    (a, b) => b.size - a.size || a.missing - b.missing || rankOf(b.struct) - rankOf(a.struct),
  );
  if (!best) return undefined;
  const isTied =
    next?.size === best.size && next.missing === best.missing && rankOf(next.struct) === rankOf(best.struct);
  return {
    reference: best.struct.reference,
    fields: best.struct.fields,
    isCertain: best.size >= (isTied ? unmistakable : distinctive),
  };
}
