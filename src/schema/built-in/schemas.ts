// Turns the catalog's Go types into schemas for the walk that custom kinds take, with Go's way of reading JSON.
import { canonicalTime } from "kubewire/runtime";
import type { Catalog, Declared } from "../../definitions/catalog.js";
import type { TextRule } from "../metadata/names.js";
import { checkUnique } from "../validate/lists.js";
import type { TypeCheck, CheckedSchema } from "../validate/node.js";
import { amountOf, satisfying } from "./checks.js";
import { optionalFields, typeRules, unjudgedFields } from "./rules.js";

/** `types` is for what the server reads but may not check, such as a status or a field behind a feature gate. */
export type Depth = "types" | "all";

const zeros = { string: "", integer: 0, number: 0, boolean: false, object: {}, array: [] };

const isBase64 = (text: string): boolean => text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text);

/** The largest uint64 values round up to 2^64. */
const isUint64 = (value: number): boolean => Number.isInteger(value) && value >= 0 && value <= 2 ** 64;

/** The types that Go reads by code of their own. */
const goForms: Record<string, CheckedSchema> = {
  quantity: {
    checks: [
      satisfying((value) => amountOf(value) !== undefined, "must be a quantity, such as 250m or 1.5Gi", "format"),
    ],
    "x-kubernetes-preserve-unknown-fields": true,
  },
  "date-time": {
    type: "string",
    checks: [satisfying((text) => canonicalTime(text) !== undefined, "must be an RFC 3339 time", "format")],
  },
  uint64: {
    type: "number",
    checks: [satisfying((value) => isUint64(Number(value)), "must be an unsigned 64-bit integer", "format")],
  },
  byte: {
    checks: [
      satisfying(
        (value) => Array.isArray(value) || (typeof value === "string" && isBase64(value.replace(/[\r\n]/g, ""))),
        "must be base64 text",
        "format",
      ),
    ],
    "x-kubernetes-preserve-unknown-fields": true,
  },
};

/** The server checks these structs even where the manifest leaves them out. */
const alwaysChecked = /^(spec|template|jobTemplate)$/;

function listChecks({ unique, ...declared }: Declared): TypeCheck[] {
  const keys = unique ?? declared["x-kubernetes-list-map-keys"];
  if (!keys) return [];
  const identity = { "x-kubernetes-list-map-keys": keys.length > 0 ? keys : undefined };
  // Only an apply refuses what the server's own checks let through.
  return [(items: unknown[], findings) => checkUnique(items, identity, findings, unique ? "add" : "warn")];
}

/** A Go type's schema as that of a stored kind. The walk has checks of its own for such an object's metadata. */
export function asResource(schema: CheckedSchema, nameRule: TextRule): CheckedSchema {
  const { metadata: _metadata, ...properties } = schema.properties!;
  return { ...schema, properties, "x-kubernetes-embedded-resource": true, nameRule };
}

/**
 * Gives the schema of a definition. Types refer to each other, so the result may have cycles.
 * `imported` gives the schemas of the types that the catalog refers to, but lacks.
 */
export function schemaBuilder(
  { definitions }: Catalog,
  imported?: (name: string) => CheckedSchema,
): (name: string, depth: Depth) => CheckedSchema {
  const built = new Map<string, CheckedSchema>();

  /** To Go, a null item is a zero one. */
  function element(declared: Declared, depth: Depth): CheckedSchema {
    const schema = value(declared, depth);
    return { ...schema, ...(schema.type && !declared.format ? { default: zeros[schema.type] } : { nullable: true }) };
  }

  function value(declared: Declared, depth: Depth): CheckedSchema {
    const { $ref, type, format = "", items, additionalProperties } = declared;
    if ($ref) return struct($ref, depth);
    if (Object.hasOwn(goForms, format)) return goForms[format]!;
    const { enum: members, minimum, maximum, maxItems, maxLength } = declared;
    return {
      type,
      "x-kubernetes-int-or-string": declared["x-kubernetes-int-or-string"],
      "x-kubernetes-preserve-unknown-fields": declared["x-kubernetes-preserve-unknown-fields"],
      format: depth === "all" || type === "integer" ? format : undefined,
      items: items && element(items, depth),
      additionalProperties: additionalProperties && element(additionalProperties, depth),
      ...(depth === "all" && { enum: members, minimum, maximum, maxItems, maxLength, checks: listChecks(declared) }),
    };
  }

  function field(declared: Declared & CheckedSchema, depth: Depth, isRequired: boolean): CheckedSchema {
    const { $ref, nullable: isPointer, type = "integer", format = "", checks = [] } = declared;
    const own = value(declared, depth);
    const schema = { ...own, checks: [...(own.checks ?? []), ...checks] };
    if (depth === "types" || type === "object" || Object.hasOwn(goForms, format)) return schema;
    if ($ref) return isRequired && !isPointer ? { ...schema, default: {} } : schema;
    if (type === "array") return { ...schema, minItems: isRequired ? 1 : undefined };
    const hasZero = (!isPointer || declared.enum) && !declared["x-kubernetes-preserve-unknown-fields"];
    const zero = hasZero ? zeros[type] : undefined;
    // A default of zero fills in nothing, and must not count as the value of a required field.
    return { ...schema, default: declared.default === zero ? undefined : declared.default, zero };
  }

  function struct(name: string, depth: Depth): CheckedSchema {
    if (imported && !Object.hasOwn(definitions, name)) return imported(name);
    const known = built.get(`${name} ${depth}`);
    if (known) return known;
    const { properties = {}, required = [] } = definitions[name]!;
    const rules = (depth === "all" && typeRules[name]) || {};
    const depthOf = (key: string): Depth =>
      properties[key]!.gated || key === "status" || key === "metadata" || unjudgedFields.has(`${name}.${key}`)
        ? "types"
        : depth;
    const isRequired = (key: string): boolean => {
      const { type, nullable: isPointer, $ref } = properties[key]!;
      if (depthOf(key) === "types" || optionalFields.has(`${name}.${key}`)) return false;
      if (rules.required?.includes(key) || ($ref && !isPointer && alwaysChecked.test(key))) return true;
      // A number or a boolean that is left out is zero, and only upstream's code knows whether that is allowed.
      return required.includes(key) && (isPointer || !/integer|number|boolean/.test(`${type}`));
    };
    const needed = Object.keys(properties).filter(isRequired);
    const schema: CheckedSchema = { type: "object", properties: {}, required: needed, checks: rules.checks };
    built.set(`${name} ${depth}`, schema);
    for (const [key, declared] of Object.entries(properties))
      schema.properties![key] = field({ ...declared, ...rules.fields?.[key] }, depthOf(key), needed.includes(key));
    return schema;
  }

  return struct;
}
