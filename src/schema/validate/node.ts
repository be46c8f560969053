import { exactValue, toExact } from "kubewire/runtime";
import type { Schema } from "../../definitions/schema.js";
import type { Check } from "../findings.js";
import { pathSegment, subdomain, type TextRule } from "../metadata/names.js";
import { Keywords } from "./keywords.js";

/** A hand-written check of a built-in type. It runs only on a value whose types, all the way down, are right. */
// oxlint-disable-next-line no-explicit-any -- each check knows the type that its schema gives
export type TypeCheck = Check<any>;

/** A schema with what only built-in kinds need. */
export interface CheckedSchema extends Schema {
  /** The value that Go cannot tell from none. */
  zero?: unknown;
  checks?: TypeCheck[];
  nameRule?: TextRule;
}

function hasRules({ items, additionalProperties, properties = {}, ...own }: Schema): boolean {
  const below = [items, additionalProperties, ...Object.values(properties)];
  return (
    Boolean(own["x-kubernetes-validations"]?.length) || below.some((each) => typeof each === "object" && hasRules(each))
  );
}

/** A schema in the form that the walk reads quickly. Children are made when first needed. */
export class SchemaNode {
  readonly schema: Schema;
  readonly nullable: boolean;
  readonly hasDefault: boolean;
  /** `x-kubernetes-preserve-unknown-fields`. */
  readonly keepsUnknown: boolean;
  /** Whether the value has `apiVersion`, `kind` and `metadata`: the object itself, or an embedded resource. */
  readonly isResource: boolean;
  /** `additionalProperties: false`. */
  readonly isClosed: boolean;
  /** Whether it is a list of type `set` or `map`. */
  readonly isUniqueList: boolean;
  readonly rules: Schema["x-kubernetes-validations"];
  readonly zero: unknown;
  readonly checks: TypeCheck[] | undefined;
  readonly nameRule: TextRule;
  /** The properties that have defaults. */
  readonly defaulted: string[];
  /** The default value, with large integers as bigints. */
  readonly default: unknown;
  readonly keywords: Keywords;
  /** Whether a string needs no check, so that the walk can skip it. */
  readonly takesAnyString: boolean;
  readonly items: SchemaNode | undefined;
  readonly additional: SchemaNode | undefined;
  readonly #hasProperties: boolean;
  readonly #properties = new Map<string, SchemaNode>();
  #hasRules: boolean | undefined;

  constructor(schema: CheckedSchema) {
    const { items, additionalProperties: additional, properties = {} } = schema;
    this.schema = schema;
    this.#hasProperties = schema.properties !== undefined;
    this.nullable = schema.nullable === true;
    this.hasDefault = schema.default != null;
    this.keepsUnknown = schema["x-kubernetes-preserve-unknown-fields"] === true;
    this.isResource = schema["x-kubernetes-embedded-resource"] === true;
    this.isClosed = additional === false;
    this.isUniqueList = (schema["x-kubernetes-list-type"] ?? "atomic") !== "atomic";
    this.rules = schema["x-kubernetes-validations"];
    this.zero = schema.zero;
    this.checks = schema.checks?.length ? schema.checks : undefined;
    this.nameRule = schema.nameRule ?? (schema["x-kubewire-any-name"] ? pathSegment : subdomain);
    this.defaulted = Object.keys(properties).filter((key) => properties[key]!.default != null);
    this.default = this.hasDefault ? toExact(exactValue(schema, "default")) : undefined;
    this.keywords = new Keywords(schema);
    this.takesAnyString = this.keywords.takesAnyString && !this.checks;
    this.items = items && new SchemaNode(items);
    this.additional =
      typeof additional === "boolean"
        ? unspecified()
        : additional === undefined
          ? undefined
          : new SchemaNode(additional);
  }

  /** Whether there is a CEL rule here or below. */
  get hasRules(): boolean {
    return (this.#hasRules ??= hasRules(this.schema));
  }

  /** The node for the value under a key, if the schema knows the key. */
  child(key: string): SchemaNode | undefined {
    if (!this.#hasProperties) return this.additional;
    return this.#properties.get(key) ?? this.#addProperty(key) ?? this.additional;
  }

  #addProperty(key: string): SchemaNode | undefined {
    const { properties = {} } = this.schema;
    if (!Object.hasOwn(properties, key)) return undefined;
    const node = new SchemaNode(properties[key]!);
    this.#properties.set(key, node);
    return node;
  }
}

let anything: SchemaNode | undefined;

/** For a value that has no schema: any value is valid, and no field in it is known. */
export const unspecified = (): SchemaNode => (anything ??= new SchemaNode({ nullable: true }));
