import { exactValue, toExact } from "kubewire/runtime";
import type { Schema } from "../../definitions/schema.js";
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
  readonly #takesStrings: boolean;
  readonly #members: Set<unknown> | undefined;
  readonly #takesIntegers: boolean;
  readonly #isAny: boolean;
  readonly #countsOnly: boolean;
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
    const asked = Object.keys(others).filter((keyword) => others[keyword] !== undefined);
    const asksOnly = (keywords: RegExp): boolean => asked.every((keyword) => keywords.test(keyword));
    const isIntOrString = schema["x-kubernetes-int-or-string"];
    this.plainType = asked.length === 0 && !isIntOrString ? schema.type : undefined;
    this.#takesStrings = (isIntOrString || schema.type === "string") && asksOnly(/^(enum|m(in|ax)Length)$/);
    this.#members = schema.enum && new Set(schema.enum);
    this.#takesIntegers = (isIntOrString || schema.type === "integer") && asksOnly(/^(format|m(in|ax)imum)$/);
    this.#isAny = asked.length === 0 && !isIntOrString && !schema.type;
    this.#countsOnly = schema.type === "array" && asksOnly(/^m(in|ax)Items$/);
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

  /** Whether a value is valid at a glance, as most are. If not, `check` decides. */
  plainlyAccepts(value: unknown): boolean {
    const { schema } = this;
    if (typeof value === "string" && this.#takesStrings) {
      const { minLength = 0, maxLength = Infinity } = schema;
      // A character takes one or two units.
      return value.length <= maxLength && value.length >= 2 * minLength - 1 && this.#members?.has(value) !== false;
    }
    if (typeof value === "number" && this.#takesIntegers)
      return (value | 0) === value && !(value < schema.minimum!) && !(value > schema.maximum!);
    if (Array.isArray(value))
      return this.#countsOnly && !(value.length < schema.minItems!) && !(value.length > schema.maxItems!);
    return this.#isAny || (typeof value === "boolean" && this.plainType === "boolean");
  }
}

let anything: SchemaNode | undefined;

/** For a value that has no schema: any value is valid, and no field in it is known. */
export const unspecified = (): SchemaNode => (anything ??= new SchemaNode({ nullable: true }));
