import { Ajv, type ErrorObject, type ValidateFunction } from "ajv";
import { typeName, type Fields, type Key } from "kubewire/runtime";
import { compilePattern } from "../../definitions/pattern.js";
import type { Schema } from "../../definitions/schema.js";
import type { Findings, IssueCode } from "../findings.js";
import { stringFormats } from "../formats/strings.js";
import { ownKeywords } from "./dialect.js";

export type KeywordCheck = ValidateFunction;

/** The server allows for rounding, but only just above a positive multiple. */
function isNearMultiple(factor: number, value: number): boolean {
  if (factor <= 0) return false;
  // Past 2^53 the server sees the digits that JSON gives a number, which are not its exact value.
  if (Number.isInteger(factor) && Number.isInteger(value) && Math.abs(value) < 2 ** 63)
    return BigInt(`${value}`) % BigInt(factor) === 0n;
  const quotient = factor < 1 ? (1 / factor) * value : value / factor;
  const whole = Math.trunc(quotient);
  return (
    Number.isSafeInteger(whole) && (quotient === whole || (whole > 0 && quotient - whole < 1e-9 * (quotient + whole)))
  );
}

function createAjv(): Ajv {
  const regExp = (source: string): { test(text: string): boolean; toString(): string } => compilePattern(source);
  return new Ajv({
    allErrors: true,
    verbose: true,
    ownProperties: true,
    meta: false,
    validateSchema: false,
    strict: false,
    strictNumbers: true,
    code: { regExp: Object.assign(regExp, { code: "compilePattern" }), optimize: false },
    keywords: [{ keyword: "nearMultipleOf", type: "number", validate: isNearMultiple, errors: false }],
    formats: {
      ...stringFormats,
      int32: { type: "number", validate: (value: number) => value >= -(2 ** 31) && value < 2 ** 31 },
      int64: { type: "number", validate: (value: number) => Math.abs(value) < 2 ** 63 },
      float: { type: "number", validate: (value: number) => Number.isFinite(Math.fround(value)) },
    },
  });
}

let ajv: Ajv | undefined;
const checks = new Map<string, KeywordCheck>();

/** Checks one value against a schema's own keywords. Schemas that ask the same share one function. */
export function keywordCheck(schema: Schema): KeywordCheck {
  const text = JSON.stringify(ownKeywords(schema));
  let check = checks.get(text);
  if (!check) checks.set(text, (check = (ajv ??= createAjv()).compile(JSON.parse(text) as object)));
  return check;
}

const spellings: Record<string, string> = {
  datetime: "date-time",
  k8sshortname: "k8s-short-name",
  k8slongname: "k8s-long-name",
};

/** Names what an alternative requires, where that is all there is to it. */
function describeAlternatives(alternatives: Fields[]): string {
  const names = alternatives.map(({ required, format }) => (required as string[] | undefined)?.join(" + ") ?? format);
  return names.some(Boolean) ? ` (${names.map((name) => name ?? "other").join(", ")})` : "";
}

function describe({ keyword, schema, data, message = "", params }: ErrorObject): [IssueCode, string] {
  switch (keyword) {
    case "type": {
      const types = (schema as string[]).filter((type, index) => type !== "array" || index === 0);
      return [
        "type",
        `must be of type ${types.join(" or ")}, not ${Number.isFinite(data) ? "number" : typeName(data)}`,
      ];
    }
    case "required":
      return ["required", "is required"];
    case "enum":
      return ["enum", `must be one of ${(schema as unknown[]).map((member) => JSON.stringify(member)).join(", ")}`];
    case "format":
      return ["format", `must be a valid ${spellings[schema as string] ?? (schema as string)}`];
    case "pattern":
      return ["pattern", `must match ${schema as string}`];
    case "nearMultipleOf":
      return [
        "bounds",
        schema ? `must be a multiple of ${schema as number}` : "cannot be whole if multipleOf is below 1",
      ];
    case "anyOf":
      return ["logic", `must match at least one alternative${describeAlternatives(schema as Fields[])}`];
    case "oneOf": {
      const found = params["passingSchemas"] ? "several" : "none";
      return [
        "logic",
        `must match exactly one alternative${describeAlternatives(schema as Fields[])}, but matches ${found}`,
      ];
    }
    case "not":
      return ["logic", 'must not match the schema under "not"'];
    default:
      return ["bounds", message.replace("NOT", "not")];
  }
}

function stepsOf({ instancePath, params }: ErrorObject, value: unknown): Key[] {
  const steps: Key[] = [];
  for (const escaped of instancePath.split("/").slice(1)) {
    const key = escaped.replaceAll("~1", "/").replaceAll("~0", "~");
    steps.push(Array.isArray(value) ? +key : key);
    value = (value as Fields)[key];
  }
  return "missingProperty" in params ? [...steps, params["missingProperty"] as string] : steps;
}

/** Reports why a check has just failed. A wrong type explains the rest, and a failed alternative is no fault. */
export function reportKeywords(check: KeywordCheck, value: unknown, findings: Findings): void {
  const errors = check.errors!.filter(
    ({ keyword, schemaPath }) => keyword !== "if" && !/\/(any|one)Of\/\d/.test(schemaPath),
  );
  const wrongType = errors.find(({ schemaPath }) => schemaPath === "#/type");
  for (const error of wrongType ? [wrongType] : errors) findings.add(...describe(error), ...stepsOf(error, value));
  // The errors refer to the value, which must not outlive the call.
  check.errors = null;
}
