// Which fields a kind has. A protobuf kind has a field table that says so, and a custom kind has its schema.
import { PartialObjectMetadata } from "kubewire/meta/v1";
import { isRecord, type FieldRow, type Fields, type FieldTable, type KindFacts, type Nested } from "kubewire/runtime";

/** What is known about the keys of a value. A list stands for its items. */
export interface KnownFields {
  /** What is inside a field that is declared by name. */
  field(key: string): KnownFields | undefined;
  /** What is under any other key, if the value may have other keys, as a map may. */
  others(): KnownFields | undefined;
}

/** A value that has no keys, such as a string. */
export const plainValue: KnownFields = { field: () => undefined, others: () => undefined };

const anyValue: KnownFields = { field: () => undefined, others: () => anyValue };

/** A kind that has only JSON has no table, and neither has one that kubewire 0.2 or earlier generated. */
export const fieldTableOf = (kind: object): FieldTable | undefined =>
  (kind as { fieldTable?: () => FieldTable }).fieldTable?.();

/** A message's fields as JSON shows them, with those of inlined messages in their place. */
export const jsonRowsOf = ({ fields }: FieldTable): FieldRow[] =>
  fields.flatMap((row) => (row[3] === "inline" ? jsonRowsOf((row[1] as Nested).table()) : [row]));

function fieldsOfRow([, type, , form]: FieldRow): KnownFields {
  const known = typeof type === "function" ? plainValue : "table" in type ? fieldsOfTable(type.table()) : anyValue;
  return form === "map" ? { field: () => undefined, others: () => known } : known;
}

function fieldsOfTable(table: FieldTable): KnownFields {
  let rows: FieldRow[] | undefined;
  return {
    field(key) {
      const row = (rows ??= jsonRowsOf(table)).find(([name]) => name === key);
      if (row) return fieldsOfRow(row);
      // A kind has these two fields in JSON only, so its table has no rows for them.
      return table.isKind && (key === "apiVersion" || key === "kind") ? plainValue : undefined;
    },
    others: () => undefined,
  };
}

/** Adds the fields that every Kubernetes object has, whatever its schema says. */
function withObjectFields(known: KnownFields): KnownFields {
  const common = fieldsOfTable(fieldTableOf(PartialObjectMetadata)!);
  return { ...known, field: (key) => common.field(key) ?? known.field(key) };
}

/** The fields that an OpenAPI schema describes. `resolve` follows references, if the schema can have any. */
export function fieldsOfSchema(given: unknown, resolve = (schema: Fields): Fields => schema): KnownFields {
  if (!isRecord(given)) return anyValue;
  const schema = resolve(given);
  const { type, items, properties, additionalProperties } = schema;
  if (isRecord(items)) return fieldsOfSchema(items, resolve);
  const isOpen = schema["x-kubernetes-preserve-unknown-fields"] === true;
  if (!isOpen && !properties && type !== "object") return type && type !== "array" ? plainValue : anyValue;
  const known: KnownFields = {
    field: (key) =>
      isRecord(properties) && Object.hasOwn(properties, key) ? fieldsOfSchema(properties[key], resolve) : undefined,
    others: () => (additionalProperties || isOpen ? fieldsOfSchema(additionalProperties, resolve) : undefined),
  };
  return schema["x-kubernetes-embedded-resource"] ? withObjectFields(known) : known;
}

const parsedCatalogs = new WeakMap<object, { kinds: Record<string, Fields>; definitions: Record<string, Fields> }>();

/** A kind from a Go module has a catalog of schemas. That lacks the built-in types, so any key in one passes. */
function fieldsOfCatalog({ apiVersion, kind }: KindFacts, catalog: { json: string }): KnownFields {
  if (!parsedCatalogs.has(catalog)) parsedCatalogs.set(catalog, JSON.parse(catalog.json));
  const { kinds, definitions } = parsedCatalogs.get(catalog)!;
  const resolve = (schema: Fields): Fields => (schema["$ref"] ? (definitions[schema["$ref"] as string] ?? {}) : schema);
  return fieldsOfSchema(kinds[`${apiVersion} ${kind}`], resolve);
}

/** Of a kind with neither a table nor a schema, such as a discovered one, only `metadata` is known. */
export function fieldsOfKind(kind: KindFacts): KnownFields {
  const table = fieldTableOf(kind);
  if (table) return fieldsOfTable(table);
  if ("schema" in kind) return withObjectFields(fieldsOfSchema(kind.schema));
  const known = "catalog" in kind ? fieldsOfCatalog(kind, kind.catalog as { json: string }) : anyValue;
  return "plural" in kind ? withObjectFields(known) : known;
}

/**
 * Whether a kind declares the field at a path: `hasField(Deployment, ["status", "observedGeneration"])`. A key of a map,
 * or of an object that takes any field, is not declared. A list stands for its items.
 */
export const hasField = (kind: KindFacts, path: readonly string[]): boolean =>
  path.reduce<KnownFields | undefined>((known, key) => known?.field(key), fieldsOfKind(kind)) !== undefined;
