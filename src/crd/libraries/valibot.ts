// What valibot checks and @valibot/to-json-schema leaves out. Its hooks see each schema and each action of a pipe.
import type { JsonSchemaNode, Regex } from "../json-schema.js";
import { formats } from "./formats.js";
import { pipesSchemas, replacesBadValues, type Library } from "./library.js";

/** A schema or an action. */
interface Valibot {
  kind: string;
  type: string;
  requirement?: unknown;
  default?: unknown;
  fallback?: unknown;
  pipe?: Valibot[];
  entries?: Record<string, Valibot>;
  options?: unknown[];
  item?: Valibot;
  value?: Valibot;
  rest?: Valibot;
  wrapped?: Valibot;
}

interface Context {
  jsonSchema: JsonSchemaNode;
  errors: string[] | undefined;
}

/** The actions that run the user's own code. Like transformations, they are left out of the CRD. */
const refinement = /^(check|check_items|every_item|some_item|partial_check|raw_check|guard)$/;

/** The regular expression that says the same as an action, if it is one that checks a string's text. */
function regexOf({ type, requirement }: Valibot): Regex | undefined {
  if (requirement instanceof RegExp) return { source: requirement.source, flags: requirement.flags };
  if (type === "url") return formats.url;
  const text = String(requirement).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const source = { starts_with: `^${text}`, ends_with: `${text}$`, includes: text, excludes: `^(?!.*${text})` }[type];
  return source === undefined ? undefined : { source, flags: "su" };
}

function overrideAction({ valibotAction, jsonSchema, errors }: Context & { valibotAction: Valibot }): JsonSchemaNode {
  const { kind, type, requirement } = valibotAction;
  const { multipleOf, ...node } = jsonSchema;
  const adding = (part: JsonSchemaNode): JsonSchemaNode => ({ ...node, allOf: [...(node.allOf ?? []), part] });
  const regex = regexOf(valibotAction);
  if (regex) return { ...node, pattern: undefined, format: undefined, regexes: [...(node.regexes ?? []), regex] };
  // A second step would overwrite the first.
  if (type === "multiple_of") return adding({ multipleOf });
  if (/^(m(in|ax)_)?code_points$/.test(type)) {
    const count = requirement as number;
    return adding({
      ...(!type.startsWith("max") && { minLength: count }),
      ...(!type.startsWith("min") && { maxLength: count }),
    });
  }
  if (kind === "transformation" || refinement.test(type) || type === "finite") return jsonSchema;
  if (errors)
    return { ...node, refusal: `valibot cannot write the action ${type} as JSON Schema here; use a CEL rule` };
  return /^(m(in|ax)_)?length$/.test(type) ? { ...jsonSchema, countsCodeUnits: true } : jsonSchema;
}

const stepsOf = (schema: Valibot): Valibot[] => schema.pipe?.flatMap(stepsOf) ?? [schema];

/** The hooks do not see a whole pipe, or a fallback around one. So the schema that holds it looks. */
function refusalOf(schema: Valibot): string | undefined {
  const steps = stepsOf(schema);
  if ([schema, ...steps].some((each) => "fallback" in each)) return replacesBadValues;
  const next = steps.slice(1).find(({ kind }) => kind === "schema" || kind === "transformation");
  return next?.kind === "schema" ? pipesSchemas : undefined;
}

function correctObject({ type, entries = {} }: Valibot, node: JsonSchemaNode): JsonSchemaNode {
  const properties = Object.entries(node.properties as Record<string, JsonSchemaNode>).map(([key, field]) => [
    key,
    {
      ...field,
      refusal: field.refusal ?? refusalOf(entries[key]!),
      // valibot refuses an object that lacks a required key, whatever default the value has.
      ...(node.required?.includes(key) && { default: undefined }),
    },
  ]);
  return { ...node, properties: Object.fromEntries(properties), dropsUnknown: type === "object" };
}

function overrideSchema({ valibotSchema, jsonSchema, errors }: Context & { valibotSchema: Valibot }): JsonSchemaNode {
  const { type, item, value, rest, wrapped, options = [] } = valibotSchema;
  if (errors) {
    const remedy =
      type === "record" ? "an object with optional fields" : "objects, lists and the scalars that JSON has";
    return { refusal: `valibot cannot write this ${type} as JSON Schema; use ${remedy}` };
  }
  const held = [item, value, rest, wrapped, ...options].filter((each) => typeof each === "object") as Valibot[];
  const node = { ...jsonSchema, refusal: jsonSchema.refusal ?? held.map(refusalOf).find(Boolean) };
  if (valibotSchema.entries) return correctObject(valibotSchema, node);
  // A variant takes the first alternative that fits, even if another does too.
  if (type === "variant") return { ...node, anyOf: node.oneOf, oneOf: undefined };
  if (valibotSchema.default == null) return node;
  if (type === "nullable")
    return { refusal: "the server would also use this default for a missing field; use nullish" };
  // The server puts the default in place of null, where null is not allowed.
  return type === "nullish" ? { ...node, anyOf: node.anyOf!.slice(0, 1), defaultReplacesNull: true } : node;
}

export const valibot = (): Library => ({ libraryOptions: { overrideAction, overrideSchema } });
