import type { JsonValue } from "kubewire/runtime";
import type { Schema } from "../../definitions/schema.js";
import { isIntOrStringChoice } from "../../definitions/structural.js";
import { scalar } from "../model/queries.js";
import type { Field, Module, Scalar, Struct, Type } from "../model/types.js";
import { variantsOf } from "./variants.js";

export const metaType = (name: string): Type => ({ form: "reference", module: "meta/v1", name });

const pascalCase = (text: string): string =>
  text.replace(/(?:^|[^A-Za-z\d]+)([A-Za-z\d]?)/g, (_, first: string) => first.toUpperCase());

/** Every type below a field repeats its name, so without a limit the output could grow with the square of the input. */
const nestedName = (parent: string, key: string): string => (parent + (pascalCase(key) || "Field")).slice(0, 240);

function scalarOf(schema: Schema): Scalar {
  if (schema["x-kubernetes-int-or-string"] || (!schema.type && isIntOrStringChoice(schema.anyOf))) return "intOrString";
  switch (schema.type) {
    case "string":
      return schema.format === "date-time" ? "time" : schema.format === "byte" ? "bytes" : "string";
    case "integer":
      return schema.format === "int32" ? "int32" : "int64";
    case "number":
      return "double";
    case "boolean":
      return "boolean";
    default:
      return "json";
  }
}

/** The only values that a schema allows, by its own enum or by one in each of its alternatives. */
function membersOf(schema: Schema): JsonValue[] | undefined {
  const alternatives = (schema.oneOf ?? schema.anyOf)?.map(membersOf);
  return (
    schema.enum ??
    schema.allOf?.map(membersOf).find(Boolean) ??
    (alternatives?.every((members) => members !== undefined) ? alternatives.flat() : undefined)
  );
}

function scalarType(schema: Schema): Type {
  const members = membersOf(schema)?.filter((member) => member !== null);
  if (!members?.every((member) => typeof member !== "object")) return scalar(scalarOf(schema));
  const type = schema["x-kubernetes-int-or-string"] ? undefined : schema.type?.replace("integer", "number");
  const values = new Set(members.filter((member) => !type || typeof member === type));
  return { form: "union", members: [...values].map((value) => ({ form: "literal", value })) };
}

/** Builds one module's types. A nested type is named after the path that leads to it, such as `WidgetSpecPorts`. */
export class Declarations {
  readonly module: Module;
  /** How often each name has been asked for. */
  readonly #uses = new Map<string, number>();

  constructor(path: string) {
    this.module = { path, declarations: [] };
  }

  /** The first to ask for a name gets it, and the next `Name_2`. No other name holds an underscore. */
  claim(text: string): string {
    const name = pascalCase(text);
    const uses = (this.#uses.get(name) ?? 0) + 1;
    this.#uses.set(name, uses);
    return uses === 1 ? name : `${name}_${uses}`;
  }

  reference(name: string): Type {
    return { form: "reference", module: this.module.path, name };
  }

  /** Declares a kind's type, under a name that has been claimed. */
  addKind(name: string, root: Schema): Struct {
    const { apiVersion: _apiVersion, kind: _kind, ...properties } = root.properties ?? {};
    // These two are records by convention, even where the schema leaves their type open.
    for (const key of ["spec", "status"]) {
      const field = properties[key];
      if (field?.["x-kubernetes-preserve-unknown-fields"]) properties[key] = { type: "object", ...field };
    }
    const required = root.required?.filter((key) => key !== "apiVersion" && key !== "kind");
    return this.#addStruct(name, { ...root, required, properties: { metadata: {}, ...properties } }, true);
  }

  #addStruct(name: string, schema: Schema, isResource: boolean): Struct {
    const struct: Struct = { form: "struct", name, description: schema.description, fields: [] };
    this.module.declarations.push(struct);
    const required = new Set(schema.required);
    struct.fields = Object.entries(schema.properties ?? {}).map(([key, child]): Field => ({
      name: key,
      type: isResource && key === "metadata" ? metaType("ObjectMeta") : this.#typeOf(child, nestedName(name, key)),
      // The server fills in a default before it asks for the field.
      required: required.has(key) && child.default === undefined,
      default: child.default,
      description: child.description ?? (child.items?.properties ? undefined : child.items?.description),
    }));
    if (schema["x-kubernetes-preserve-unknown-fields"] || schema.additionalProperties) struct.rest = scalar("json");
    return struct;
  }

  #objectType(schema: Schema, name: string): Type {
    const { properties, additionalProperties: values } = schema;
    const isResource = schema["x-kubernetes-embedded-resource"] === true;
    if (isResource) {
      const text: Schema = { type: "string" };
      const required = ["apiVersion", "kind", ...(schema.required ?? [])];
      schema = { ...schema, required, properties: { apiVersion: text, kind: text, metadata: {}, ...properties } };
    } else if (typeof values === "object") {
      return { form: "map", value: this.#typeOf(values, name) };
    } else if (!properties && (values || schema["x-kubernetes-preserve-unknown-fields"]))
      return { form: "map", value: scalar("json") };
    const struct = this.#addStruct(this.claim(name), schema, isResource);
    struct.variants = variantsOf(schema);
    return this.reference(struct.name);
  }

  #typeOf(schema: Schema, name: string): Type {
    const type = this.#nonNullType(schema, name);
    return schema.nullable ? { form: "nullable", type } : type;
  }

  #nonNullType(schema: Schema, name: string): Type {
    if (schema["x-kubernetes-int-or-string"]) return scalarType(schema);
    if (schema.type === "object" || (!schema.type && schema.properties)) return this.#objectType(schema, name);
    if (schema.type !== "array") return scalarType(schema);
    // A list that keeps unknown fields keeps those of its items.
    const items = schema["x-kubernetes-preserve-unknown-fields"]
      ? { ...schema.items, "x-kubernetes-preserve-unknown-fields": true }
      : schema.items!;
    return { form: "list", item: this.#typeOf(items, name) };
  }
}
