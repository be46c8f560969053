// Mirrors `SchemaValidator.Validate` in kube-openapi's pkg/validation/validate, which departs from JSON Schema.
import { isRecord, typeName, type Fields } from "kubewire/runtime";
import { compilePattern } from "../../definitions/pattern.js";
import type { Schema } from "../../definitions/schema.js";
import { Findings, type Check } from "../findings.js";
import { stringFormatOf, stringFormats } from "../formats/strings.js";
import { identify } from "./lists.js";
import { numberChecks, roundedIfLarge } from "./numbers.js";

type ExpectedType = Schema["type"] | "int-or-string" | "formatted string";

function expectedType(schema: Schema): ExpectedType {
  if (schema["x-kubernetes-int-or-string"]) return "int-or-string";
  return stringFormatOf(schema) ? "formatted string" : schema.type;
}

function hasType(value: unknown, type: ExpectedType): boolean {
  switch (type) {
    case "object":
      return typeof value === "object" && !Array.isArray(value);
    case "array":
      return Array.isArray(value);
    case "string":
      return typeof value === "string";
    case "integer":
      return Number.isInteger(value);
    case "boolean":
      return typeof value === "boolean";
    case "number":
      return Number.isFinite(value);
    case "int-or-string":
      return typeof value === "string" || Number.isInteger(value);
    case "formatted string":
      // Where there is a string format, the server's test of the type lets arrays through.
      return typeof value === "string" || Array.isArray(value);
    case undefined:
      return true;
  }
}

function typeMessage(value: unknown, type: ExpectedType, takesNull: boolean): string {
  const expected = type === "int-or-string" ? "integer or string" : type === "formatted string" ? "string" : type;
  const actual = Number.isFinite(value) ? "number" : typeName(value);
  return `must be of type ${expected}${takesNull ? " or null" : ""}, not ${actual}`;
}

function enumCheck(listed: unknown[]): Check {
  // To the server, null equals no member of an enum, not even null.
  const members = listed.filter((member) => member !== null);
  const scalars = new Set(members);
  const structures = new Set(members.filter((member) => typeof member === "object").map(identify));
  const message =
    members.length > 0
      ? `must be one of ${members.map((member) => JSON.stringify(member)).join(", ")}`
      : "cannot be set, because its enum holds only null";
  return (value, findings) => {
    const isMember = typeof value === "object" ? structures.has(identify(value)) : scalars.has(value);
    if (!isMember) findings.add("enum", message);
  };
}

function sizeChecks<T>(
  unit: string,
  sizeOf: (value: T) => number,
  least: number = 0,
  most: number = Infinity,
): Check<T>[] {
  if (least === 0 && most === Infinity) return [];
  return [
    (value, findings) => {
      const size = sizeOf(value);
      if (size > most) findings.add("bounds", `must not have more than ${most} ${unit}`);
      if (size < least) findings.add("bounds", `must not have fewer than ${least} ${unit}`);
    },
  ];
}

/** A character past U+FFFF takes two of a string's units. */
const characterCount = (text: string): number => (/[\ud800-\udbff]/.test(text) ? Array.from(text).length : text.length);

const formatSpellings: Record<string, string> = {
  datetime: "date-time",
  k8sshortname: "k8s-short-name",
  k8slongname: "k8s-long-name",
};

function stringChecks(schema: Schema): Check<string>[] {
  const checks = sizeChecks("characters", characterCount, schema.minLength, schema.maxLength);
  if (schema.pattern !== undefined) {
    const pattern = compilePattern(schema.pattern);
    checks.push((text, findings) => {
      if (!pattern.test(text)) findings.add("pattern", `must match ${schema.pattern}`);
    });
  }
  const format = stringFormatOf(schema);
  if (format) {
    const isValid: (text: string) => boolean = stringFormats[format];
    checks.push((text, findings) => {
      if (!isValid(text)) findings.add("format", `must be a valid ${formatSpellings[format] ?? format}`);
    });
  }
  return checks;
}

const arrayChecks = ({ minItems, maxItems }: Schema): Check<unknown[]>[] =>
  sizeChecks("items", (items) => items.length, minItems, maxItems);

const objectChecks = ({ minProperties, maxProperties }: Schema): Check<Fields>[] =>
  sizeChecks("properties", (object) => Object.keys(object).length, minProperties, maxProperties);

/** Checks a schema under `allOf`, `anyOf`, `oneOf` or `not`. The walk does not enter those, so this goes all the way down. */
function deepCheck(schema: Schema): Check {
  const keywords = new Keywords(schema);
  const properties = Object.entries(schema.properties ?? {}).map(([key, child]) => [key, deepCheck(child)] as const);
  const checkItem = schema.items && deepCheck(schema.items);
  return (value, findings) => {
    keywords.check(value, findings);
    if (isRecord(value)) {
      for (const [key, check] of properties)
        if (Object.hasOwn(value, key)) findings.inside(key, () => check(value[key], findings));
    } else if (Array.isArray(value) && checkItem) {
      value.forEach((item, index) => findings.inside(index, () => checkItem(item, findings)));
    }
  };
}

/** Makes a function that counts the schemas that a value matches. A failed alternative is no fault by itself. */
function matchCounter(alternatives: Schema[]): (value: unknown) => number {
  const checks = alternatives.map(deepCheck);
  return (value) =>
    checks.filter((check) => {
      const findings = new Findings();
      check(value, findings);
      return findings.issues.length === 0;
    }).length;
}

/** Such as ` (a, b + c)`: the fields or the format that each alternative requires. */
function describeAlternatives(alternatives: Schema[]): string {
  const names = alternatives.map((each) => each.required?.join(" + ") ?? stringFormatOf(each));
  return names.some(Boolean) ? ` (${names.map((name) => name ?? "other").join(", ")})` : "";
}

function logicChecks(schema: Schema): Check[] {
  const { allOf = [], anyOf, oneOf, not } = schema;
  const checks: Check[] = [];
  if (not) {
    const countMatches = matchCounter([not]);
    checks.push((value, findings) => {
      if (countMatches(value) > 0) findings.add("logic", 'must not match the schema under "not"');
    });
  }
  // Alternatives with a type only repeat what x-kubernetes-int-or-string says.
  if (anyOf?.length && !(schema["x-kubernetes-int-or-string"] && anyOf[0]!.type)) {
    const countMatches = matchCounter(anyOf);
    checks.push((value, findings) => {
      if (countMatches(value) === 0)
        findings.add("logic", `must match at least one alternative${describeAlternatives(anyOf)}`);
    });
  }
  if (oneOf?.length) {
    const countMatches = matchCounter(oneOf);
    checks.push((value, findings) => {
      const count = countMatches(value);
      if (count === 1) return;
      const found = count === 0 ? "none" : "several";
      findings.add("logic", `must match exactly one alternative${describeAlternatives(oneOf)}, but matches ${found}`);
    });
  }
  return [...checks, ...allOf.map(deepCheck)];
}

function checkRequired(object: object, required: string[], findings: Findings): void {
  for (const key of required) if (!Object.hasOwn(object, key)) findings.add("required", "is required", key);
}

/** One check that runs them all, or undefined if there are none. */
function combine<T>(checks: Check<T>[]): Check<T> | undefined {
  if (checks.length <= 1) return checks[0];
  return (value, findings) => {
    for (const check of checks) check(value, findings);
  };
}

/** What a schema asks of a value itself. The walk takes care of the value's properties and items. */
export class Keywords {
  /** Whether the schema is just `type: string`, as most are. */
  readonly takesAnyString: boolean;
  /** Whether the schema is `type: object` and asks nothing of the object itself. */
  readonly takesAnyObject: boolean;
  /** Whether the schema is `type: array` and asks nothing of the list itself. */
  readonly takesAnyArray: boolean;
  readonly #type: ExpectedType;
  readonly #takesNull: boolean;
  readonly #required: string[] | undefined;
  readonly #enum: Check | undefined;
  readonly #logic: Check | undefined;
  readonly #ofString: Check<string> | undefined;
  readonly #ofNumber: Check<number> | undefined;
  readonly #ofArray: Check<unknown[]> | undefined;
  readonly #ofObject: Check<Fields> | undefined;

  constructor(schema: Schema) {
    this.#type = expectedType(schema);
    this.#takesNull = schema.nullable === true || !(schema.type || schema["x-kubernetes-int-or-string"]);
    this.#required = schema.required?.length ? schema.required : undefined;
    this.#enum = schema.enum?.length ? enumCheck(schema.enum) : undefined;
    this.#logic = combine(logicChecks(schema));
    this.#ofString = combine(stringChecks(schema));
    this.#ofNumber = combine(numberChecks(schema));
    this.#ofArray = combine(arrayChecks(schema));
    this.#ofObject = combine(objectChecks(schema));
    this.takesAnyObject = this.#type === "object" && !(this.#enum || this.#logic || this.#ofObject || this.#required);
    this.takesAnyArray = this.#type === "array" && !(this.#enum || this.#logic || this.#ofArray);
    this.takesAnyString = this.#type === "string" && !(this.#enum || this.#logic || this.#ofString);
  }

  /** Adds an issue for each keyword that the value breaks. A wrong type explains the rest, and is reported alone. */
  check(value: unknown, findings: Findings): void {
    if (typeof value === "bigint") value = roundedIfLarge(value);
    if (!(value === null ? this.#takesNull : hasType(value, this.#type)))
      return findings.add("type", typeMessage(value, this.#type, this.#takesNull));
    this.#enum?.(value, findings);
    // The server tests null against the type and the enum only.
    if (value === null) return;
    this.#logic?.(value, findings);
    if (typeof value === "string") this.#ofString?.(value, findings);
    else if (typeof value === "number") this.#ofNumber?.(value, findings);
    else if (Array.isArray(value)) this.#ofArray?.(value, findings);
    else if (typeof value === "object") {
      this.#ofObject?.(value as Fields, findings);
      if (this.#required) checkRequired(value, this.#required, findings);
    }
  }
}
