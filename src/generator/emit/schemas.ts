// The built-in kinds' schemas, for `validate` and for CRDs that embed a built-in type.
import type { Catalog, Declared } from "../../definitions/catalog.js";
import { jsonFields, leavesOf, referencesIn, type Resolve } from "../model/queries.js";
import type { Alias, Field, Model, Module, Scalar, Struct, Type } from "../model/types.js";
import type { Imports } from "./imports.js";
import { quote, template } from "./syntax.js";

const anyValue: Declared = { "x-kubernetes-preserve-unknown-fields": true };
const text = (format?: string): Declared => ({ type: "string", format });

export const scalarSchemas: Record<Scalar, Declared> = {
  string: text(),
  boolean: { type: "boolean" },
  int32: { type: "integer", format: "int32" },
  int64: { type: "integer", format: "int64" },
  uint32: { type: "integer", format: "int64", minimum: 0, maximum: 2 ** 32 - 1 },
  uint64: { type: "integer", format: "uint64" },
  double: { type: "number" },
  bytes: text("byte"),
  time: text("date-time"),
  microTime: text("date-time"),
  duration: text(),
  quantity: { "x-kubernetes-int-or-string": true, format: "quantity" },
  intOrString: { "x-kubernetes-int-or-string": true },
  json: anyValue,
  rawExtension: anyValue,
  runtimeUnknown: anyValue,
  fieldsV1: anyValue,
  stringList: { type: "array", items: text() },
};

const nameOf = (module: string, name: string): string => `${module}.${name}`;

function schemaOf(type: Type, resolve: Resolve): Declared {
  switch (type.form) {
    case "scalar": {
      const declared = type.enumeration && (resolve(type.enumeration) as Alias);
      const members =
        declared?.enumeration!.closed && leavesOf(declared.type).map((leaf) => (leaf as { value: string }).value);
      return { ...scalarSchemas[type.scalar], ...(members && { enum: members }) };
    }
    case "reference": {
      const declaration = resolve(type)!;
      if (declaration.form === "struct") return { $ref: nameOf(type.module, type.name) };
      // Only a struct has a name to refer to, so an alias that may lead back to itself cannot be written out.
      const mayRecur = referencesIn(declaration.type).some((each) => resolve(each)!.form === "alias");
      return mayRecur ? anyValue : schemaOf(declaration.type, resolve);
    }
    case "list":
      return { type: "array", items: schemaOf(type.item, resolve) };
    case "map":
      return { type: "object", additionalProperties: schemaOf(type.value, resolve) };
    case "nullable":
      return schemaOf(type.type, resolve);
    default:
      return anyValue;
  }
}

/** The tags that hold always, and that a schema has a keyword for. */
function constraintsOf({ tags = [], listMapKeys }: Field): Declared {
  const valuesOf = (name: string): string[] =>
    tags.filter((tag) => tag.startsWith(`${name}=`)).map((tag) => tag.slice(name.length + 1));
  const bounds = ["minimum", "maximum", "maxItems", "maxLength"].flatMap((name) =>
    valuesOf(name).map((value) => [name, Number(value)]),
  );
  const [[format], [uniqueness]] = [
    valuesOf("format"),
    [...valuesOf("unique"), ...valuesOf("listType")].filter((type) => type !== "atomic"),
  ];
  const keys = valuesOf("listMapKey");
  return {
    ...Object.fromEntries(bounds),
    ...(format && { format }),
    ...(uniqueness && !tags.includes("customUnique") && { unique: keys.length > 0 ? keys : (listMapKeys ?? []) }),
  };
}

function fieldSchema(field: Field, resolve: Resolve): Declared {
  const schema = schemaOf(field.type, resolve);
  return {
    ...schema,
    ...constraintsOf(field),
    nullable: field.wire!.pointer || undefined,
    default: field.default,
    gated: field.featureGates && true,
    ...(schema.type === "array" && {
      "x-kubernetes-list-type": field.listType,
      "x-kubernetes-list-map-keys": field.listMapKeys,
    }),
  };
}

function structSchema(struct: Struct, resolve: Resolve): Declared {
  const fields = jsonFields(struct, resolve);
  const required = fields.filter(({ mustBeGiven }) => mustBeGiven).map(({ name }) => name);
  const properties = Object.fromEntries(fields.map((field) => [field.name, fieldSchema(field, resolve)]));
  return {
    type: "object",
    required: required.length > 0 ? required : undefined,
    ...(struct.rest && anyValue),
    properties: { ...(struct.kind && { apiVersion: text(), kind: text() }), ...properties },
  };
}

/** The inside of a JSON object. A line for each entry keeps a new release's diff small. */
const lines = (entries: object): string =>
  Object.entries(entries)
    .map(([name, value]) => `${quote(name)}:${JSON.stringify(value)}`)
    .join(",\n");

/** The JSON of a `Catalog` of these modules. */
export function catalogJson(modules: Module[], resolve: Resolve): string {
  const catalog: Catalog = { kinds: {}, definitions: {} };
  for (const { path, declarations } of modules) {
    for (const struct of declarations.filter((each) => each.form === "struct")) {
      const $ref = nameOf(path, struct.name);
      catalog.definitions[$ref] = structSchema(struct, resolve);
      if (!struct.kind) continue;
      const { facts, lifecycle } = struct.kind;
      const isStored = "verbs" in facts && facts.verbs.includes("update");
      catalog.kinds[`${facts.apiVersion} ${facts.kind}`] = {
        $ref,
        ...(isStored && { scope: facts.scope }),
        ...lifecycle,
      };
    }
  }
  return `{"kinds":{\n${lines(catalog.kinds)}},\n"definitions":{\n${lines(catalog.definitions)}}}`;
}

export function printSchemas({ modules, release }: Model, resolve: Resolve): string[] {
  const json = catalogJson(modules, resolve);
  return [
    "/** For `validate` in kubewire/schema, as its option `schemas`. */\n" +
      `export const schemas: { readonly release: string; readonly json: string } = {\n  release: ${quote(release!)},\n  json: ${template(json)},\n};`,
  ];
}

/** The stable versions' types by name, for `builtIn` in kubewire/crd. */
export function printTypeTable({ modules }: Model, imports: Imports): string[] {
  const rows = modules
    .filter(({ path }) => /\/v\d+$/.test(path))
    .flatMap(({ path, declarations }) =>
      declarations
        .filter(({ form }) => form === "struct")
        .map(({ name }) => `  ${quote(nameOf(path, name))}: ${imports.generated(path, true)}.${name};\n`),
    );
  return [`export interface BuiltInTypes {\n${rows.join("")}}`];
}

/** A struct's fields as its TypeScript type has them. */
function typedFields(struct: Struct, resolve: Resolve): Field[] {
  const facts = struct.kind?.facts;
  const typeMeta = Object.entries(
    facts && !facts.unversioned ? { apiVersion: facts.apiVersion, kind: facts.kind } : {},
  );
  return [
    ...typeMeta.map(([name, value]): Field => ({ name, type: { form: "literal", value }, required: false })),
    ...jsonFields(struct, resolve).map((field) => ({
      name: field.name,
      type: field.type,
      required: field.required,
      default: field.default,
    })),
  ];
}

/**
 * Every struct's fields, by which the generator recognises built-in types in CRDs and OpenAPI documents. A line has
 * three columns, apart by tabs: the struct's name, its fields' names, and the fields as JSON.
 */
export function printFieldTypes({ modules }: Model, resolve: Resolve): string[] {
  const rows = modules.flatMap(({ path, declarations }) =>
    declarations
      .filter((each) => each.form === "struct")
      .map((struct) => {
        const fields = typedFields(struct, resolve);
        return [nameOf(path, struct.name), fields.map(({ name }) => name).join(" "), JSON.stringify(fields)].join("\t");
      }),
  );
  return [`export const builtInFields: string = ${template(rows.join("\n"))};`];
}
