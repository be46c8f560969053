// A server publishes a CRD's schema as it is written, but a schema that was generated from Go types misleads:
//
// - Go's zeros ("", 0, false and {}) are listed as defaults, though the server fills in nothing.
// - No field is marked nullable, though Go writes null for a nil list, map or pointer, and for a zero time.
// - An object with no properties may have any, since its type may have a JSON form of its own.
// - An enum lists only the constants that were known, and the field may hold "".
//
// This file puts both sorts into the form that a CRD would have, so that the rest of the generator can trust them.
import { mapValues, withoutUndefined } from "../../core/objects/values.js";
import type { LinkedSchema } from "../../definitions/schema.js";
import type { GroupVersionKind, OpenApiDocument, WrittenSchema } from "./document.js";
import { goElement, GoFields } from "./go-fields.js";
import { isFromMachinery } from "./names.js";

export type Dialect = "crd" | "go";

const maxBases = 100;

const anyValue = { "x-kubernetes-preserve-unknown-fields": true } as const;

const childrenOf = (schema: WrittenSchema): WrittenSchema[] =>
  [
    ...Object.values(schema.properties ?? {}),
    schema.items,
    schema.additionalProperties,
    ...(schema.allOf ?? []),
    ...(schema.anyOf ?? []),
    ...(schema.oneOf ?? []),
    schema.not,
  ].filter((child) => typeof child === "object") as WrittenSchema[];

const linksIn = (schema: WrittenSchema): string[] => [
  ...(schema.$ref === undefined ? [] : [schema.$ref]),
  ...childrenOf(schema).flatMap(linksIn),
];

/** The server names a CRD's definition after its group, and it refers to nothing but metadata. */
export function dialectOf(
  document: OpenApiDocument,
  name: string,
  { group, version, kind }: GroupVersionKind,
): Dialect {
  if (name !== [...group.split(".").reverse(), version, kind].join(".")) return "go";
  const schema = document.schemaOf(name);
  const isCrd = schema.properties?.["metadata"]?.default === undefined && linksIn(schema).every(isFromMachinery);
  return isCrd ? "crd" : "go";
}

/** Whether a branch of `oneOf` or the like says what type the value has, and not only which values are allowed. */
const givesShape = (branch: WrittenSchema): boolean => branch.type !== undefined || linksIn(branch).length > 0;

/** The definitions of one document in one dialect. */
export class Schemas {
  readonly dialect: Dialect;
  readonly #document: OpenApiDocument;
  readonly #known = new Map<string, LinkedSchema>();
  /** The definitions that others inherit from, with their own bases merged in. */
  readonly #bases = new Map<string, WrittenSchema>();
  /** Undefined for CRDs, whose fields are as they are written. */
  readonly #goFields: GoFields | undefined;

  constructor(document: OpenApiDocument, dialect: Dialect) {
    this.dialect = dialect;
    this.#document = document;
    this.#goFields = dialect === "go" ? new GoFields(document) : undefined;
  }

  get(name: string): LinkedSchema {
    if (!this.#known.has(name)) this.#known.set(name, this.#convert(this.#document.schemaOf(name), name));
    return this.#known.get(name)!;
  }

  /** A kind's definition, which may be only a reference to another. */
  getKind(name: string): LinkedSchema {
    return this.#resolved(this.get(name));
  }

  /** Follows `$ref` until it reaches a schema that has none. */
  #resolved(start: LinkedSchema): LinkedSchema {
    const seen = new Set<string>();
    let schema = start;
    while (schema.$ref !== undefined) {
      if (seen.has(schema.$ref)) this.#document.placeOf(schema.$ref).fail("is defined as itself");
      seen.add(schema.$ref);
      schema = this.get(schema.$ref);
    }
    return schema;
  }

  /** Fails for definitions that only refer to each other in a circle, since no type can be written for them. */
  checkHasShape(name: string): void {
    this.#resolved(this.get(name));
  }

  /**
   * Merges into a schema the members of its `allOf` that give it a shape. OpenAPI 3 allows no keyword beside a `$ref`,
   * so it wraps each in an `allOf`. Documents that are written by hand use it for inheritance.
   */
  #flattened(schema: WrittenSchema, within: string[]): WrittenSchema {
    const members = (schema.allOf ?? []) as WrittenSchema[];
    const isShape = (member: WrittenSchema): boolean => givesShape(member) || (!schema.type && !!member.properties);
    const shapes = schema["x-kubernetes-int-or-string"] ? [] : members.filter(isShape);
    if (shapes.length === 0) return schema;
    const { allOf: _allOf, ...own } = schema;
    const others = members.filter((member) => !isShape(member)) as LinkedSchema[];
    const keepsLink = shapes.length === 1 && !own.properties;
    const parts = [
      ...shapes.map((shape) => (keepsLink ? this.#flattened(shape, within) : this.#inlined(shape, within))),
      own,
    ];
    const properties = Object.fromEntries(parts.flatMap((part) => Object.entries(part.properties ?? {})));
    const required = [...new Set(parts.flatMap((part) => part.required ?? []))];
    return {
      ...Object.assign({}, ...parts),
      ...(Object.keys(properties).length > 0 && { properties }),
      ...(required.length > 0 && { required }),
      ...(others.length > 0 && { allOf: others }),
    };
  }

  /** The schema, or the definition that it refers to. `within` names the definitions that are being merged. */
  #inlined(schema: WrittenSchema, within: string[]): WrittenSchema {
    const flat = this.#flattened(schema, within);
    if (flat.$ref === undefined) return flat;
    if (within.includes(flat.$ref)) this.#document.placeOf(flat.$ref).fail("is defined as itself");
    if (within.length > maxBases)
      this.#document.placeOf(flat.$ref).fail(`is behind more than ${maxBases} levels of allOf`);
    if (!this.#bases.has(flat.$ref))
      this.#bases.set(flat.$ref, this.#inlined(this.#document.schemaOf(flat.$ref), [...within, flat.$ref]));
    return this.#bases.get(flat.$ref)!;
  }

  /** `owner` is the definition that the schema is part of. */
  #convert(written: WrittenSchema, owner: string): LinkedSchema {
    const schema = this.#withOneType(this.#flattened(written, []), owner);
    const below = (child: LinkedSchema): LinkedSchema => this.#convert(child as WrittenSchema, owner);
    const element = (child: LinkedSchema): LinkedSchema => (this.#goFields ? goElement(below(child)) : below(child));
    if (schema.type === "array") schema.items = element(schema.items ?? {});
    if (typeof schema.additionalProperties === "object")
      schema.additionalProperties = element(schema.additionalProperties);
    if (schema.properties) {
      const { properties, required = [] } = schema;
      const isKind = "apiVersion" in properties && "kind" in properties && "metadata" in properties;
      schema.properties = mapValues(
        properties,
        (child, key) => this.#goFields?.convert(key, below(child), required.includes(key), isKind) ?? below(child),
      );
    }
    // Only in OpenAPI 3 does a CRD's schema say exactly what the server prunes.
    const isExact = this.dialect === "crd" && this.#document.version === 3;
    const isEmptyObject = schema.type === "object" && !schema.properties && schema.additionalProperties === undefined;
    const isUntyped = !schema.type && schema.$ref === undefined && !schema["x-kubernetes-int-or-string"];
    if (isUntyped || (isEmptyObject && !isExact)) Object.assign(schema, anyValue);
    if (this.dialect === "go" && schema.enum && schema.type === "string") schema.hasOtherMembers = true;
    return schema;
  }

  /** A copy with at most one `type`, which is not in any branch. */
  #withOneType({ type: own, ...schema }: WrittenSchema, owner: string): LinkedSchema {
    const branches = [...(schema.oneOf ?? []), ...(schema.anyOf ?? [])] as WrittenSchema[];
    const isChoice = branches.some(givesShape);
    const options = branches.filter((branch) => branch.type?.join() !== "null");
    const listed = own ?? branches.flatMap((branch) => branch.type ?? []);
    const types = [...new Set(listed)].filter((type) => type !== "null").sort();
    if (listed.includes("null")) schema.nullable = true;
    if (isChoice) schema.oneOf = schema.anyOf = undefined;
    if (schema.not && givesShape(schema.not as WrittenSchema)) schema.not = undefined;

    if (schema["x-kubernetes-int-or-string"] || schema.format === "int-or-string" || types.join() === "integer,string")
      return withoutUndefined({ ...schema, format: undefined, allOf: undefined, "x-kubernetes-int-or-string": true });
    if (isChoice && !own && options.length === 1)
      return this.#withOneType(withoutUndefined({ ...this.#flattened(options[0]!, []), ...schema }), owner);
    const isBare = (branch: WrittenSchema): boolean => Object.keys(branch).join() === "type";
    if (
      types.length > 1 &&
      branches.every(isBare) &&
      types.every((type) => /^(string|integer|number|boolean)$/.test(type))
    )
      return withoutUndefined({ ...schema, anyOf: types.map((type) => ({ type }) as LinkedSchema) });
    if (isChoice || types.length > 1 || types[0] === "file") {
      this.#document.warnings.add(`${owner} has a choice of types, which its types and validate do not follow`);
      if (own?.length !== 1 || types[0] === "file") types.length = 0;
    }
    const type = types[0] ?? (schema.properties || schema.additionalProperties ? "object" : undefined);
    return withoutUndefined({
      ...schema,
      type: schema.$ref === undefined ? (type as LinkedSchema["type"]) : undefined,
    });
  }
}
