// Why the server would not install a CEL rule. Mirrors `ValidateCustomResourceDefinitionOpenAPISchema` in
// apiextensions-apiserver's pkg/apis/apiextensions/validation, apart from its estimate of a rule's cost.
import type { Rule, Schema } from "../../definitions/schema.js";
import { check, type Checked } from "./check.js";
import { constantFault } from "./constants.js";
import { isFieldPath, stepsOf } from "./field-path.js";
import { parse, summaryOf } from "./parse.js";
import { nameOf, unknown, type Type } from "./types.js";

/** Where a rule stands. */
export interface RuleSite {
  schema: Schema;
  /** The type of `self`. Undefined if the schema gives none. */
  self: Type | undefined;
  /** False below a list that is not of type `map`, since its items have no old item that corresponds. */
  hasOldValue: boolean;
}

/** The key of the rule that is at fault, and what is wrong with it. */
export type RuleFault = [key: keyof Rule, message: string];

const reasons = ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"];

const hasLineBreak = (text: string): boolean => /[\n\r]/.test(text.trim());

function compile(source: string, rule: Rule, self: Type, expected: string): Pick<Checked, "faults" | "usesOldSelf"> {
  let checked: Checked;
  try {
    checked = check(parse(source), self, rule.optionalOldSelf);
  } catch (error) {
    // The server can build protobuf's well-known messages, as in `google.protobuf.Duration{seconds: 1}`. We cannot.
    // Nor can we read a chain of thousands of `||` without running out of stack.
    const isBeyondUs = error instanceof RangeError || /google\.protobuf\.\w+\s*\{/.test(source);
    const faults = isBeyondUs ? [] : [`does not parse: ${summaryOf(error)}`];
    return { faults, usesOldSelf: faults.length === 0 && rule.optionalOldSelf === true };
  }
  const { type, types, usesOldSelf } = checked;
  const fault = checked.faults[0] ?? constantFault(types);
  if (fault) return { faults: [`does not compile: ${fault}`], usesOldSelf };
  const isExpected = type.name === expected || type === unknown;
  return { faults: isExpected ? [] : [`must give a ${expected}, not ${nameOf(type)}`], usesOldSelf };
}

function namesField(fieldPath: string, root: Schema): boolean {
  let schema = root;
  for (const step of stepsOf(fieldPath)) {
    const { properties, additionalProperties } = schema;
    if (properties ? !Object.hasOwn(properties, step) : additionalProperties === undefined) return false;
    schema = properties?.[step] ?? (typeof additionalProperties === "object" ? additionalProperties : {});
  }
  return isFieldPath(fieldPath);
}

function* textFaults({ rule, message, reason, fieldPath }: Rule, schema: Schema): Generator<RuleFault> {
  if (message && !message.trim()) yield ["message", "must not be blank"];
  else if (message && hasLineBreak(message)) yield ["message", "must not have line breaks"];
  else if (!message && hasLineBreak(rule)) yield ["message", "is required if the rule has line breaks"];
  if (reason && !reasons.includes(reason)) yield ["reason", `must be one of ${reasons.join(", ")}`];
  if (fieldPath && !namesField(fieldPath, schema))
    yield ["fieldPath", "must name a field of the schema, as in .spec.size or .labels['a.b']"];
}

/** Each reason for which the server would refuse a rule. */
export function* ruleFaults(rule: Rule, { schema, self, hasOldValue }: RuleSite): Generator<RuleFault> {
  yield* textFaults(rule, schema);
  if (!self) return yield ["rule", "needs a schema with a type, also for items and for the values of a map"];
  const { faults, usesOldSelf } = compile(rule.rule, rule, self, "bool");
  if (faults.length > 0) return yield ["rule", faults[0]!];
  if (usesOldSelf && !hasOldValue) yield ["rule", "cannot use oldSelf below a list, unless its list type is map"];
  if (!usesOldSelf && rule.optionalOldSelf) yield ["optionalOldSelf", "needs a rule that uses oldSelf"];
  if (rule.messageExpression)
    for (const fault of compile(rule.messageExpression, rule, self, "string").faults)
      yield ["messageExpression", fault];
}
