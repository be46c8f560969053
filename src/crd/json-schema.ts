// The input of the conversion to a CRD's schema, and where in it the conversion is.
import { KubewireError, type Fields, type Key } from "kubewire/runtime";

/** A regular expression in JavaScript's syntax. A `RegExp` is one, but does not survive a library's copy through JSON. */
export interface Regex {
  source: string;
  flags: string;
}

/** A node of JSON Schema 2020-12, with keywords of our own for what a library checks and JSON Schema leaves out. */
export interface JsonSchemaNode extends Fields {
  type?: string | string[] | undefined;
  format?: string | undefined;
  pattern?: string | undefined;
  properties?: Record<string, JsonSchema> | undefined;
  required?: string[] | undefined;
  additionalProperties?: JsonSchema | undefined;
  propertyNames?: JsonSchema | undefined;
  items?: JsonSchema | undefined;
  allOf?: JsonSchemaNode[] | undefined;
  anyOf?: JsonSchema[] | undefined;
  oneOf?: JsonSchema[] | undefined;
  minLength?: number | undefined;
  maxLength?: number | undefined;
  default?: unknown;
  /** Patterns with their flags. A string must match all of them. */
  regexes?: Regex[] | undefined;
  /** The limits on a string's length count UTF-16 code units, so an emoji counts twice. */
  countsCodeUnits?: boolean | undefined;
  /** The object accepts fields that it does not declare, and drops them. */
  dropsUnknown?: boolean | undefined;
  /** The library also uses the default in place of `null`. */
  defaultReplacesNull?: boolean | undefined;
  /** Why no CRD can mean the same, and what to write instead. */
  refusal?: string | undefined;
}

export type JsonSchema = JsonSchemaNode | boolean;

/** Where a schema is within a version's schema. */
export interface Position {
  /** Such as `v1.spec.ports[].name`. */
  path: string;
  /** How many such values one object can hold. The server multiplies a CEL rule's estimated cost by it. */
  repeats: number;
  /** Whether it is within an alternative of a union. */
  isInUnion: boolean;
}

/** Refuses a schema. `problem` says what to write instead. */
export type Fail = (problem: string) => never;

export const failAt =
  (path: string): Fail =>
  (problem) => {
    throw new KubewireError(`${path}: ${problem}`);
  };

/** The same refusal, for one field of the schema. */
export const within =
  (key: string, fail: Fail): Fail =>
  (problem) =>
    fail(`in ${key}, ${problem}`);

/** Splits keys into a CRD's schema, such as `properties.a.default`, into the path of a field and the keys within its schema. */
export function fieldAt(path: string, keys: Key[]): { path: string; keys: Key[] } {
  const [keyword, ...rest] = keys;
  if (keyword === "properties") return fieldAt(`${path}.${rest[0]}`, rest.slice(1));
  return keyword === "items" || keyword === "additionalProperties" ? fieldAt(`${path}[]`, rest) : { path, keys };
}
