// From JSON Schema 2020-12 to the structural schema of a CRD, which accepts the same values.
import { isRecord, type Fields } from "kubewire/runtime";
import { keyOfPointerStep, mapValues, withoutUndefined } from "../core/objects/values.js";
import { mapSchema, type Schema } from "../definitions/schema.js";
import { listTypeFault } from "../definitions/structural.js";
import { builtInSchema } from "./built-in.js";
import { checkField } from "./installable.js";
import { intersectionOf } from "./intersections.js";
import { failAt, type Fail, type JsonSchema, type JsonSchemaNode, type Position } from "./json-schema.js";
import { anything, isAnything, isEmpty, limitsOf } from "./limits.js";
import { numberLimits } from "./numbers.js";
import { isStrict } from "./objects.js";
import { keyRule } from "./record-keys.js";
import { stringLimits } from "./strings.js";
import { unionOf } from "./unions.js";

const useRule = "use a CEL rule";
const nothingFits = "no value fits this schema; leave the field out";

const unsupported: Record<string, string> = {
  prefixItems: "for a tuple, use an object, or a list of one type",
  patternProperties: `use a record, and for its keys ${useRule}`,
  unevaluatedProperties: "write it as one object",
  unevaluatedItems: "use a list of one type",
  contentMediaType: "the server cannot look into a string; use a plain string, or an object",
  not: `leave the field out, or ${useRule}`,
  if: useRule,
  contains: useRule,
  dependentRequired: useRule,
  dependentSchemas: useRule,
  $dynamicRef: "write the schema in place",
};

/** The keywords that limit values of one type only. */
const typedKeyword = /^(pattern|regexes|m(in|ax)[A-Za-z]+|exclusive\w+|multipleOf|properties|required|items)$/;

const pick = (node: Fields, keywords: RegExp): Schema =>
  Object.fromEntries(Object.entries(node).filter(([keyword, value]) => keywords.test(keyword) && value !== undefined));

const membersOf = (node: JsonSchemaNode): unknown[] | undefined =>
  "const" in node ? [node["const"]] : (node["enum"] as unknown[] | undefined);

/** A schema, or `null` for the schema that only null fits. */
type OrNull = Schema | null;

function constantOf(member: unknown, fail: Fail): OrNull {
  if (member === null) return null;
  if (typeof member === "object") fail("a constant must be a string, a number or a boolean");
  const type = Number.isInteger(member) ? "integer" : typeof member;
  return builtInSchema(member, fail) ?? ({ type, enum: [member] } as Schema);
}

function eitherOf(all: OrNull[], fail: Fail, isExclusive = false): OrNull {
  const alternatives = all.filter((each) => each !== null);
  if (all.length === 0) fail(nothingFits);
  if (alternatives.length === 0) return null;
  const takingNull = all.filter((each) => each === null || each.nullable).length;
  const isNullable = isExclusive ? takingNull === 1 : takingNull > 0;
  return { ...unionOf(alternatives, fail, isExclusive), nullable: isNullable || undefined };
}

/** The last steps, after which schemas can no longer be combined. */
const finished = (schema: Schema): Schema =>
  mapSchema(schema, (node) => ({
    ...node,
    ...(isStrict(node) && { additionalProperties: undefined }),
    // To the server, null fits no `enum`; but it does not look into `allOf` for null.
    ...(node.nullable && node.enum && { enum: undefined, allOf: [...(node.allOf ?? []), { enum: node.enum }] }),
  }));

/** Puts right a node of a library's JSON Schema, before it is converted. */
export type Correction = (node: JsonSchemaNode) => JsonSchemaNode;

/** Converts one library schema. `path` names it in errors. */
export function toStructural(root: JsonSchemaNode, path: string, correct: Correction): Schema {
  const following = new Set<string>();

  function follow({ $ref, ...siblings }: JsonSchemaNode, position: Position): OrNull {
    const [reference, fail] = [$ref as string, failAt(position.path)];
    if (following.has(reference) || reference === "#") {
      fail("a CRD's schema cannot be recursive; unroll it to a fixed depth, or take a value of any type here");
    }
    const steps = reference
      .split("/")
      .slice(1)
      .map((step) => keyOfPointerStep(decodeURIComponent(step)));
    const target = reference.startsWith("#/")
      ? steps.reduce<unknown>((node, step) => (node as Fields | undefined)?.[step], root)
      : undefined;
    if (target === undefined) fail(`cannot follow the reference ${reference}; write the schema in place`);
    following.add(reference);
    // Beside a reference, a library writes the keywords in which a derived schema differs.
    const schema = convertOrNull(isRecord(target) ? { ...target, ...siblings } : (target as boolean), position);
    following.delete(reference);
    return schema;
  }

  /** The items of a list or the values of a record, of which there are at most `count`. */
  function elementOf(node: JsonSchema, { path, repeats, isInUnion }: Position, count: unknown = Infinity): Schema {
    const element = convert(node, { path: `${path}[]`, repeats: repeats * (count as number), isInUnion });
    // An element is never absent, so the server would use its default only in place of null.
    return isRecord(node) && node.defaultReplacesNull ? element : { ...element, default: undefined };
  }

  function objectSchema(node: JsonSchemaNode, position: Position): Schema {
    const { additionalProperties: rest = true, required = [] } = node;
    const fail = failAt(position.path);
    // No rule can stand on a key, so one is never affordable there.
    const keyLimits = limitsOf(convert(node.propertyNames ?? true, { ...position, repeats: Infinity }));
    const keys = Object.keys(keyLimits).join() === "enum" ? keyLimits.enum!.map(String) : undefined;
    // A record with a fixed set of keys is an object.
    const fields = keys ? Object.fromEntries(keys.map((key) => [key, rest])) : (node.properties ?? {});
    const properties = mapValues(fields, (field, key) =>
      convert(field, { ...position, path: `${position.path}.${key}` }),
    );
    const hasFields = Object.keys(properties).length > 0;
    const declared: Schema = {
      ...pick(node, /^m(in|ax)Properties$/),
      ...(hasFields && { properties }),
      ...(required.length > 0 && { required }),
    };
    if (node.dropsUnknown) return declared;
    if (keys || rest === false) return { ...declared, additionalProperties: false };
    const values = elementOf(rest, position, node["maxProperties"]);
    if (isAnything(values)) {
      if (!isEmpty(keyLimits))
        fail("CEL cannot read the keys of a record of any values; give the values a type, or take any key");
      return { ...declared, "x-kubernetes-preserve-unknown-fields": true };
    }
    if (hasFields) fail("an object cannot have both fields and a record's values; move the record into a field");
    const rules = isEmpty(keyLimits) ? undefined : [keyRule(keyLimits, declared.maxProperties, position)];
    return { ...declared, additionalProperties: values, "x-kubernetes-validations": rules };
  }

  function typed(node: JsonSchemaNode, type: string, position: Position): OrNull {
    switch (type) {
      case "null":
        return null;
      case "boolean":
        return { type };
      case "string":
        return { type, ...stringLimits(node, position) };
      case "integer":
      case "number":
        return { type, ...numberLimits(node, type === "integer", failAt(position.path)) };
      case "object":
        return { type, ...objectSchema(node, position) };
      case "array":
        return {
          type,
          ...pick(node, /^m(in|ax)Items$/),
          items: elementOf(node.items ?? true, position, node["maxItems"]),
          ...(node["uniqueItems"] === true && { "x-kubernetes-list-type": "set" }),
        };
      default:
        return failAt(position.path)(`JSON has no type ${type}; use a string for it`);
    }
  }

  /** The schemas that a value must all fit: those of a node's type, its constants and its logical keywords. */
  function partsOf(node: JsonSchemaNode, position: Position): OrNull[] {
    const fail = failAt(position.path);
    const [types, members] = [[node.type ?? []].flat(), membersOf(node)];
    const hasTypedKeywords = !isEmpty(pick(node, typedKeyword));
    if (hasTypedKeywords && types.length === 0)
      fail("a limit needs a type; put it on each alternative, or on each part");
    const parts: OrNull[] = [];
    if (members)
      parts.push(
        eitherOf(
          members.map((member) => constantOf(member, fail)),
          fail,
        ),
      );
    if (types.length > 0 && (hasTypedKeywords || !members))
      parts.push(
        eitherOf(
          types.map((type) => typed(node, type, position)),
          fail,
        ),
      );
    for (const branches of [node.anyOf, node.oneOf]) {
      if (!branches) continue;
      const areSeveral = branches.filter((branch) => !isRecord(branch) || branch.type !== "null").length > 1;
      const inner = { ...position, isInUnion: position.isInUnion || areSeveral };
      parts.push(
        eitherOf(
          branches.map((branch) => convertOrNull(branch, inner)),
          fail,
          branches === node.oneOf,
        ),
      );
    }
    return [...parts, ...(node.allOf ?? []).map((part) => convertOrNull({ type: node.type, ...part }, position))];
  }

  function convertOrNull(written: JsonSchema, position: Position): OrNull {
    const fail: Fail = failAt(position.path);
    if (typeof written === "boolean") return written ? anything : fail(nothingFits);
    if (typeof written["$ref"] === "string") return follow(written, position);
    const node = correct(written);
    if (node.refusal) fail(node.refusal);
    for (const [keyword, remedy] of Object.entries(unsupported))
      if (keyword in node) fail(`a CRD's schema has no keyword ${keyword}; ${remedy}`);
    const parts = partsOf(node, position);
    if (parts.includes(null)) return parts.every((part) => part === null || part.nullable) ? null : fail(nothingFits);
    const own = parts.length > 0 ? intersectionOf(parts as Schema[], fail) : anything;
    const marks = pick(node, /^(description|default|x-kubernetes-.*)$/);
    const rules = [own, marks].flatMap((each) => each["x-kubernetes-validations"] ?? []);
    const schema = { ...own, ...marks, ...(rules.length > 0 && { "x-kubernetes-validations": rules }) };
    // A CRD has no way to say that the default is null.
    if (schema.default === null) delete schema.default;
    const fault = listTypeFault(schema);
    if (fault) fail(fault);
    // The server checks no default within a record, and none against one alternative of a union.
    if (schema.default !== undefined) checkField(finished(schema), position.path);
    return withoutUndefined(schema);
  }

  function convert(node: JsonSchema, position: Position): Schema {
    return (
      convertOrNull(node, position) ??
      failAt(position.path)("a field cannot be only null; give it a type, and make that nullable")
    );
  }

  return finished(convert(root, { path, repeats: 1, isInUnion: false }));
}
