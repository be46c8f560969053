import { ownKeywords } from "./dialect.js";
import { keywordCheck, type KeywordCheck } from "./keywords.js";
import type { Schema } from "./types.js";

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
  /** The properties that have defaults. */
  readonly defaulted: string[];
  /** The type, if the schema asks nothing else of the value itself. */
  readonly onlyType: string | undefined;
  readonly items: SchemaNode | undefined;
  readonly additional: SchemaNode | undefined;
  readonly #properties = new Map<string, SchemaNode>();
  #check: KeywordCheck | undefined;

  constructor(schema: Schema) {
    const { items, additionalProperties: additional, properties = {} } = schema;
    this.schema = schema;
    this.nullable = schema.nullable === true;
    this.hasDefault = schema.default != null;
    this.keepsUnknown = schema["x-kubernetes-preserve-unknown-fields"] === true;
    this.isResource = schema["x-kubernetes-embedded-resource"] === true;
    this.isClosed = additional === false;
    this.isUniqueList = (schema["x-kubernetes-list-type"] ?? "atomic") !== "atomic";
    this.rules = schema["x-kubernetes-validations"];
    this.defaulted = Object.keys(properties).filter((key) => properties[key]!.default != null);
    const asked = Object.values(ownKeywords(schema)).filter((value) => value !== undefined);
    this.onlyType = asked.length === 1 && !schema["x-kubernetes-int-or-string"] ? schema.type : undefined;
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

  /** The node for the value under a key, if the schema knows the key. */
  child(key: string): SchemaNode | undefined {
    const { properties } = this.schema;
    if (!properties) return this.additional;
    let node = this.#properties.get(key);
    if (!node && Object.hasOwn(properties, key)) this.#properties.set(key, (node = new SchemaNode(properties[key]!)));
    return node ?? this.additional;
  }
}

let anything: SchemaNode | undefined;

/** For a value that has no schema: any value is valid, and no field in it is known. */
export const unspecified = (): SchemaNode => (anything ??= new SchemaNode({ nullable: true }));
