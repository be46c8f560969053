// From JSON Schema 2020-12 to the structural schema of a CRD.
import { isRecord, KubewireError, type Fields } from "kubewire/runtime";
import { mapValues } from "../core/objects/values.js";
import { compilePattern } from "../definitions/pattern.js";
import { mapSchema, type Schema } from "../definitions/schema.js";
import { listTypeFault } from "../definitions/structural.js";
import { builtInSchema } from "./built-in.js";
import { intersectionOf, unionOf, type Fail } from "./unions.js";

type JsonSchema = Fields | boolean;

const anything: Schema = { "x-kubernetes-preserve-unknown-fields": true, nullable: true };

const useRule = "use a CEL rule";

const unsupported: Record<string, string> = {
  prefixItems: "a tuple has no form in Kubernetes; use an object, or a list of one type",
  patternProperties: `use a record, and for its keys ${useRule}`,
  not: `leave the field out, or ${useRule}`,
  if: useRule,
  contains: useRule,
  dependentRequired: useRule,
  dependentSchemas: useRule,
};

/** The formats that mean the same to the server. A library's others come with a pattern. */
const sharedFormats = /^(date|date-time|email|hostname|ipv4|ipv6|uri|uuid|int32|int64|float|double)$/;

const pick = (node: Fields, keywords: RegExp): Schema =>
  Object.fromEntries(Object.entries(node).filter(([keyword]) => keywords.test(keyword)));

const typeOf = (value: unknown): string =>
  Number.isInteger(value) ? "integer" : Array.isArray(value) ? "array" : value === null ? "null" : typeof value;

function stringSchema(node: Fields, fail: Fail): Schema {
  const format = sharedFormats.test(`${node["format"]}`) ? (node["format"] as string) : undefined;
  let pattern = (node["pattern"] as string | undefined)?.replace(
    /\\(?:u\{(\w+)\}|u(\w{4})|.)/g,
    (escape, long, short) => ((long ?? short) ? `\\x{${long ?? short}}` : escape),
  );
  try {
    if (pattern) compilePattern(pattern);
  } catch {
    if (!format) fail(`the pattern is not RE2, which has no lookaround or backreference; rewrite it, or ${useRule}`);
    pattern = undefined;
  }
  return { ...pick(node, /^m(in|ax)Length$/), format, pattern };
}

function numberSchema(node: Fields, isInteger: boolean): Schema {
  const schema: Schema = pick(node, /^multipleOf$/);
  for (const [bound, exclusive, sign] of [
    ["minimum", "exclusiveMinimum", 1],
    ["maximum", "exclusiveMaximum", -1],
  ] as const) {
    const [closed = -sign * Infinity, open = -sign * Infinity] = [node[bound], node[exclusive]] as (
      | number
      | undefined
    )[];
    const isOpen = sign * open >= sign * closed;
    const value = isOpen ? open : closed;
    // Libraries bound every integer by what JavaScript can hold.
    if (Math.abs(value) >= Number.MAX_SAFE_INTEGER) continue;
    // The server cuts an integer's bounds to whole numbers.
    schema[bound] = isInteger && !Number.isInteger(value) ? sign * Math.ceil(sign * value) : value;
    if (isOpen && schema[bound] === value) schema[exclusive] = true;
  }
  return schema;
}

/** Converts one library schema. `path` names it in errors. */
export function toStructural(root: Fields, path: string): Schema {
  const following = new Set<string>();

  function follow(reference: string, at: string, fail: Fail): Schema {
    if (following.has(reference) || reference === "#") {
      fail("a CRD's schema cannot be recursive; unroll it to a fixed depth, or take a value of any type here");
    }
    const steps = reference
      .split("/")
      .slice(1)
      .map((step) => decodeURIComponent(step).replaceAll("~1", "/").replaceAll("~0", "~"));
    const target = reference.startsWith("#/")
      ? steps.reduce<unknown>((node, step) => (node as Fields | undefined)?.[step], root)
      : undefined;
    if (target === undefined) fail(`cannot follow the reference ${reference}; write the schema in place`);
    following.add(reference);
    const schema = convert(target as JsonSchema, at);
    following.delete(reference);
    return schema;
  }

  function objectSchema(node: Fields, at: string, fail: Fail): Schema {
    const {
      additionalProperties: rest = false,
      propertyNames: names = {},
      required = [],
    } = node as Record<string, JsonSchema> & { required?: string[] };
    const { enum: keys, type: _type, ...keyLimits } = names as Fields & { enum?: string[] };
    if (Object.keys(keyLimits).length > 0) fail(`a record's keys cannot be limited; take any string, and ${useRule}`);
    // A record with a fixed set of keys is an object.
    const fields = keys
      ? Object.fromEntries(keys.map((key) => [key, rest]))
      : ((node["properties"] ?? {}) as Record<string, JsonSchema>);
    const properties = mapValues(fields, (field, key) => convert(field, `${at}.${key}`));
    const values = keys || rest === false ? undefined : convert(rest, `${at}[]`);
    const isOpen = values !== undefined && !values.type && !values["x-kubernetes-int-or-string"];
    const hasFields = Object.keys(properties).length > 0;
    if (values && !isOpen && hasFields)
      fail("an object cannot have both fields and a record's values; move the record into a field");
    return {
      ...pick(node, /^m(in|ax)Properties$/),
      ...(hasFields && { properties }),
      ...(required.length > 0 && { required }),
      ...(isOpen ? { "x-kubernetes-preserve-unknown-fields": true } : values && { additionalProperties: values }),
    };
  }

  function typed(node: Fields, type: string, at: string, fail: Fail): Schema {
    if (type === "object") return objectSchema(node, at, fail);
    if (type === "string") return stringSchema(node, fail);
    if (type !== "array") return type === "boolean" ? {} : numberSchema(node, type === "integer");
    const items = convert((node["items"] ?? true) as JsonSchema, `${at}[]`);
    return {
      ...pick(node, /^m(in|ax)Items$/),
      items,
      ...(node["uniqueItems"] === true && { "x-kubernetes-list-type": "set" }),
    };
  }

  /** Each form that the value can take. `null` is one. */
  function alternativesOf(node: Fields, at: string, fail: Fail): (Schema | null)[] {
    const members = "const" in node ? [node["const"]] : (node["enum"] as unknown[] | undefined);
    if (members) {
      return members.map((member) => {
        if (typeof member === "object" && member) fail("a constant must be a string, a number or a boolean");
        return member === null
          ? null
          : (builtInSchema(member, fail) ?? ({ type: typeOf(member), enum: [member] } as Schema));
      });
    }
    const branches = (node["anyOf"] ?? node["oneOf"]) as JsonSchema[] | undefined;
    const isNull = (branch: JsonSchema): boolean =>
      isRecord(branch) && (branch["type"] === "null" || branch["const"] === null);
    if (branches) return branches.map((branch) => (isNull(branch) ? null : convert(branch, at)));
    if (typeof node["$ref"] === "string") return [follow(node["$ref"], at, fail)];
    const types = [node["type"] ?? []].flat() as string[];
    const own = types.map((type) => (type === "null" ? null : ({ type, ...typed(node, type, at, fail) } as Schema)));
    const parts = ((node["allOf"] ?? []) as Fields[]).map((part) => convert({ type: node["type"], ...part }, at));
    if (parts.length === 0) return types.length > 0 ? own : [anything];
    // Further patterns stay side by side.
    if (own[0]?.type === "string") return [{ ...own[0], allOf: parts.map(({ pattern }) => ({ pattern })) }];
    return [intersectionOf([...own.filter((each) => each !== null), ...parts], fail)];
  }

  function convert(node: JsonSchema, at: string): Schema {
    const fail: Fail = (problem) => {
      throw new KubewireError(`${at}: ${problem}`);
    };
    if (typeof node === "boolean") return node ? anything : fail("no value fits this schema; leave the field out");
    for (const [keyword, remedy] of Object.entries(unsupported))
      if (keyword in node) fail(`a CRD's schema has no ${keyword}: ${remedy}`);
    const all = alternativesOf(node, at, fail);
    const alternatives = all.filter((each) => each !== null);
    if (alternatives.length === 0) fail("a field cannot be only null; give it a type, and make that nullable");
    const schema: Schema = { ...unionOf(alternatives, fail), ...pick(node, /^(description|default|x-kubernetes-.*)$/) };
    if (schema.default === null) delete schema.default;
    if (all.includes(null)) schema.nullable = true;
    const fault = listTypeFault(schema);
    return fault ? fail(fault) : schema;
  }

  // To the server, null fits no `enum`; but it does not look into `allOf` for null.
  return mapSchema(convert(root, path), (node) =>
    node.nullable && node.enum ? { ...node, enum: undefined, allOf: [{ enum: node.enum }] } : node,
  );
}
