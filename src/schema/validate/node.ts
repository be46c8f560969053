import { exactValue, toExact } from "kubewire/runtime";
import type { Schema } from "../../crd/schema.js";
import type { Findings } from "../findings.js";
import { subdomain, type TextRule } from "../metadata/names.js";
import { ownKeywords } from "./dialect.js";
import { keywordCheck, type KeywordCheck } from "./keywords.js";

/** Code that judges a value whose types, all the way down, are right. */
// oxlint-disable-next-line no-explicit-any -- each check knows the type that its schema gives
export type Check = (value: any, findings: Findings) => void;

/** A schema with what only built-in kinds need. */
export interface CheckedSchema extends Schema {
  /** The value that Go cannot tell from none. */
  zero?: unknown;
  checks?: Check[];
  nameRule?: TextRule;
}

function hasRules({ items, additionalProperties, properties = {}, ...own }: Schema): boolean {
  const below = [items, additionalProperties, ...Object.values(properties)];
  return (
    Boolean(own["x-kubernetes-validations"]?.length) || below.some((each) => typeof each === "object" && hasRules(each))
  );
}

/** A schema in the form that the walk reads quickly. Children and checks are made when first needed. */
export class SchemaNode {
  readonly schema: Schema;
  readonly nullable: boolean;
  readonly hasDefault: boolean;
  readonly keepsUnknown: boolean;
  readonly isResource: boolean;
  readonly isClosed: boolean;
  readonly isUniqueList: boolean;
  readonly rules: Schema["x-kubernetes-validations"];
  readonly zero: unknown;
  readonly checks: Check[] | undefined;
  readonly nameRule: TextRule;
  /** The properties that have defaults. */
  readonly defaulted: string[];
  /** With large integers as bigints. */
  readonly default: unknown;
  /** The type, if the schema asks no more of the value itself, apart from required fields. Most do not. */
  readonly plainType: string | undefined;
  readonly takesAnyString: boolean;
  /** Whether the object around the value requires it. */
  readonly isRequired: boolean;
  readonly requiredCount: number;
  readonly items: SchemaNode | undefined;
  readonly additional: SchemaNode | undefined;
  readonly #hasProperties: boolean;
  readonly #properties = new Map<string, SchemaNode>();
  #check: KeywordCheck | undefined;
  #hasRules: boolean | undefined;

  constructor(schema: CheckedSchema, isRequired = false) {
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
    this.nameRule = schema.nameRule ?? subdomain;
    this.defaulted = Object.keys(properties).filter((key) => properties[key]!.default != null);
    this.default = this.hasDefault ? toExact(exactValue(schema, "default")) : undefined;
    const { type: _type, required: _required, ...others } = ownKeywords(schema);
    const isPlain =
      Object.values(others).every((value) => value === undefined) && !schema["x-kubernetes-int-or-string"];
    this.plainType = isPlain ? schema.type : undefined;
    this.takesAnyString = this.plainType === "string" && !this.checks;
    this.isRequired = isRequired;
    this.requiredCount = schema.required?.length ?? 0;
    this.items = items && new SchemaNode(items);
    this.additional =
      typeof additional === "boolean"
        ? unspecified()
        : additional === undefined
          ? undefined
          : new SchemaNode(additional);
  }

  get check(): KeywordCheck {
    return (this.#check ??= keywordCheck(this.schema));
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
    const { properties = {}, required } = this.schema;
    if (!Object.hasOwn(properties, key)) return undefined;
    const node = new SchemaNode(properties[key]!, required?.includes(key));
    this.#properties.set(key, node);
    return node;
  }

  /** Whether a scalar is valid at a glance. If not, `check` decides. */
  plainlyAccepts(value: unknown): boolean {
    return typeof value === "string"
      ? this.plainType === "string"
      : typeof value === "boolean" && this.plainType === "boolean";
  }
}

let anything: SchemaNode | undefined;

/** For a value that has no schema: any value is valid, and no field in it is known. */
export const unspecified = (): SchemaNode => (anything ??= new SchemaNode({ nullable: true }));
