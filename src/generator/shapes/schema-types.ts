// From a schema to the model's types.
import { isDeepStrictEqual } from "node:util";
import type { LinkedSchema } from "../../definitions/schema.js";
import { nullable } from "../model/fields.js";
import { scalar, withoutNull } from "../model/queries.js";
import type { Alias, Field, Struct, Type } from "../model/types.js";
import { builtInStruct, metaType } from "./built-in-types.js";
import { findOriginal, isEmptiedMetadata, isSameScalar, mayBeCopy, type Original } from "./copies.js";
import type { Declarations, Path } from "./declarations.js";
import { membersOf, scalarType } from "./scalars.js";
import { variantsOf } from "./variants.js";

/** Inside a copy of a built-in type: the type that the original has in the same place. */
interface Expected {
  type: Type;
  isCertain: boolean;
}

const openEnumeration = (type: Type): Alias => ({ form: "alias", name: "", type, enumeration: { closed: false } });

/** `pick` finds the part of the expected type that goes with a list's items or a map's values. */
function within(expected: Expected | undefined, pick: (type: Type) => Type | false): Expected | undefined {
  const type = expected && pick(withoutNull(expected.type));
  return type ? { type, isCertain: expected.isCertain } : undefined;
}

/** What is expected in the object's place, if that is certain; otherwise what the object's own fields suggest. */
function originalOf(schema: LinkedSchema, expected: Expected | undefined): Original | undefined {
  const type = expected && withoutNull(expected.type);
  const struct = type?.form === "reference" ? builtInStruct(type) : undefined;
  const fits = struct && (mayBeCopy(schema, struct) || isEmptiedMetadata(schema, struct));
  if (fits && expected!.isCertain) return { reference: struct.reference, fields: struct.fields, isCertain: true };
  return findOriginal(schema);
}

function isSameAs({ fields, rest }: Struct, original: Original): boolean {
  const isSameField = (field: Field, other = original.fields.get(field.name)): boolean =>
    field.required === other?.required &&
    (field.type === other.type || isDeepStrictEqual(field.type, other.type)) &&
    (field.default === undefined || isDeepStrictEqual(field.default, other.default));
  return !rest && fields.length === original.fields.size && fields.every((field) => isSameField(field));
}

/** The description, and whatever the schema says that the field's type no longer does. */
function descriptionOf(schema: LinkedSchema, type: Type, expected: Expected | undefined): string | undefined {
  const own = schema.description ?? (schema.items?.properties ? undefined : schema.items?.description);
  if (!expected?.isCertain) return own;
  const struct = type.form === "reference" ? builtInStruct(type) : undefined;
  const members = type.form === "scalar" ? membersOf(schema) : undefined;
  const note = members
    ? `The CRD allows only ${members.map((member) => JSON.stringify(member)).join(", ")}.`
    : struct && isEmptiedMetadata(schema, struct) && "The CRD lists no field here, so the server drops them all.";
  return note ? `${own ?? ""}\n\n${note}` : own;
}

function withTypeMeta(schema: LinkedSchema): LinkedSchema {
  const text: LinkedSchema = { type: "string" };
  return {
    ...schema,
    required: ["apiVersion", "kind", ...(schema.required ?? [])],
    properties: { apiVersion: text, kind: text, metadata: {}, ...schema.properties },
  };
}

/**
 * Turns schemas into types, and declares the structs among them.
 *
 * In a copy of a built-in type, each field is widened just enough to take the built-in field's values. A copy that is
 * then equal to the built-in type is replaced by it. A copy from an older or newer release keeps its own fields, and
 * TypeScript's structural typing lets values pass both ways.
 */
export class SchemaTypes {
  readonly #declarations: Declarations;
  readonly #typeOfDefinition: ((name: string) => Type) | undefined;

  /** `typeOfDefinition` is for schemas with `$ref`, which a CRD cannot have. */
  constructor(declarations: Declarations, typeOfDefinition?: (name: string) => Type) {
    this.#declarations = declarations;
    this.#typeOfDefinition = typeOfDefinition;
  }

  /** Declares a kind's type, under a name that has been claimed. */
  declareKind(name: string, root: LinkedSchema): Struct {
    const { apiVersion: _apiVersion, kind: _kind, ...properties } = root.properties ?? {};
    // These two are records by convention, even where the schema leaves their type open.
    for (const key of ["spec", "status"]) {
      const field = properties[key];
      if (field?.["x-kubernetes-preserve-unknown-fields"]) properties[key] = { type: "object", ...field };
    }
    const struct = { ...this.#structOf({ ...root, properties }, [name], { isResource: true }), name };
    this.#declarations.add(struct);
    return struct;
  }

  /** Declares the type of an OpenAPI document's definition, under a name that has been claimed. It is never null. */
  declareDefinition(name: string, schema: LinkedSchema): void {
    const { description, properties } = schema;
    if (properties && !schema["x-kubernetes-embedded-resource"]) {
      this.#declarations.add({ ...this.#structOf(schema, [name], {}), name, variants: variantsOf(schema) });
    } else if (schema.hasOtherMembers) {
      this.#declarations.add({ ...openEnumeration(scalarType(schema)), name, description });
    } else
      this.#declarations.add({ form: "alias", name, description, type: this.#nonNullType(schema, [name, "value"]) });
  }

  #structOf(
    schema: LinkedSchema,
    path: Path,
    { isResource, original }: { isResource?: boolean; original?: Original | undefined },
  ): Struct {
    const fields = Object.entries(schema.properties ?? {}).map(([key, child]): Field => {
      const builtIn = original?.fields.get(key);
      // A likeness that may be chance only adds nulls to optional fields, which costs the CRD's own types little.
      const isFollowed = builtIn && (original!.isCertain || !builtIn.required);
      const expected = isFollowed ? { type: builtIn.type, isCertain: original!.isCertain } : undefined;
      const isMetadata = isResource && key === "metadata" && !child.$ref;
      const type = isMetadata ? metaType("ObjectMeta") : this.#typeOf(child, [...path, key], expected);
      return {
        name: key,
        type,
        // The server fills in a default before it asks for the field.
        required: Boolean(schema.required?.includes(key)) && child.default === undefined && builtIn?.required !== false,
        default: child.default,
        description: descriptionOf(child, type, expected),
      };
    });
    const struct: Struct = { form: "struct", name: "", description: schema.description, fields };
    if (schema["x-kubernetes-preserve-unknown-fields"] || schema.additionalProperties) struct.rest = scalar("json");
    return struct;
  }

  #objectType(schema: LinkedSchema, path: Path, expected: Expected | undefined): Type {
    const { properties, additionalProperties: values } = schema;
    if (schema["x-kubernetes-embedded-resource"]) {
      const struct = this.#structOf(withTypeMeta(schema), path, { isResource: true });
      return this.#declarations.addNested({ ...struct, variants: variantsOf(schema) }, path);
    }
    if (!properties && typeof values === "object") {
      const expectedValue = within(expected, (type) => type.form === "map" && type.value);
      return { form: "map", value: this.#typeOf(values, path, expectedValue) };
    }
    if (!properties && (values || schema["x-kubernetes-preserve-unknown-fields"]))
      return { form: "map", value: scalar("json") };

    // No built-in type has alternatives, so an object that does is the CRD's own.
    const variants = variantsOf(schema);
    const original = variants ? undefined : originalOf(schema, expected);
    const struct = this.#structOf(schema, path, { original });
    if (!original?.isCertain) return this.#declarations.addNested({ ...struct, variants }, path);
    // A struct of its own has room for the warning that the server drops its metadata.
    const dropsMetadata = properties?.["metadata"] && !properties["metadata"].properties;
    const isBuiltIn = isSameAs(struct, original) && !dropsMetadata;
    if (!isBuiltIn && !isEmptiedMetadata(schema, original)) return this.#declarations.addNested(struct, path);
    // Inside a copy, the built-in name serves.
    return expected?.isCertain ? original.reference : this.#declarations.addBuiltIn(original.reference, path);
  }

  #typeOf(schema: LinkedSchema, path: Path, expected?: Expected): Type {
    const type = this.#nonNullType(schema, path, expected);
    // Where a schema does not allow null, the server reads it as absent.
    return schema.nullable || expected?.type.form === "nullable" ? nullable(type) : type;
  }

  #nonNullType(schema: LinkedSchema, path: Path, expected?: Expected): Type {
    if (schema.$ref !== undefined) return this.#typeOfDefinition!(schema.$ref);
    const builtIn = expected?.isCertain && withoutNull(expected.type);
    if (builtIn && isSameScalar(schema, builtIn)) return builtIn;
    if (schema["x-kubernetes-int-or-string"]) return scalarType(schema);
    if (schema.type === "object" || (!schema.type && schema.properties))
      return this.#objectType(schema, path, expected);
    if (schema.type === "array") {
      // A list that keeps unknown fields keeps those of its items.
      const items = schema["x-kubernetes-preserve-unknown-fields"]
        ? { ...schema.items, "x-kubernetes-preserve-unknown-fields": true }
        : schema.items!;
      const expectedItem = within(expected, (type) => type.form === "list" && type.item);
      return { form: "list", item: this.#typeOf(items, path, expectedItem) };
    }
    const type = scalarType(schema);
    if (!schema.hasOtherMembers) return type;
    return this.#declarations.addNested(openEnumeration(type), path);
  }
}
